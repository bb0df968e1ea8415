"""Streams: carried values, growth in place, forks, failures, threads and limits."""

import copy
import gc
import signal
from concurrent.futures import ThreadPoolExecutor

import dyntensor
import numpy as np
import pytest
from dyntensor import RunError
from programs import cache
from support import assert_same, parse_onnx, random

EMPTY = np.zeros((2, 0, 4), np.float32)


@pytest.fixture(scope="module")
def model():
    return dyntensor.compile(cache(), threads=2)


def start(model, past=EMPTY):
    return model.stream(carry={"present": "past"}, initial={"past": past})


def step(stream, past, length=1, seed=0):
    """Checks one step of `cache`, and returns the state after it."""
    x = random(2, length, 4, seed=seed + past.shape[1])
    present = np.concatenate([past, x], 1)
    outputs = stream.run({"x": x, "at": -1})
    assert list(outputs) == ["total", "picked"]
    assert_same(outputs["total"], present.sum(1, np.float64).astype(np.float32), atol=1e-2)
    assert_same(outputs["picked"], present[:, -1], rtol=0, atol=0)
    return present


def assert_state(stream, **want):
    state = stream.state
    assert list(state) == list(want)
    for name, value in want.items():
        assert_same(state[name], value, rtol=0, atol=0)


def test_steps_and_reset(model):
    initial = random(2, 3, 4)
    stream, kept = start(model, initial), initial.copy()
    initial[...] = 0
    for _ in range(2):
        past = kept
        for length in 1, 0, 1, 14, 1, 1, 40, 0, 9000, 1, 20000, 1:
            past = step(stream, past, length)
        assert_state(stream, past=past)
        stream.state["past"][...] = 0
        step(stream, past)
        stream.reset()
        assert_state(stream, past=kept)


def test_forks_go_their_own_ways(model):
    choices = np.random.default_rng(0)
    streams = [(start(model), EMPTY)]
    for turn in range(400):
        at, action = choices.integers(len(streams)), choices.random()
        stream, past = streams[at]
        if action < 0.25:
            streams.append((stream.fork() if turn % 2 else copy.copy(stream), past))
        elif action < 0.45 and len(streams) > 1:
            del streams[at]
        elif action < 0.48:
            stream.reset()
            streams[at] = stream, EMPTY
        else:
            streams[at] = stream, step(stream, past, choices.integers(1, 4), seed=turn)
    for stream, past in streams:
        assert_state(stream, past=past)


def test_a_stream_outlives_its_model_and_its_parent():
    stream = start(dyntensor.compile(cache()))
    past = step(stream, EMPTY)
    stream = stream.fork()
    gc.collect()
    assert_state(stream, past=step(stream, past))


MEGABYTE = 1 << 20
# Each body makes `present`, and reads it or `past` into the small `y`.
GROWTH = {
    "alone": "present = Concat<axis=1>(past, x) y = ReduceMax(x)",
    "read by kernels": """present = Concat<axis=1>(past, x) t = Transpose<perm=[0, 2, 1]>(x)
        a = ReduceMax<axes=[1]>(present) b = ReduceMin<axes=[1]>(past) c = Sub(a, b)
        d = MatMul(c, t) y = ReduceMax(d)""",
    "several rows": "n = Neg(x) present = Concat<axis=1>(past, x, n) y = ReduceMax(present)",
    "twice": """longer = Concat<axis=1>(past, x) y = ReduceMax(longer)
        present = Concat<axis=1>(longer, x)""",
    "in a branch": """m = ReduceMax<keepdims=0>(x) c = Greater(m, zero) y = ReduceMax(present)
        present = If(c) <
            then_branch = t () => (float[2, ?, 4] p) { p = Concat<axis=1>(past, x) },
            else_branch = e () => (float[2, ?, 4] q) { q = Identity(past) }>""",
    "passed on": "present = Identity(past) y = ReduceMax(past)",
}


