"""Runs the node tests of the installed `onnx` package, each in three forms."""

import argparse
import copy
import os
import re
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import dyntensor
import ml_dtypes
import numpy as np
import onnx
from onnx.backend.test.case import node
from support import assert_same

NUMBERS = "bool float16 bfloat16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64"
EXCLUSIONS = {
    "the values of one random generator": "bernoulli|training_dropout(?!_zero)",
    "image files": "image_decoder",
    "values that ONNX Runtime disputes": "|".join(
        [
            "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
            "maxunpool_export_with",
            "qlinearmatmul_.D_int8",
            "resize_downsample_scales_.*_align_corners",
        ]
    ),
}
# A list of sizes or axes is no longer than this. Its length decides a rank, and so stays known.
MAX_LIST = 10


def get_tensor_type(value):
    kind = value.type
    while not kind.HasField("tensor_type"):
        kind = getattr(kind, kind.WhichOneof("value")).elem_type
    return kind.tensor_type


def get_dtype(value):
    return onnx.helper.tensor_dtype_to_np_dtype(get_tensor_type(value).elem_type)


def applies(case):
    graph = case.model.graph
    return (
        not any(each.domain for each in graph.node)
        and all(get_dtype(value).name in NUMBERS.split() for value in [*graph.input, *graph.output])
        and not re.search("|".join(EXCLUSIONS.values()), case.name)
    )


def collect_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return sorted(filter(applies, node.collect_testcases(None)), key=lambda case: case.name)


def to_arrays(value):
    if isinstance(value, list):
        return list(map(to_arrays, value))
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return value if value is None else np.asarray(value)


def keep_declared(model, inputs):
    pass


def forget_sizes(model, inputs):
    for value in model.graph.input:
        sizes = get_tensor_type(value).shape.dim
        is_list = get_dtype(value).name in ("int32", "int64") and len(sizes) == 1
        if not is_list or sizes[0].dim_value > MAX_LIST:
            for size in sizes:
                size.Clear()


def store_operands(model, inputs):
    for value in model.graph.input[1:]:
        if value.type.HasField("tensor_type"):
            tensor = onnx.numpy_helper.from_array(inputs.pop(value.name), value.name)
            model.graph.initializer.append(tensor)


FORMS = {"declared": keep_declared, "dynamic": forget_sizes, "constant": store_operands}


def check(case, form):
    """Raises `CompileError` for a refusal, and anything else for a fault."""
    model = copy.deepcopy(case.model)
    given, wanted = (list(map(to_arrays, values)) for values in case.data_sets[0])
    inputs = {value.name: array for value, array in zip(model.graph.input, given, strict=False)}
    FORMS[form](model, inputs)
    outputs = dyntensor.compile(model, threads=1).run(inputs)
    rtol, atol = 1e-3, 1e-5
    if any(get_dtype(value) in (np.float16, ml_dtypes.bfloat16) for value in model.graph.output):
        rtol, atol = 2**-6, 1e-3
    if re.match("test_(dft|stft)", case.name):
        # Large terms cancel.
        atol = 1e-3
    for got, want in zip(outputs.values(), wanted, strict=False):
        if want is None:
            assert got is None
        else:
            assert_same(got, want, rtol, atol)


def judge(case, form):
    try:
        check(case, form)
    except (dyntensor.CompileError, dyntensor.RunError, AssertionError) as error:
        verdict = "refused" if isinstance(error, dyntensor.CompileError) else "wrong"
        print(f"{case.name} ({form}) is {verdict}: {' '.join(str(error).split())[:200]}")
        return verdict
    return "pass"


def main():
    parser = argparse.ArgumentParser(prog="./dev conformance", description=__doc__)
    parser.add_argument("--form", choices=FORMS, action="append", help="by default, all")
    parser.add_argument("--match", default="", help="a regular expression for the tests' names")
    arguments = parser.parse_args()
    os.environ["DYNTENSOR_CACHE_DIR"] = ""
    cases = [case for case in collect_cases() if re.search(arguments.match, case.name)]
    if not cases:
        parser.error(f"no test matches '{arguments.match}'")
    wrong = 0
    for form in arguments.form or FORMS:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            counts = Counter(pool.map(judge, cases, [form] * len(cases)))
        verdicts = ", ".join(f"{counts[each]} {each}" for each in ("pass", "refused", "wrong"))
        print(f"{form}: of {len(cases)} tests of onnx {onnx.__version__}, {verdicts}")
        wrong += counts["wrong"]
    raise SystemExit(wrong > 0)


if __name__ == "__main__":
    main()
