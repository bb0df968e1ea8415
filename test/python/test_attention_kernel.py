"""`dyn.attention` against its definition, by its own emitter and through stock tools."""

import dyntensor
import numpy as np
import pytest
from stock_tools import StockProgram
from support import assert_same, random

LOWEST = np.finfo(np.float32).min
OPERANDS = {
    "mask": "tensor<?x?x?x?xi1>",
    "bias": "tensor<?x?x?x?xf32>",
    "first": "tensor<?x1x?x1xi64>",
    "end": "tensor<?x1x?x1xi64>",
    "sink": "tensor<?x1x1xf32>",
}
# Batch, heads, groups, queries and keys: around vectors, tiles, blocks and tasks.
SIZES = [
    (1, 1, 1, 1, 1),
    (0, 2, 1, 3, 3),
    (1, 2, 2, 0, 5),
    (2, 2, 1, 1, 0),
    (1, 2, 2, 30, 0),
    (2, 6, 2, 1, 700),
    (1, 18, 1, 1, 129),
    (2, 2, 2, 3, 64),
    (1, 3, 3, 9, 7),
    (2, 4, 2, 25, 65),
    (1, 3, 1, 131, 200),
]


def program(depth, width, operands=(), details="", heads="?", groups="?", element="f32"):
    types = [
        f"tensor<?x{count}x?x{features}x{element}>"
        for count, features in [(heads, depth), (groups, depth), (groups, width), (heads, width)]
    ]
    extra = {name: OPERANDS[name] for name in operands}
    named = dict(zip("qkv", types, strict=False)) | extra
    return f"""func.func @main({", ".join(f"%{name}: {t}" for name, t in named.items())})
        -> {types[3]} {{
      %y = dyn.attention %q, %k, %v {" ".join(f"{n}(%{n} : {t})" for n, t in extra.items())}
          {details} : {", ".join(types[:3])} -> {types[3]}
      return %y : {types[3]}
    }}"""