@pytest.mark.parametrize("name", GROWTH)
def test_a_step_does_not_copy_the_state(name, monkeypatch):
    """Once the state has its room, the limit has no space for a second copy of it."""
    monkeypatch.setenv("DYNTENSOR_CHECK_BOUNDS", "1")
    source = parse_onnx(
        f"""g (float[2, n, 4] past, float[2, k, 4] x, int64[1] size)
            => (float[2, ?, 4] present, float[1, 1, 1] y, float[?] ballast)
            {{ ballast = Expand(zero, size) {GROWTH[name]} }}""",
        zero=np.float32(0),
    )
    model = dyntensor.compile(source, memory_limit=8 * MEGABYTE)
    past = random(2, MEGABYTE // 32, 4)
    stream = start(model, past)
    held = MEGABYTE if name == "passed on" else MEGABYTE * 5 // 4
    for turn in range(6):
        x = abs(random(2, 1 + turn % 2, 4)) * (-1 if turn == 3 else 1)
        want = model.run({"past": past, "x": x, "size": 0})
        free = 8 * MEGABYTE - held - MEGABYTE // 2
        inputs = {"x": x, "size": free // 4 if turn else 0}
        if turn == 2:
            stream.fork().run(inputs)
        assert_same(stream.run(inputs)["y"], want["y"], rtol=0, atol=0)
        past = want["present"]
    assert_state(stream, past=past)
    with pytest.raises(RunError, match="memory limit"):
        stream.run({"x": x, "size": (free + MEGABYTE) // 4})


def test_an_attention_does_not_see_the_room(cpu):
    """A fork leaves NaN there."""
    source = parse_onnx(
        """g (float[b, 4, k, 24] q, float[b, 2, k, 24] x, float[b, 2, n, 24] keys,
              float[b, 2, n, 24] values)
            => (float[b, 4, k, 24] y, float[b, 2, ?, 24] keys2, float[b, 2, ?, 24] values2) {
            v = Neg(x) y, keys2, values2 = Attention<is_causal=1>(q, x, v, , keys, values)
        }""",
        opset=23,
    )
    model, carry = dyntensor.compile(source, cpu=cpu), {"keys2": "keys", "values2": "values"}
    state = dict.fromkeys(carry.values(), random(2, 2, 0, 24))
    stream = model.stream(carry, state)
    for turn, length in enumerate([70, 1, 1, 5, 0, 33, 1]):
        stream.fork().run({"q": random(2, 4, 40, 24), "x": random(2, 2, 40, 24) * np.nan})
        inputs = {"q": random(2, 4, length, 24), "x": random(2, 2, length, 24, seed=turn)}
        want = model.run(inputs | state)
        y = np.empty(want["y"].size + 1, np.float32)[1:].reshape(want["y"].shape)
        stream.run(inputs, out={"y": y})
        assert np.isfinite(y).all()
        assert_same(y, want["y"], rtol=0, atol=0)
        state = {name: want[output] for output, name in carry.items()}


@pytest.mark.parametrize("simplify", [True, False])
def test_carries_that_cross_and_other_readers(simplify):
    source = parse_onnx(
        """g (float[?, ?] a, float[?, ?] b, float[?] c, float[?] d, float[1] x)
            => (float[?, ?] a2, float[?, ?] b2, float[?] c2, float[?] d2, float[?] flat,
                float[?] other, float[?] again) {
            s = Shape(a) k = Shape(b)
            height = Mul(s, first) rows = Max(height, ones) column = Expand(x, rows)
            width = Mul(k, second) columns = Max(width, ones) row = Expand(x, columns)
            a2 = Concat<axis=1>(a, column) b2 = Concat<axis=0>(b, row)
            c2 = Concat<axis=0>(c, x) n = Neg(x) other = Concat<axis=0>(c, n)
            d2 = ScatterElements(c2, origin, n) flat = Reshape(a2, all) again = Identity(c2)
        }""",
        first=np.int64([1, 0]),
        second=np.int64([0, 1]),
        ones=np.int64([1, 1]),
        origin=np.int64([0]),
        all=np.int64([-1]),
    )
    model = dyntensor.compile(source, simplify=simplify)
    for pairs in "a2a b2b c2c d2d", "a2b b2a c2d d2c", "a2a b2b c2c otherd":
        carry = {pair[:-1]: pair[-1] for pair in pairs.split()}
        state = {"a": random(2, 3), "b": random(3, 2), "c": random(0), "d": random(1)}
        stream = model.stream(carry, state)
        for turn in range(20):
            x = np.float32([turn + 1])
            a, b, c = state["a"], state["b"], np.append(state["c"], x)
            want = {
                "a2": np.hstack([a, np.full((len(a), 1), x)]),
                "b2": np.vstack([b, np.full(b.shape[1], x)]),
                "c2": c,
                "d2": np.append(-x, c[1:]),
                "other": np.append(c[:-1], -x),
                "again": c,
            }
            want["flat"] = want["a2"].ravel()
            for name, value in stream.run({"x": x}).items():
                assert_same(value, want[name], rtol=0, atol=0)
                value[...] = -1
            state = {name: want[output] for output, name in carry.items()}
            assert_state(stream, **state)


def test_state_that_a_loop_grows_or_that_is_a_list_or_optional():
    source = parse_onnx(
        """g (float[2, n] past, seq(float[2, 1]) items, optional(float[2, n]) last, float[2, 1] x)
            => (float[2, ?] present, seq(float[2, 1]) more, float[2, ?] next, bool had) {
            present = Loop(two, , past) <body = b (int64 i, bool c, float[2, ?] v)
                => (bool d, float[2, ?] u) { d = Identity(c) u = Concat<axis=1>(v, x) }>
            more = SequenceInsert(items, x) had = OptionalHasElement(last)
            next = Concat<axis=1>(past, x)
        }""",
        opset=18,
        two=np.int64(2),
    )
    carry = {"present": "past", "more": "items", "next": "last"}
    stream = dyntensor.compile(source).stream(carry, {"past": random(2, 0), "items": []})
    assert stream.state["last"] is None
    xs = [random(2, 1, seed=seed) for seed in range(4)]
    assert [stream.run({"x": x})["had"] for x in xs] == [False, True, True, True]
    past = np.hstack(xs).repeat(2, 1)
    assert_state(stream, past=past, items=xs, last=past[:, :-1])


def test_a_failed_step_changes_nothing(model):
    stream = start(model)
    past = step(stream, step(stream, EMPTY))
    for inputs, message in [
        ({"x": random(2, 1, 4), "at": 3}, "Gather"),
        ({"x": random(2, 90, 4), "at": 92}, "Gather"),
        ({"x": random(2, 1, 3), "at": 0}, "input 'x' must have shape"),
        ({"x": random(2, 1, 4)}, r"'at' is missing \(the stream takes \['x', 'at'\]\)"),
        ({"x": random(2, 1, 4), "at": 0, "past": past}, "input 'past' is carried"),
    ]:
        with pytest.raises(RunError, match=message):
            stream.run(inputs)
        assert_state(stream, past=past)
    with pytest.raises(RunError, match="the array for output 'total' must have shape"):
        stream.run({"x": random(2, 1, 4), "at": 0}, out={"total": random(2, 5)})
    with pytest.raises(RunError, match="output 'present' is carried"):
        stream.run({"x": random(2, 1, 4), "at": 0}, out={"present": random(2, 3, 4)})
    assert_state(stream, past=step(stream, past))


def test_an_interrupted_step_changes_nothing():
    source = parse_onnx(
        """g (float[n] past, float[1] x, int64 steps) => (float[?] present, float[?] y) {
            present = Concat<axis=0>(past, x)
            y = Loop(steps, , present) <body = b (int64 i, bool c, float[?] v)
                => (bool d, float[?] u) { d = Identity(c) u = Neg(v) }>
        }"""
    )
    stream = dyntensor.compile(source).stream({"present": "past"}, {"past": [1.0]})
    stream.run({"x": 2.0, "steps": 0})
    endless = {"x": 9.0, "steps": 2**62}
    with pytest.raises(RunError, match="timed out"):
        stream.run(endless, timeout=0.01)
    with pytest.raises(RunError, match="from within its own step"):
        stream.run(endless, should_stop=stream.reset)

    # The signal also comes in steps that are too short to poll.
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for steps in 2**62, 200_000:
            with pytest.raises(KeyboardInterrupt):  # noqa: PT012
                inputs = {"x": np.float32([9]), "steps": np.array(steps)}
                signal.setitimer(signal.ITIMER_REAL, 0.001)
                stream.run(inputs)
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert_same(stream.run({"x": 3.0, "steps": 1})["y"], np.float32([-1, -2, -3]))


def test_many_threads(model):
    parent = start(model)
    shared = step(parent, step(parent, EMPTY, 50))

    def work(seed):
        stream, past = parent.fork(), shared
        for _ in range(60):
            past = step(stream, past, 1 + seed % 3, seed)
        assert_state(stream, past=past)

    turns = parent.fork()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(12)))
        xs = [np.full((2, 1, 4), n, np.float32) for n in range(200)]
        list(pool.map(lambda x: turns.run({"x": x, "at": 0}), xs))
    assert_state(parent, past=shared)
    assert sorted(turns.state["past"][1, shared.shape[1] :, 3]) == list(range(200))


def test_each_stream_has_the_memory_limit():
    model = dyntensor.compile(cache(), memory_limit=MEGABYTE)
    streams = [start(model) for _ in range(3)]
    for stream in streams:
        past = EMPTY
        with pytest.raises(RunError, match="memory limit of 1048576 bytes"):  # noqa: PT012
            while True:
                past = step(stream, past, 500)
        assert 0.45 * MEGABYTE < past.nbytes < MEGABYTE
        assert_state(stream, past=past)
    with pytest.raises(RunError, match="initial values exceed the memory limit"):
        start(model, random(2, MEGABYTE // 16, 4))


def test_carries_that_cannot_match():
    source = parse_onnx(
        """g (float[n] x, float[3] three, int64[n] whole, float[n, 2] pairs, seq(float[n]) items,
              float[1] k) => (float[n] y, float[2] two) { y = Neg(x) two = Concat<axis=0>(k, k) }"""
    )
    model = dyntensor.compile(source, constants={"k": [1.0]})
    for (output, name), reason in {
        ("y", "whole"): r"the output is float32\[\?\], but the input is int64\[\?\]",
        ("y", "pairs"): r"the input is float32\[\?, 2\]",
        ("two", "three"): r"the output is float32\[2\], but the input is float32\[3\]",
        ("y", "items"): "the input is a list of float32",
        ("z", "x"): "there is no such output",
        ("y", "z"): "there is no such input",
        ("y", "k"): "bound that input to a constant",
    }.items():
        with pytest.raises(RunError, match=f"carry output '{output}' to input '{name}'.*{reason}"):
            model.stream({output: name}, {name: random(3)})
    for carry, initial, message in [
        ({"y": "x", "two": "x"}, {"x": [1.0]}, "'two' to input 'x': output 'y' is carried there"),
        ({"y": "x"}, {}, "input 'x', which carries output 'y', has no value"),
        ({"y": "x"}, {"x": [1.0], "three": random(3)}, "'three' is no carried input"),
        ({"y": "x"}, {"x": random(1, 1)}, "input 'x' must have shape"),
        ({"y": "x"}, {"x": np.ones(1)}, "input 'x' must have element type float32"),
        ([("y", "x")], {}, "`carry` must be a dict"),
    ]:
        with pytest.raises(RunError, match=message):
            model.stream(carry, initial)

    stream = model.stream({"y": "three"}, {"three": random(3)})
    others = {"whole": [1], "pairs": random(1, 2), "items": [], "k": [1.0]}
    with pytest.raises(RunError, match=r"output 'y' to input 'three'.*shape \[3\], but has \[4\]"):
        stream.run({"x": random(4), **others})
    assert_state(stream, three=random(3))
