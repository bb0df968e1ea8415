"""Graphs that are long or wide enough to take the compiler's other roads."""

import dyntensor
import numpy as np
import pytest
from support import assert_matches_onnxruntime, assert_same, parse_onnx, random


def with_many_inputs(op, shape, count):
    names = [f"x{index}" for index in range(count)]
    inputs = ", ".join(f"float[{shape}] {name}" for name in names)
    return parse_onnx(f"g ({inputs}) => (float[?, ?] y) {{ y = {op}({', '.join(names)}) }}")


def feed(shapes):
    return {f"x{index}": random(*shape, seed=index) for index, shape in enumerate(shapes)}


@pytest.mark.parametrize("count", [40, 300])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_concat_of_many_inputs(axis, count):
    def feed_across(size):
        return feed([(index % 3, size)[:: -1 if axis else 1] for index in range(count)])

    model = with_many_inputs(f"Concat<axis = {axis}>", "?, ?", count)
    compiled = assert_matches_onnxruntime(model, [feed_across(size) for size in (1, 70)])
    inputs = feed_across(5)
    assert compiled.output_shapes(inputs)["y"] == compiled.run(inputs)["y"].shape
    assert compiled.run(feed_across(0))["y"].size == 0
    with pytest.raises(dyntensor.RunError, match="Concat 'y': cannot join"):
        compiled.run(inputs | {f"x{count - 1}": random(6, 6)})


def test_a_sum_of_many_inputs_that_broadcast():
    count = 40
    input_sets = [
        feed([(3 if index == tall else 1, 1 + 4 * (index % 2)) for index in range(count)])
        for tall in (0, 17, 39)
    ]
    compiled = assert_matches_onnxruntime(with_many_inputs("Sum", "?, ?", count), input_sets)
    with pytest.raises(dyntensor.RunError, match="Sum 'y'"):
        compiled.run(input_sets[0] | {"x39": random(2, 5)})


@pytest.mark.parametrize("axis", [0, 1])
def test_an_unrolled_recurrence_has_few_kernels(axis):
    count = 70
    steps = "".join(
        f"""x{i} = Gather<axis = {axis}>(x, i{i})  p{i} = MatMul(h{i}, w)  s{i} = Add(p{i}, x{i})
            h{i + 1} = Tanh(s{i})  u{i} = Unsqueeze(h{i + 1}, first) """
        for i in range(count)
    )
    shape = f"{count}, ?, 8" if axis == 0 else f"?, {count}, 8"
    joined = ", ".join(f"u{i}" for i in range(count))
    model = parse_onnx(
        f"""g (float[{shape}] x, float[?, 8] h0) => (float[?, ?, ?] y)
            {{ {steps} y = Concat<axis = 0>({joined}) }}""",
        w=random(8, 8) / 4,
        first=np.int64([0]),
        **{f"i{i}": np.int64(i) for i in range(count)},
    )
    input_sets = [
        {"x": np.moveaxis(random(count, batch, 8), 0, axis).copy(), "h0": random(batch, 8)}
        for batch in (1, 3)
    ]
    assert_matches_onnxruntime(model, input_sets)
    compiled = dyntensor.compile(model, profile=True)
    assert len({run.kernel for run in compiled.profile(input_sets[0])}) < 10


def test_layers_that_restore_their_shape():
    count = 150
    layers = "".join(
        f"""s{i} = Shape(x{i})  f{i} = Reshape(x{i}, rows)  p{i} = MatMul(f{i}, w)
            r{i} = Tanh(p{i})  x{i + 1} = Reshape(r{i}, s{i}) """
        for i in range(count)
    )
    model = parse_onnx(
        f"g (float[?, ?, 8] x0) => (float[?, ?, 8] x{count}) {{ {layers} }}",
        rows=np.int64([-1, 8]),
        w=np.eye(8, dtype=np.float32)[::-1],
    )
    shapes = [(2, 3, 8), (1, 1, 8), (0, 3, 8), (0, 0, 8)]
    assert_matches_onnxruntime(model, [{"x0": random(*shape)} for shape in shapes])


APPENDS = {
    "branch": """
        rest = Mod(i, two)
        is_odd = Cast<to = 9>(rest)
        new = If(is_odd) <
          then_branch = t () => (float[?, ?] grown) { grown = Concat<axis = AXIS>(old, row) },
          else_branch = e () => (float[?, ?] same) { same = Identity(old) }>""",
    "inner loop": """
        rest = Mod(i, two)
        new = Loop(rest, "", old) <body = inner (int64 j, bool on, float[?, ?] held)
            => (bool still, float[?, ?] grown) {
          still = Identity(on)
          grown = Concat<axis = AXIS>(held, row)
        }>""",
}


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("where", APPENDS)
def test_appending_in_nested_control_flow(where, axis):
    """Copying at each step would move more than a terabyte."""
    model = parse_onnx(
        f"""g (int64 n, float[?, ?] start, float[?, ?] x) => (float[?, ?] y) {{
          y = Loop(n, "", start) <body = step (int64 i, bool goes, float[?, ?] old)
              => (bool again, float[?, ?] new) {{
            again = Identity(goes)
            number = Cast<to = 1>(i)
            row = Add(x, number)
            {APPENDS[where].replace("AXIS", str(axis))}
          }}>
        }}""",
        two=np.int64(2),
    )
    compiled = dyntensor.compile(model)
    x = random(1, 16)
    for n, held in (0, 2), (1, 0), (7, 1), (400_000, 3):
        start = random(held, 16)
        want = np.concatenate([start, x + np.arange(1, n, 2, dtype=np.float32)[:, None]])
        inputs = {"n": n, "start": start.swapaxes(0, axis), "x": x.swapaxes(0, axis)}
        assert_same(compiled.run(inputs, timeout=60)["y"], want.swapaxes(0, axis))
