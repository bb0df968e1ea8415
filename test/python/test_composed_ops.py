"""Activations, normalisations, reductions, matrix products and losses."""

import dyntensor
import ml_dtypes
import numpy as np
import pytest
from fanout import assert_computes, assert_fails, fan_out, integers
from onnx.reference import ReferenceEvaluator
from support import assert_matches_onnxruntime, assert_same, random

ACTIVATIONS = [
    "Celu<alpha = 2.0>(x)",
    "Elu<alpha = 0.5>(x)",
    "Gelu(x)",
    'Gelu<approximate = "tanh">(x)',
    "HardSwish(x)",
    "LeakyRelu<alpha = 3.0>(x)",
    "Mish(x)",
    "PRelu(x, x)",
    "Selu(x)",
    "Shrink<bias = 0.25, lambd = 1.5>(x)",
    "Softplus(x)",
    "Softsign(x)",
    "ThresholdedRelu<alpha = 0.5>(x)",
]
REDUCTIONS = ["L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]


def assert_matches_reference(model, input_sets, rtol=1e-4, atol=1e-5):
    """For what ONNX Runtime does not implement."""
    compiled = dyntensor.compile(model)
    reference = ReferenceEvaluator(model)
    for inputs in input_sets:
        assert_same(list(compiled.run(inputs).values()), reference.run(None, inputs), rtol, atol)


def test_activations():
    inputs = [random(0), random(1), 4 * random(101), np.float32([-80, -20, 0, 20, 80])]
    assert_matches_onnxruntime(fan_out("float[?] x", ACTIVATIONS), [{"x": x} for x in inputs])


def test_activations_keep_their_tails():
    x = np.float32([-80, -30, -10, 10, 100, 1e30])
    softplus = np.logaddexp(0, x.astype(np.float64))
    expected = {
        "Softplus(x)": np.float32(softplus),
        "Mish(x)": np.float32(x * np.tanh(softplus)),
        "Swish<alpha = 0.5>(x)": np.float32(x / (1 + np.exp(-0.5 * x.astype(np.float64)))),
    }
    assert_computes({"x": x}, expected, opset=24, atol=0)


@pytest.mark.parametrize(
    ("name", "dtype"), [("float16", np.float16), ("bfloat16", ml_dtypes.bfloat16)]
)
def test_16_bit_floats_round_once(name, dtype):
    """The squares of these values overflow float16."""
    nodes = ["Gelu(x)", "LogSoftmax(x)", "LayerNormalization(x, w)", "ReduceL2(x)"]
    x, w = (300 * random(3, 40)).astype(dtype), random(40).astype(dtype)
    narrow = dyntensor.compile(fan_out(f"{name}[?, ?] x, {name}[?] w", nodes))
    wide = dyntensor.compile(fan_out("double[?, ?] x, double[?] w", nodes))
    want = wide.run({"x": x.astype(np.float64), "w": w.astype(np.float64)}).values()
    got = narrow.run({"x": x, "w": w}).values()
    assert_same(list(got), [y.astype(dtype) for y in want], float(ml_dtypes.finfo(dtype).eps))


def test_normalisations():
    nodes = [
        "BatchNormalization<epsilon = 0.1>(x, s, b, b, s)",
        "y, mean, variance = BatchNormalization<training_mode = 1, momentum = 0.7>(x, s, b, m, v)",
        "InstanceNormalization(x, s, b)",
        "GroupNormalization<num_groups = 2>(x, s, b)",
        "z, centre, inverse = LayerNormalization<axis = 2, epsilon = 0.01>(x, w, w)",
        "RMSNormalization<axis = -2>(x, w)",
        "LpNormalization<p = 1, axis = 1>(x)",
        "LpNormalization<axis = 0>(x)",
        "LRN<size = 3, alpha = 0.5>(x)",
        "Softmax<axis = 1>(x)",
        "LogSoftmax(x)",
    ]
    weights = {"s": 1 + abs(random(6)), "b": random(6), "m": random(6), "v": abs(random(6))}
    model = fan_out("float[?, 6, ?, ?] x, float[?, ?] w", nodes, opset=23, **weights)
    shapes = [(2, 6, 3, 5), (1, 6, 1, 19), (3, 6, 4, 1)]
    assert_matches_onnxruntime(model, [{"x": random(*s), "w": random(*s[2:])} for s in shapes])


def test_variance_of_values_far_from_zero():
    x = random(4, 64) + 1000
    wide = x.astype(np.float64)
    want = np.float32((wide - wide.mean(1, keepdims=True)) / wide.std(1, keepdims=True))
    expected = {"LayerNormalization(x, w)": want, "MeanVarianceNormalization<axes = [1]>(x)": want}
    assert_computes({"x": x, "w": np.ones(64, np.float32)}, expected, atol=1e-3)


def test_forms_of_old_opsets():
    nodes = [
        "Softmax(x)",
        "LogSoftmax<axis = 0>(x)",
        "ReduceSum<axes = [0, 2], keepdims = 0>(x)",
        "BatchNormalization<spatial = 0>(x, w, w, w, w)",
        "Dropout<ratio = 0.9>(x)",
    ]
    model = fan_out("float[?, 3, 4] x", nodes, opset=7, w=1 + abs(random(3, 4)))
    assert_matches_onnxruntime(model, [{"x": random(n, 3, 4)} for n in (1, 2)])


def test_group_normalisation_of_opset_18_scales_groups():
    x, scale = random(2, 6, 5), random(2)
    groups = x.reshape(2, 2, 15)
    want = (groups - groups.mean(2, keepdims=True)) / np.sqrt(groups.var(2, keepdims=True) + 1e-5)
    want = ((want + 1) * scale[:, None]).reshape(x.shape)
    expected = {"GroupNormalization<num_groups = 2>(x, s, s)": want}
    assert_computes({"x": x, "s": scale}, expected, opset=18)


def test_reductions_also_of_no_elements():
    nodes = [f"Reduce{kind}(x, axes)" for kind in REDUCTIONS]
    nodes += [f"Reduce{kind}<keepdims = 0>(x)" for kind in REDUCTIONS]
    # ONNX leaves the mean of nothing undefined.
    shapes = {(2, 3, 4): nodes, (0, 3, 2): [node for node in nodes if "Mean" not in node]}
    for shape, chosen in shapes.items():
        model = fan_out("float[?, ?, ?] x", chosen, axes=np.int64([-1, 0]))
        assert_matches_onnxruntime(model, [{"x": abs(random(*shape))}])


def test_reductions_over_no_axes_keep_their_other_steps():
    x = abs(random(2, 3))
    results = {"Sum": x, "SumSquare": x * x, "LogSum": np.log(x), "LogSumExp": x}
    nodes = {f"Reduce{kind}<noop_with_empty_axes = 1>(x)": y for kind, y in results.items()}
    assert_computes({"x": x}, nodes)


def test_reductions_of_infinities_integers_and_booleans():
    x = np.float32([[-np.inf, -np.inf], [np.inf, 0], [1000, 1000]])
    i, b = np.int32([[3, -4], [50000, 120000]]), np.array([[True, False], [False, False]])
    expected = {
        "ReduceLogSumExp<axes = [1], keepdims = 0>(x)": np.float32([-np.inf, np.inf, 1000.693147]),
        "ReduceL2<axes = [1], keepdims = 0>(i)": np.int32([5, 130000]),
        "ReduceL1<axes = [1], keepdims = 0>(i)": np.int32([7, 170000]),
        "ReduceMax<axes = [1], keepdims = 0>(b)": b.any(1),
        "ReduceMin<axes = [0], keepdims = 0>(b)": b.all(0),
    }
    assert_computes({"x": x, "i": i, "b": b}, expected, opset=17)


def test_reduction_axes_at_run_time():
    nodes = ["ReduceSum<keepdims = 0>(x, axes)", "ReduceL2(x, axes)"]
    x = random(2, 3, 4)
    input_sets = [{"x": x, "axes": np.int64(axes)} for axes in ([], [1], [-1, 0], [2, 0, 1])]
    model = assert_matches_onnxruntime(
        fan_out("float[?, ?, ?] x, int64[?] axes", nodes), input_sets
    )
    assert_fails(model, "axis 3", x=x, axes=[3])


def test_gemm_and_matmul():
    nodes = [
        "Gemm<transA = 1, alpha = 0.5, beta = 2.0>(a, a, v)",
        "Gemm<transB = 1>(a, a)",
        "MatMul(a, v)",
        "MatMul(v, v)",
        "MatMul(v, t)",
        "MatMul(a, t)",
    ]
    model = fan_out("float[?, ?] a, float[?] v, float[?, ?, ?] t", nodes)
    sizes = [(3, 4), (1, 1), (17, 9)]
    input_sets = [{"a": random(m, k), "v": random(k), "t": random(2, k, m)} for m, k in sizes]
    assert_matches_onnxruntime(model, input_sets)


def test_gemm_bias_cannot_enlarge_the_result():
    model = dyntensor.compile(fan_out("float[?, ?] a, float[?, ?] c", ["Gemm(a, a, c)"]))
    assert_fails(model, r"cannot broadcast \[2, 2\] to \[1, 1\]", a=random(1, 1), c=random(2, 2))


@pytest.mark.parametrize("size", [0, 1, 3])
def test_einsum(size):
    inputs = {
        "v": random(4),
        "m": random(size, 4),
        "s": random(4, 4),
        "t": random(2, size, 4),
        "u": random(3, 1, 4, 4),
        "c": random(size, 1),
    }
    equations = [
        "ij->ji:m",
        "ii:s",
        "ba:m",
        "i,i:vv",
        "i,j:vv",
        "ij,ij->i:mc",
        "a...ii->i...:u",
        "bij,bkj->bik:tt",
        "bij,bij->:tt",
        "...ij,...jk:tu",
        "bij,xyjk->kbxi:tu",
        "ij, jk, k, k -> i:msvv",
    ]
    expected = {}
    for entry in equations:
        equation, names = entry.split(":")
        node = f'Einsum<equation = "{equation}">({", ".join(names)})'
        expected[node] = np.einsum(equation, *(inputs[name] for name in names))
    assert_computes(inputs, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("equation", "message"),
    [
        ("ij,jk", "for 2 inputs"),
        ("ijk", "for an input of rank 2"),
        ("i1", "not letters"),
        ("...i...", "at most one ellipsis"),
        ("ij->k", "'k' must appear once"),
        ("ij->ii", "'i' must appear once"),
        ("ii", "sizes 2 and 3"),
    ],
)
def test_malformed_einsum(equation, message):
    with pytest.raises(dyntensor.CompileError, match=message):
        dyntensor.compile(fan_out("float[2, 3] x", [f'Einsum<equation = "{equation}">(x)']))


def test_losses():
    nodes = [
        f'{op}<reduction = "{reduction}", ignore_index = -100>(x, t{weights})'
        for op in ("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
        for reduction, weights in [("none", ""), ("sum", ", w"), ("mean", ", w"), ("mean", "")]
    ]
    targets = integers(0, 5, 3, 4)
    targets[1, 1:3] = -100
    model = fan_out("float[?, ?, ?] x, int64[?, ?] t", nodes, w=abs(random(5)))
    assert_matches_reference(model, [{"x": random(3, 5, 4), "t": targets}])
    assert_fails(dyntensor.compile(model), "5", x=random(3, 5, 4), t=np.full((3, 4), 5))
