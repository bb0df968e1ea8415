"""Ranks that are decided at run time."""

import itertools

import dyntensor
import numpy as np
import onnxruntime
import pytest
from support import assert_matches_onnxruntime, assert_same, parse_onnx, random


def drop_if_single(result, source):
    """PyTorch's `squeeze(-1)`, which keeps an axis whose size is not 1."""
    return f"""
      {result}_size = Shape<start = -1>({source})
      {result}_test = Equal({result}_size, one)
      {result} = If({result}_test) <
        then_branch = t () => (float[] {result}_a) {{ {result}_a = Squeeze({source}, last) }},
        else_branch = e () => (float[] {result}_b) {{ {result}_b = Identity({source}) }}>"""


CONSTANTS = {"one": np.int64([1]), "last": np.int64([-1])}


def test_what_follows_a_branch_sees_its_rank():
    model = parse_onnx(
        f"""
        g (float[N, C] x) => (float[] z, int64[?] shape, int64 rank, float[?] flat, float[] kept) {{
          {drop_if_single("y", "x")}
          unrelated = Constant<value_ints = [-1]>()
          z = Softmax<axis = -1>(y)
          shape = Shape(z)
          rank = Size(shape)
          flat = Reshape(z, unrelated)
          kept = Reshape(x, shape)
        }}""",
        **CONSTANTS,
    )
    shapes = [(3, 1), (3, 4), (1, 1), (1, 2)]
    compiled = assert_matches_onnxruntime(model, [{"x": random(*shape)} for shape in shapes])
    ranks = {output.name: output.shape and len(output.shape) for output in compiled.outputs}
    assert ranks == {"z": None, "shape": 1, "rank": (), "flat": 1, "kept": None}


def test_path_that_cannot_be_typed_fails_when_it_runs():
    model = parse_onnx(
        f"""
        g (float[N, C] x) => (float[C, N] z) {{
          {drop_if_single("y", "x")}
          z = Transpose<perm = [1, 0]>(y)
        }}""",
        **CONSTANTS,
    )
    compiled = assert_matches_onnxruntime(model, [{"x": random(3, 2)}])
    assert compiled.outputs[0].shape == (None, None)
    with pytest.raises(dyntensor.RunError, match="Transpose 'z'"):
        compiled.run({"x": random(3, 1)})


def test_chain_of_branches_does_not_explode():
    steps = "".join(
        f"{drop_if_single(f'y{i}', f'x{i}')}\n x{i + 1} = Unsqueeze(y{i}, last)" for i in range(6)
    )
    merging = "".join(
        f"{drop_if_single(f'v{i}', f'u{i}')}\n u{i + 1} = Flatten<axis = 1>(v{i})"
        for i in range(40)
    )
    model = parse_onnx(
        f"g (float[N, C] x0, float[N, C] u0) => (float[] x6, float[] u40) {{ {steps} {merging} }}",
        **CONSTANTS,
    )
    inputs = [{"x0": random(2, size), "u0": random(2, size)} for size in (1, 3)]
    assert_matches_onnxruntime(model, inputs)


def test_independent_branches_meet():
    branches = "".join(drop_if_single(name + "1", name) for name in "abc")
    model = parse_onnx(
        f"""
        g (float[2, A] a, float[2, B] b, float[2, C] c) => (float[] y) {{
          {branches}
          product = Mul(a1, b1)
          y = Sub(product, c1)
        }}""",
        **CONSTANTS,
    )
    inputs = [
        {name: random(2, size, seed=ord(name)) for name, size in zip("abc", sizes, strict=True)}
        for sizes in itertools.product((1, 2), repeat=3)
    ]
    assert_matches_onnxruntime(model, inputs)


def test_squeeze_without_axes():
    model = parse_onnx("""
        g (float[A, 1, B, 2, C] x) => (float[] y) { thin = Squeeze(x)  y = Neg(thin) }""")
    sizes = itertools.product((0, 1, 3), (1, 4), (1, 5))
    assert_matches_onnxruntime(model, [{"x": random(a, 1, b, 2, c)} for a, b, c in sizes])


def test_shape_of_unknown_length():
    model = parse_onnx("g (float[N] x, int64[R] shape) => (float[] y) { y = Reshape(x, shape) }")
    targets = [[6], [2, -1], [1, 3, 1, 2], [1] * 7 + [6]]
    inputs = [{"x": random(6), "shape": np.int64(target)} for target in targets]
    compiled = assert_matches_onnxruntime(model, [*inputs, {"x": random(1), "shape": np.int64([])}])
    with pytest.raises(dyntensor.RunError, match="between 0 and 8, but is 9"):
        compiled.run({"x": random(1), "shape": np.ones(9, np.int64)})


