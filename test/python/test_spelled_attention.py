"""Attentions as exporters spell them: each must be recognised, and keep its results."""

import numpy as np
import onnx
import pytest
from built_tools import import_onnx, run_dyn_opt
from emulation import NEON
from support import assert_matches_onnxruntime, parse_onnx, random

CONSTANTS = {
    "zero": np.float32(0),
    "quarter": np.float32(0.25),
    "three": np.float32(3),
    "penalty": np.float32(-4),
    "lowest": np.finfo(np.float32).min,
    "never": np.float32(-np.inf),
    "axis2": np.int64([2]),
    "axis3": np.int64([3]),
    "heads": np.int64([6]),
    "features": np.int64([8]),
    "rest": np.int64([-1]),
}
DECLARED = """float[?, 6, ?, 8] q, float[?, 6, ?, 8] k, float[?, 6, ?, 8] v, bool[?, 1, ?, ?] shown,
    bool[?, 1, 1, ?] real, float[1, 6, ?, ?] table, float[?, 6, ?, 1] factors"""
PRODUCT = "kt = Transpose<perm = [0, 1, 3, 2]>(k) p = MatMul(q, kt)"
MIX = "w = Softmax(s) y = MatMul(w, v)"
SIZES = """b = Shape<end = 1>(q) n = Shape<start = 2, end = 3>(q) m = Shape<start = 2, end = 3>(k)
    bh = Mul(b, heads)"""

SPELLINGS = {
    "added_mask": f"""{PRODUCT} a = Div(p, three) mask = Where(real, zero, lowest)
        s = Add(a, mask) {MIX}""",
    "scaled_operands": f"""a = Mul(q, quarter) t = Transpose<perm = [0, 1, 3, 2]>(k)
        kt = Mul(three, t) p = MatMul(a, kt) mask = Where(shown, zero, never) s = Add(mask, p)
        {MIX}""",
    "guarded": f"""{PRODUCT} s = Where(shown, p, never) u = Softmax(s) lost = IsNaN(u)
        w = Where(lost, zero, u) y = MatMul(w, v)""",
    "filled_then_biased": f"""{PRODUCT} hidden = Not(shown) a = Where(hidden, lowest, p)
        s = Add(a, table) {MIX}""",
    "biased_then_filled_then_scaled": f"""{PRODUCT} a = Sub(p, table) c = Where(shown, a, penalty)
        d = Where(real, c, never) s = Mul(d, quarter) {MIX}""",
    "capped": f"""{PRODUCT} a = Mul(p, factors) c = Div(a, three) d = Tanh(c) e = Mul(d, three)
        s = Where(shown, e, penalty) {MIX}""",
    "clamped": f"""{PRODUCT} mask = Where(shown, zero, never) a = Add(p, mask) s = Max(a, lowest)
        {MIX}""",
    "heads_in_the_batch": f"""{SIZES} flat = Concat<axis = 0>(bh, rest, features)
        q3 = Reshape(q, flat) k3 = Reshape(k, flat) v3 = Reshape(v, flat)
        kt = Transpose<perm = [0, 2, 1]>(k3) p = MatMul(q3, kt)
        slopes = ReduceMean<axes = [1]>(kt) sloped = Add(slopes, p)
        pn = Shape<start = 1>(p) wide = Concat<axis = 0>(b, heads, pn) p4 = Reshape(sloped, wide)
        a = Where(shown, p4, lowest) narrow = Concat<axis = 0>(bh, pn) s = Reshape(a, narrow)
        w = Softmax(s) y3 = MatMul(w, v3) whole = Shape(q) y = Reshape(y3, whole)""",
}


def lower(model, folder, *passes):
    onnx.save(model, folder / "model.onnx")
    return run_dyn_opt(import_onnx(folder / "model.onnx"), *passes)


