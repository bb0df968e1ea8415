"""Compiled libraries: saving, loading, refusing, and the C API."""

import lzma
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import dyntensor
import numpy as np
import pytest
from dyntensor import LoadError, _runtime
from dyntensor.cli import main
from dyntensor.tools import get_c_example
from programs import WEIGHTS, cache, dense, run_dense, save, top_k
from support import assert_matches_onnxruntime, assert_same, parse_onnx, random

ROOT = Path(__file__).parents[2]
DATA = Path(__file__).with_name("data")
CC = os.environ.get("CC") or shutil.which("cc") or "clang-22"
only_on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 CPUs")


def build_c(source, output, *flags, include=None):
    warnings = [
        "-Wall",
        "-Wextra",
        "-Wpedantic",
        "-Werror",
        f"-I{include or dyntensor.get_include()}",
    ]
    subprocess.run([CC, *warnings, *flags, source, "-o", output, "-ldl"], check=True)
    return output


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libraries")
    dyntensor.compile(dense()).save(folder / "dense.so")
    dyntensor.compile(top_k()).save(folder / "top_k.so")
    build_c(get_c_example(), folder / "example", "-std=c99")
    return folder


def test_load(folder, monkeypatch):
    monkeypatch.chdir(folder)
    x = random(3, 8)
    assert_same(dyntensor.load("dense.so", threads=1).run({"x": x})["y"], run_dense(x))


def test_needs_only_system_libraries(folder):
    needed = re.findall(r"NEEDED.*\[(.*?)\.so", run("readelf", "-d", folder / "dense.so").stdout)
    assert "libc" in needed
    assert all(re.fullmatch(r"lib(c|m|gcc_s|stdc\+\+)|ld-linux.*", name) for name in needed)


def test_replaced_file_is_another_model(tmp_path):
    path, x = tmp_path / "model.so", random(3, 8)
    dyntensor.compile(dense()).save(path)
    first = dyntensor.load(path)
    dyntensor.compile(dense(weights=-WEIGHTS)).save(path)
    assert_same(dyntensor.load(path).run({"x": x})["y"], run_dense(x, -WEIGHTS))
    first.save(path)
    assert_same(dyntensor.load(path).run({"x": x})["y"], run_dense(x))
    del first
    assert str(path) not in Path("/proc/self/maps").read_text()


def test_code_in_many_parts():
    ops = ["Tanh", "Sigmoid", "Erf", "Exp", "Softmax"] * 2
    nodes = "".join(f"p{n} = MatMul(v{n}, w{n}) v{n + 1} = {op}(p{n}) " for n, op in enumerate(ops))
    weights = {f"w{n}": random(30 + n, 31 + n) / 8 for n in range(len(ops))}
    model = parse_onnx(f"g (float[n, 30] v0) => (float[n, 40] v10) {{ {nodes} }}", **weights)

    assert_matches_onnxruntime(model, [{"v0": random(n, 30)} for n in (1, 19)])


def test_large_weights_of_odd_sizes():
    table, other = random(1025, 257), random(33, 257)
    model = parse_onnx(
        "g (int64[n] i) => (float[n, ?] a, float[n, ?] b) { a = Gather(t, i) b = Gather(o, i) }",
        t=table,
        o=other,
    )
    assert_matches_onnxruntime(model, [{"i": np.int64([0, -1, 7])}], rtol=0, atol=0)


def test_refusals(folder, tmp_path):
    image = (folder / "dense.so").read_bytes()
    (tmp_path / "future.c").write_text("long dyntensor_model = 99;\n")
    (tmp_path / "other.c").write_text("long other;\n")
    for name in "future", "other":
        build_c(tmp_path / f"{name}.c", tmp_path / f"{name}.so", "-shared", "-fPIC")
    (tmp_path / "short.so").write_bytes(image[: len(image) // 2])
    (tmp_path / "risc.so").write_bytes(image[:18] + bytes([243, 0]) + image[20:])
    save(dense(), tmp_path)
    for name, message in {
        "future.so": "has format version 99, but this runtime reads version 1 or 2",
        "other.so": "is not a compiled DynTensor model",
        "model.onnx": "is not a compiled DynTensor model",
        "short.so": "is truncated",
        "risc.so": "was compiled for another architecture",
        "missing.so": "does not exist",
        ".": "is not a readable file",
    }.items():
        with pytest.raises(LoadError, match=message):
            dyntensor.load(tmp_path / name)
        result = run(folder / "example", tmp_path / name)
        assert result.returncode == 1
        assert message in result.stderr


@only_on_x86
def test_cpu_that_the_host_lacks(folder, tmp_path):
    if "+xop" in _runtime.cpu_features():
        pytest.skip("this is one of the few CPUs with XOP")
    output = tmp_path / "model.so"
    assert main(["compile", str(save(dense(), tmp_path)), "-o", str(output), "--cpu=bdver2"]) == 0
    with pytest.raises(LoadError, match=r"compiled for a CPU with .*xop.*this machine lacks"):
        dyntensor.load(output)
    assert "this machine lacks" in run(folder / "example", output).stderr


@only_on_x86
@pytest.mark.parametrize(
    ("cpu", "needs"),
    [("x86-64", ""), ("x86-64-v2", "+sse4.2"), ("x86-64-v3", "+avx2"), ("x86-64-v4", "+avx512vl")],
)
def test_x86_levels(cpu, needs):
    if needs not in _runtime.cpu_features():
        pytest.skip(f"this CPU lacks {needs}")
    x = random(13, 8)
    assert_same(dyntensor.compile(dense(), cpu=cpu).run({"x": x})["y"], run_dense(x))


def test_c_example(folder):
    result = run(folder / "example", folder / "dense.so")
    assert result.returncode == 0, result.stderr
    first = run_dense(np.ones((1, 8)))[0, 0]
    assert result.stdout.splitlines() == [
        f"size {size}: y is {size}x64, and starts with {first:.3f}" for size in (1, 7, 100)
    ]


def test_c_example_takes_inputs_of_every_type(folder, tmp_path):
    floats = ["float16", "bfloat16", "float", "double"]
    types = [*floats, *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)), "bool"]
    inputs = ", ".join(f"{name}[n] x_{name}" for name in types)
    outputs = ", ".join(f"{name}[n] y_{name}" for name in types)
    nodes = "".join(f"y_{name} = Identity(x_{name}) " for name in types[1:])
    graph = f"""g ({inputs}, seq(float[2]) items) => ({outputs}, int64 count) {{
        {nodes} y_float16 = Mul(x_float16, factor) count = SequenceLength(items)
    }}"""
    dyntensor.compile(parse_onnx(graph, factor=np.float16(-0.375))).save(tmp_path / "model.so")
    first = ["-0.375"] + ["1.000"] * 3 + ["1"] * 9
    assert run(folder / "example", tmp_path / "model.so", "3").stdout.splitlines() == [
        *(f"size 3: y_{t} is 3, and starts with {v}" for t, v in zip(types, first, strict=True)),
        "size 3: count is a scalar, and starts with 1",
    ]