def test_input_without_a_declared_rank():
    model = parse_onnx(
        "g (float[] x) => (float[] y, float[] same) { y = MatMul(x, w)  same = Identity(x) }",
        w=random(3, 2),
    )
    shapes = [(3,), (4, 3), (0, 3), (2, 1, 4, 3)]
    compiled = assert_matches_onnxruntime(model, [{"x": random(*shape)} for shape in shapes])
    with pytest.raises(dyntensor.RunError, match="MatMul"):
        compiled.run({"x": random()})
    with pytest.raises(dyntensor.RunError, match=r"has rank 9.*at most 8"):
        compiled.run({"x": random(*[1] * 8, 3)})


def test_too_many_combinations_are_refused():
    model = parse_onnx("g (bool[] c, float[] a, float[] b) => (float[] y) { y = Where(c, a, b) }")
    with pytest.raises(dyntensor.CompileError, match=r"more than 256 .* declare the ranks"):
        dyntensor.compile(model)


def test_carried_value_that_changes_rank():
    model = parse_onnx(
        """
        g (float[2] x, int64 n) => (float[] y) {
          y = Loop(n, "", x) <body = step (int64 i, bool c, float[] a) => (bool d, float[] b) {
            d = Identity(c)
            b = Unsqueeze(a, last)
          }>
        }""",
        last=np.int64([-1]),
    )
    compiled = dyntensor.compile(model)
    for steps in (0, 1, 15):
        got = compiled.run({"x": random(2), "n": np.array(steps)})
        assert_same(got["y"], random(2).reshape(2, *[1] * steps))
    with pytest.raises(dyntensor.RunError, match="17"):
        compiled.run({"x": random(2), "n": np.array(16)})


def test_scan_output_whose_rank_is_decided_in_the_body():
    model = parse_onnx(
        f"""
        g (float[N, C] x, int64 n) => (float[] rows) {{
          rows = Loop(n, "") <body = step (int64 i, bool c) => (bool d, float[] row) {{
            d = Identity(c)
            {drop_if_single("row", "x")}
          }}>
        }}""",
        **CONSTANTS,
    )
    compiled = dyntensor.compile(model)
    for size, want in [(1, random(3, 1)[:, 0]), (2, random(3, 2))]:
        got = compiled.run({"x": random(3, size), "n": np.array(2)})
        assert_same(got["rows"], np.stack([want, want]))
    assert len(compiled.run({"x": random(3, 1), "n": np.array(0)})["rows"]) == 0


def make_random_graph(rng, length):
    """Most nodes change a rank, or depend on one."""
    templates = [
        "{y} = Squeeze({a})",
        "{y} = Unsqueeze({a}, last)",
        "{y} = Add({a}, {b})",
        "{y} = Transpose({a})",
        "{y}_shape = Shape({a})  {y}_neg = Neg({a})  {y} = Reshape({y}_neg, {y}_shape)",
        "{y}_shape = Shape({a})  {y}_rank = Size({y}_shape)  {y} = Cast<to = 1>({y}_rank)",
        """{y} = If(flag) <then_branch = t () => (float[] {y}_t) {{ {y}_t = Squeeze({a}) }},
                           else_branch = e () => (float[] {y}_e) {{ {y}_e = Abs({b}) }}>""",
        """{y}_list = SequenceConstruct({a}, {b})  {y} = SequenceAt({y}_list, position)""",
    ]
    names, nodes = ["x", "z"], []
    for index in range(length):
        a, b = rng.choice(names[-4:], 2)
        names.append(f"v{index}")
        nodes.append(rng.choice(templates).format(y=names[-1], a=a, b=b))
    outputs = ", ".join(f"float[] {name}" for name in names[2:][::-3])
    return parse_onnx(
        f"""g (float[A, B] x, float[C] z, bool flag, int64 position) => ({outputs}) {{
          {" ".join(nodes)}
        }}""",
        last=np.int64([-1]),
    )


@pytest.mark.parametrize("seed", range(6))
def test_random_graphs(seed):
    model = make_random_graph(np.random.default_rng(seed), length=10)
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), settings)
    compiled = dyntensor.compile(model)
    for a, b, c, choice in itertools.product((1, 2), repeat=4):
        inputs = {"x": random(a, b), "z": random(c)}
        inputs |= {"flag": np.array(choice == 1), "position": np.array(-choice)}
        assert_same(list(compiled.run(inputs).values()), session.run(None, inputs))