def make_inputs(batch, queries, keys):
    shown = np.broadcast_to(np.tri(queries, keys, -1, dtype=bool), (batch, 1, queries, keys))
    real = np.arange(keys) < np.arange(batch).reshape(-1, 1, 1, 1) * (keys // 2)
    return {
        "q": random(batch, 6, queries, 8),
        "k": random(batch, 6, keys, 8, seed=1),
        "v": random(batch, 6, keys, 8, seed=2),
        "shown": shown.copy(),
        "real": real,
        "table": random(1, 6, queries, keys),
        "factors": random(batch, 6, queries, 1),
    }


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings(spelling, tmp_path):
    graph = f"g ({DECLARED}) => (float[?, ?, ?, ?] y) {{ {SPELLINGS[spelling]} }}"
    model = parse_onnx(graph, **CONSTANTS)
    kernels = lower(model, tmp_path, "--dyn-to-kernels")
    assert "kernel.attention" in kernels
    assert "kernel.contract" not in kernels
    # The first query and the first sequence are masked whole.
    inputs = [make_inputs(*sizes) for sizes in [(1, 1, 1), (2, 2, 70), (3, 150, 140)]]
    assert_matches_onnxruntime(model, inputs, threads=2)


def test_operands_that_only_a_call_broadcasts():
    graph = f"g ({DECLARED}) => (float[?, ?, ?, ?] y) {{ {SPELLINGS['filled_then_biased']} }}"
    whole, one = make_inputs(3, 20, 30), make_inputs(1, 1, 1)
    inputs = [whole | {name: one[name]} for name in ["q", "k", "shown", "table"]]
    inputs += [whole | {"v": whole["v"][:1]}, one | {"v": random(2, 6, 1, 8)}]
    assert_matches_onnxruntime(parse_onnx(graph, **CONSTANTS), inputs)


@pytest.mark.parametrize("axis", [1, 2])
def test_repeated_heads_become_groups(axis, tmp_path):
    def repeat(name, order):
        sizes = ["b", "two", "thrice", "m"] if axis == 1 else ["b", "m", "two", "thrice"]
        merged = "b, heads, m" if axis == 1 else "b, m, heads"
        return f"""{name}1 = Unsqueeze({name}, axis{axis + 1})
            {name}s = Concat<axis = 0>({", ".join(sizes)}, features)
            {name}2 = Expand({name}1, {name}s)
            {name}m = Concat<axis = 0>({merged}, features) {name}3 = Reshape({name}2, {name}m)
            {name}4 = Transpose<perm = {order}>({name}3)"""

    stored = "float[?, 2, ?, 8]" if axis == 1 else "float[?, ?, 2, 8]"
    other = 3 - axis
    model = parse_onnx(
        f"""g (float[?, 6, ?, 8] q, {stored} k) => (float[?, ?, ?, ?] y) {{
            b = Shape<end = 1>(k) m = Shape<start = {other}, end = {other + 1}>(k) v = Neg(k)
            {repeat("k", [0, axis, 3, other])} {repeat("v", [0, axis, other, 3])}
            s = MatMul(q, k4) w = Softmax(s) y = MatMul(w, v4)
        }}""",
        two=np.int64([2]),
        thrice=np.int64([3]),
        **CONSTANTS,
    )
    recognized = lower(model, tmp_path, "--dyn-simplify", "--dyn-recognize-attention")
    assert "tensor<?x2x?x8xf32>, tensor<?x2x?x8xf32> ->" in recognized
    inputs = [
        {"q": random(2, 6, queries, 8), "k": random(2, 2, keys, 8).swapaxes(1, axis).copy()}
        for queries, keys in [(1, 1), (1, 200), (33, 70)]
    ]
    assert_matches_onnxruntime(model, inputs)


@pytest.mark.arm(NEON)
def test_keys_and_values_that_are_stored_transposed(cpu):
    model = parse_onnx(
        """g (float[n, 12] q, float[12, m] k) => (float[n, 12] y) {
            s = MatMul(q, k) w = Softmax(s) v = Transpose(k) y = MatMul(w, v)
        }"""
    )
    sizes = [(1, 1), (0, 3), (2, 0), (1, 200), (50, 77)]
    inputs = [{"q": random(n, 12), "k": random(12, m)} for n, m in sizes]
    assert_matches_onnxruntime(model, inputs, cpu=cpu)