def make_inputs(sizes, depth, width, operands=()):
    batch, heads, groups, queries, keys = sizes
    generator = np.random.default_rng(sizes)
    ends = np.arange(queries).reshape(1, 1, -1, 1) + keys - queries + 1
    mask = generator.random((batch, 1, queries, keys)) < 0.7
    mask[..., keys // 2 : keys // 2 + 70] = False
    mask[:, :, 1:2] = False
    optional = {
        "mask": mask,
        "bias": random(1, heads, 1 if queries % 2 else queries, keys),
        "first": ends - 90,
        "end": ends + generator.integers(-2, 3, (batch, 1, 1, 1)),
        "sink": random(heads, 1, 1),
    }
    return {
        "q": random(batch, heads, queries, depth),
        "k": random(batch, groups, keys, depth, seed=1),
        "v": random(batch, groups, keys, width, seed=2),
    } | {name: optional[name] for name in operands}


def attend(inputs, scale=None, softcap=None, masked_score=-np.inf, blind=0.0):
    q, k, v = (inputs[name].astype(np.float64) for name in "qkv")
    k, v = (x.repeat(q.shape[1] // x.shape[1], axis=1) for x in (k, v))
    scores = q @ k.swapaxes(2, 3) * (scale or q.shape[3] ** -0.5)
    if softcap:
        scores = softcap * np.tanh(scores / softcap)
    scores = np.where(inputs.get("mask", True), scores, masked_score) + inputs.get("bias", 0)
    keys = np.arange(k.shape[2])
    is_seen = (keys >= inputs.get("first", 0)) & (keys < inputs.get("end", np.inf))
    scores = np.where(is_seen, scores, -np.inf)
    sink = inputs.get("sink", -np.inf)
    shift = np.maximum(scores.max(axis=3, keepdims=True, initial=LOWEST), sink)
    weights = np.exp(scores - shift)
    sums = weights.sum(axis=3, keepdims=True) + np.exp(sink - shift)
    means = weights @ v / np.where(sums == 0, 1, sums)
    return np.where(sums == 0, blind if len(keys) else 0, means).astype(inputs["q"].dtype)


def run(model, inputs):
    (result,) = model.run({f"arg{i}": each for i, each in enumerate(inputs.values())}).values()
    return result


FORMS = {
    "plain": (32, 16, [], "", {}),
    "odd_features": (5, 21, ["first", "end"], "{scale = 0.3}", {"scale": 0.3}),
    "everything": (17, 3, list(OPERANDS), "{softcap = 2.0}", {"softcap": 2}),
    "mask": (8, 8, ["mask"], "zero_rows none", {"blind": np.nan}),
    "finite_mask": (1, 1, ["mask", "bias"], "{masked_score = -3.0}", {"masked_score": -3}),
}


@pytest.mark.parametrize("form", FORMS)
def test_values(form, cpu):
    depth, width, operands, details, meaning = FORMS[form]
    model = dyntensor.compile(program(depth, width, operands, details), cpu=cpu, threads=3)
    for sizes in SIZES:
        inputs = make_inputs(sizes, depth, width, operands)
        assert_same(run(model, inputs), attend(inputs, **meaning))


@pytest.mark.parametrize(("depth", "width"), [(64, 64), (18, 21)])
def test_factors_in_bfloat16(depth, width):
    operands = ["mask", "first", "end"]
    model = dyntensor.compile(program(depth, width, operands, ""), precision="bf16", threads=2)
    for sizes in SIZES:
        inputs = make_inputs(sizes, depth, width, operands)
        # What this call leaves in the kernel's memory must not reach the next.
        run(model, inputs | {"v": np.full_like(inputs["v"], np.nan)})
        assert_same(run(model, inputs), attend(inputs), rtol=0, atol=0.03)


@pytest.mark.parametrize("form", ["everything", "mask", "finite_mask"])
def test_values_through_stock_tools(form, tmp_path):
    depth, width, operands, details, meaning = FORMS[form]
    stock = StockProgram(program(depth, width, operands, details), tmp_path)
    for sizes in [SIZES[0], *SIZES[2:4], SIZES[9]]:
        inputs = make_inputs(sizes, depth, width, operands)
        want = [attend(inputs, **meaning)]
        assert_same(stock.run(list(inputs.values()), want), want)


@pytest.mark.parametrize(("heads", "groups"), [(6, 2), (7, 1)])
def test_heads_that_share_a_pass_over_half_floats(heads, groups, cpu):
    text = program(40, 72, ["first", "end"], heads=heads, groups=groups, element="f16")
    model = dyntensor.compile(text, cpu=cpu, threads=2)
    for queries, keys in [(1, 1), (1, 333), (2, 70), (20, 70)]:
        inputs = make_inputs((2, heads, groups, queries, keys), 40, 72, ["first", "end"])
        inputs |= {name: inputs[name].astype(np.float16) for name in "qkv"}
        assert_same(run(model, inputs), attend(inputs), rtol=1e-3, atol=1e-3)


def test_threads_do_not_change_a_bit():
    models = [dyntensor.compile(program(64, 64, ["end"]), threads=count) for count in (1, 2, 5)]
    for sizes in [(1, 4, 1, 1, 5000), (1, 2, 1, 300, 300)]:
        inputs = make_inputs(sizes, 64, 64, ["end"])
        first, *others = (run(model, inputs) for model in models)
        for other in others:
            np.testing.assert_array_equal(other, first)


@pytest.mark.parametrize("queries", [2, 40])
def test_numbers_that_are_not_finite(queries):
    model = dyntensor.compile(program(8, 8, ["bias"]))
    inputs = make_inputs((1, 1, 1, queries, 150), 8, 8, ["bias"])
    inputs["bias"][..., [3, 100]] = -np.inf, LOWEST
    clean = attend(inputs)
    inputs["k"][0, 0, [3, 100]] = np.nan
    assert_same(run(model, inputs), clean)

    inputs["q"][0, 0, 1, 0] = np.nan
    clean[0, 0, 1] = np.nan
    assert_same(run(model, inputs), clean)

    # The lowest float absorbs every product, so all keys weigh the same.
    inputs["bias"][:] = LOWEST
    assert_same(run(model, inputs)[0, 0, 0], inputs["v"][0, 0].mean(axis=0))


def test_sizes_that_do_not_fit_are_named():
    model = dyntensor.compile(program(4, 4, ["bias"]))
    inputs = make_inputs((1, 4, 2, 3, 5), 4, 4, ["bias"])
    with pytest.raises(dyntensor.RunError, match=r"cannot attend with queries \[1, 3, 3, 4\]"):
        run(model, inputs | {"q": random(1, 3, 3, 4)})
    with pytest.raises(dyntensor.RunError, match=r"cannot broadcast a bias of \[1, 1, 1, 4\]"):
        run(model, inputs | {"bias": random(1, 1, 1, 4)})