@pytest.mark.parametrize("language", [["-std=c11"], ["-xc++", "-std=c++20"]], ids=["C", "C++"])
def test_c_api(folder, tmp_path, language):
    program = build_c(Path(__file__).with_name("c_api.c"), tmp_path / "test", *language)
    result = run(program, folder / "dense.so", folder / "top_k.so")
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("language", [["-std=c99"], ["-xc++", "-std=c++20"]], ids=["C", "C++"])
def test_c_streams(tmp_path, language):
    dyntensor.compile(cache()).save(tmp_path / "cache.so")
    program = build_c(Path(__file__).with_name("c_streams.c"), tmp_path / "test", *language)
    result = run(program, tmp_path / "cache.so")
    assert (result.returncode, result.stderr) == (0, "")


def test_dask_example():
    pytest.importorskip("distributed")
    result = run(sys.executable, ROOT / "examples/dask_batch.py")
    assert result.returncode == 0, result.stderr
    assert "16 of 16 batches match NumPy; 0 workers loaded the compiler" in result.stdout


def test_demo():
    result = run(sys.executable, ROOT / "examples/detection_demo.py")
    assert result.returncode == 0, result.stderr
    text = " ".join(result.stdout.split())
    assert re.search("results agree.* boxes, axis 0: .* NonMaxSuppression 'suppress'.* TopK", text)


def test_a_damaged_library_is_refused(folder, tmp_path):
    image = (folder / "dense.so").read_bytes()
    position = image.index(WEIGHTS[0, :4].tobytes())
    for name, content in {
        "flipped.so": image[:position] + bytes([image[position] ^ 1]) + image[position + 1 :],
        "unfinished.so": image[: len(image) // 2].ljust(len(image), b"\0"),
    }.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(LoadError, match="is damaged"):
            dyntensor.load(tmp_path / name)
        assert "is damaged" in run(folder / "example", tmp_path / name).stderr


def test_a_library_may_be_stripped_and_have_any_name(folder, tmp_path):
    path, x = tmp_path / "$LIB %d.so", random(3, 8)
    subprocess.run(["strip", folder / "dense.so", "-o", path], check=True)
    assert_same(dyntensor.load(path).run({"x": x})["y"], run_dense(x))


@pytest.fixture(scope="module")
def version_1(folder):
    """The stored library takes the top `k` of each row of a product, on any x86-64 CPU."""
    (folder / "old.so").write_bytes(
        lzma.decompress((DATA / "format_1_unsealed.so.xz").read_bytes())
    )
    return folder / "old.so"


def run_version_1(x, k):
    return np.sort(x @ (np.arange(320, dtype=np.float32).reshape(8, 40) % 17))[:, : -k - 1 : -1]


@only_on_x86
def test_a_library_without_a_seal_loads(version_1):
    x = random(5000, 8)
    best = dyntensor.load(version_1).run({"x": x, "k": 3})["best"]
    assert_same(best, run_version_1(x, 3), atol=1e-4)


@only_on_x86
def test_a_library_of_version_1_has_streams_and_destinations(version_1):
    model, x, best = dyntensor.load(version_1), random(5, 8), np.zeros((5, 8), np.float32)
    model.run({"x": x, "k": 8}, out={"best": best})
    assert_same(best, run_version_1(x, 8), atol=1e-4)
    stream = model.stream({"best": "x"}, {"x": x})
    for _ in range(2):
        stream.run({"k": 8})
    assert_same(stream.state["x"], run_version_1(best, 8))


@only_on_x86
def test_a_library_of_version_1_serves_c(folder, version_1, tmp_path):
    assert "size 7: best is 7x1" in run(folder / "example", version_1).stdout
    result = run(build_c(Path(__file__).with_name("c_streams.c"), tmp_path / "test"), version_1)
    assert result.returncode == 1
    assert "has format version 1, which has no streams" in result.stderr


def test_a_c_program_of_version_1_opens_todays_libraries(folder, tmp_path):
    """It is built with the header of the first release."""
    header = lzma.decompress((DATA / "format_1_header.h.xz").read_bytes())
    (tmp_path / "dyntensor.h").write_bytes(header)
    program = build_c(Path(__file__).with_name("c_api.c"), tmp_path / "test", include=tmp_path)
    result = run(program, folder / "dense.so", folder / "top_k.so")
    assert (result.returncode, result.stderr) == (0, "")
