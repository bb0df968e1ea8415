"""Outputs in the caller's memory."""

import dyntensor
import numpy as np
import pytest
from dyntensor import RunError
from programs import cache, dense, run_dense, top_k
from support import assert_same, parse_onnx, random


@pytest.fixture(scope="module")
def model():
    return dyntensor.compile(dense(), memory_limit=1 << 20)


@pytest.mark.parametrize("rows", [0, 1, 37, 20_000])
def test_a_kernel_writes_there_and_nowhere_else(model, rows):
    """The largest output is beyond the memory limit, so it cannot be a copy."""
    x, memory = random(rows, 8), np.full(rows * 64 + 40, 7, np.float32)
    y = memory[3:-37].reshape(rows, 64)
    assert model.run({"x": x}, out={"y": y})["y"] is y
    assert_same(y, run_dense(x))
    assert (memory[:3] == 7).all()
    assert (memory[-37:] == 7).all()


def test_outputs_of_every_origin():
    source = parse_onnx(
        """g (float[n, 2] x, bool c) => (float[n, 2] same, float[2] fixed, float[n, 2] a,
                float[?] flat, float[n, 2] twin, float[n, 2] chosen, int64 count, bool[n, 2] sign,
                float[?, 2] longer) {
            same = Identity(x) fixed = Identity(w) a = Neg(x) flat = Reshape(a, all)
            twin = Identity(a) count = Size(x) sign = Less(a, x) longer = Concat<axis=0>(x, a)
            chosen = If(c) <then_branch = t () => (float[n, 2] p) { p = Relu(a) },
                            else_branch = e () => (float[n, 2] q) { q = Identity(a) }>
        }""",
        w=random(2),
        all=np.int64([-1]),
    )
    model, choices = dyntensor.compile(source), np.random.default_rng(0)
    for turn in range(40):
        inputs = {"x": random(turn % 5, 2), "c": turn % 2 == 0}
        want = model.run(inputs)
        out = {n: np.ones_like(a) for n, a in want.items() if choices.random() < 0.6}
        got = model.run(inputs, out=out)
        assert all(got[name] is array for name, array in out.items())
        for name, array in want.items():
            assert_same(got[name], array, rtol=0, atol=0)
            got[name][...] = 0


def test_sizes_that_depend_on_data():
    model, values = dyntensor.compile(top_k()), np.zeros(2, np.float32)
    got = model.run({"x": [1.0, 3.0, 2.0], "k": 2}, out={"values": memoryview(values)})
    assert (values.tolist(), got["indices"].tolist()) == ([3, 2], [1, 2])
    with pytest.raises(RunError, match=r"output 'values' must have shape \[3\], but has \[2\]"):
        model.run({"x": [1.0, 3.0, 2.0], "k": 3}, out={"values": values})


def test_a_stream_writes_there_too():
    stream = dyntensor.compile(cache()).stream({"present": "past"}, {"past": random(2, 1, 4)})
    total, x = np.zeros((2, 4), np.float32), random(2, 3, 4)
    assert stream.run({"x": x, "at": 0}, out={"total": total})["total"] is total
    assert_same(total, random(2, 1, 4)[:, 0] + x.sum(1))


def test_refusals(model):
    x, memory = random(2, 8), np.zeros(256, np.float32)
    y = memory[:128].reshape(2, 64)
    for given, out, message in [
        (x, {"y": random(3, 64)}, r"output 'y' must have shape \[2, 64\], but has \[3, 64\]"),
        (x, {"y": random(1, 64)}, r"must have shape \[2, 64\], but has \[1, 64\]"),
        (x, {"y": random(128)}, r"must have shape \[\?, 64\], but has \[128\]"),
        (x, {"y": np.zeros((2, 64))}, "must have element type float32, but has float64"),
        (x, {"y": y.astype(">f4")}, "must have element type float32"),
        (x, {"y": memory[::2].reshape(2, 64)}, "must be contiguous"),
        (x, {"y": np.frombuffer(bytes(512), np.float32).reshape(2, 64)}, "is read-only"),
        (x, {"y": y.tolist()}, "is not an array"),
        (x, {"z": y}, "there is no output 'z'"),
        (x, [y], "`out` must be a dict"),
        (memory[127:143].reshape(2, 8), {"y": y}, "output 'y' overlaps input 'x'"),
        (y[:, :8], {"y": y}, "output 'y' overlaps input 'x'"),
    ]:
        with pytest.raises(RunError, match=message):
            model.run({"x": given}, out=out)
    assert not memory.any()
    model.run({"x": memory[128:144].reshape(2, 8)}, out={"y": y})


def test_two_arrays_must_not_overlap():
    memory = np.zeros(2, np.int64)
    out = {"values": memory.view(np.float32)[2:], "indices": memory}
    with pytest.raises(RunError, match="'indices' overlaps the array for output 'values'"):
        dyntensor.compile(top_k()).run({"x": [1.0, 3.0], "k": 2}, out=out)
