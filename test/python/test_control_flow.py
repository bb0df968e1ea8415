"""If, Loop and Scan give what ONNX Runtime gives."""

import dyntensor
import numpy as np
import pytest
from support import assert_matches_onnxruntime, assert_same, parse_onnx, random


def scalars(**values):
    return {name: np.array(value) for name, value in values.items()}


def test_nested_branches_capture_and_differ_in_size():
    model = parse_onnx("""
        g (float[N] x, bool a, bool[1] b) => (float[?] y, int64 k) {
          twice = Add(x, x)
          y, k = If(a) <
            then_branch = t () => (float[7] inner, int64 one) {
              one = Constant<value_int = 1>()
              inner = If(b) <
                then_branch = tt () => (float[?] both) { both = Concat<axis = 0>(x, twice) },
                else_branch = te () => (float[?] same) { same = Identity(twice) }>
            },
            else_branch = e () => (float[?] fixed, int64 two) {
              two = Constant<value_int = 2>()
              fixed = Constant<value_floats = [1.0, 2.0]>()
            }>
        }""")
    compiled = dyntensor.compile(model)
    for x in (random(3), random(0)):
        for a, b, want in [(1, 1, np.concatenate([x, 2 * x])), (1, 0, 2 * x), (0, 1, [1, 2])]:
            got = compiled.run({"x": x, **scalars(a=bool(a), b=[bool(b)])})
            assert_same(got["y"], np.float32(want))
            assert_same(got["k"], np.int64(2 - a))


def test_branch_that_cannot_be_typed_fails_only_when_taken():
    compiled = dyntensor.compile(
        parse_onnx("""
        g (float[2, 3] x, bool c) => (float[2, 3] y) {
          y = If(c) <then_branch = t () => (float[2, 3] a) { a = Neg(x) },
                     else_branch = e () => (float[2, 3] b) { b = MatMul(x, x) }>
        }""")
    )
    x = random(2, 3)
    assert_same(compiled.run({"x": x, **scalars(c=True)})["y"], -x)
    with pytest.raises(dyntensor.RunError, match="MatMul 'b'"):
        compiled.run({"x": x, **scalars(c=False)})


@pytest.mark.parametrize(
    ("then", "otherwise", "message"),
    [
        ("a = MatMul(x, x)", "b = MatMul(x, x)", "MatMul 'a'"),
        ("a = Neg(x)", "b = Cast<to = 7>(x)", r"is a tensor<2x3xf32> in one branch, but a .*i64"),
        ("a = Neg(x)", "b = SequenceConstruct(x)", "but a sequence of"),
        ("a = Neg(x)", "b = Concat(x, x)", "axis"),
    ],
)
def test_malformed_branches_are_refused(then, otherwise, message):
    model = parse_onnx(f"""
        g (float[2, 3] x, bool c) => (float[2, 3] y) {{
          y = If(c) <then_branch = t () => (a) {{ {then} }},
                     else_branch = e () => (b) {{ {otherwise} }}>
        }}""")
    with pytest.raises(dyntensor.CompileError, match=message):
        dyntensor.compile(model)


@pytest.mark.parametrize("head", ["n, go", '"", go', 'n, ""'])
def test_loop_with_and_without_count_and_condition(head):
    model = parse_onnx(
        f"""
        g (float[N] x, int64 n, bool go, int64 stop) => (float[?] grown, float[?, 2] trace) {{
          grown, trace = Loop({head}, x) <
            body = step (int64 i, bool c, float[?] all)
                => (bool again, float[?] more, float[2] row) {{
              again = Less(i, stop)
              number = Cast<to = 1>(i)
              row = Mul(number, pair)
              more = Concat<axis = 0>(all, row)
            }}>
        }}""",
        pair=np.float32([1, -2]),
    )
    cases = [(5, True, 9), (5, True, 2), (0, True, 3), (-1, True, 0), (4, False, 2), (1, True, 0)]
    assert_matches_onnxruntime(
        model,
        [
            {"x": random(size), **scalars(n=n, go=go, stop=stop)}
            for n, go, stop in cases
            for size in (0, 3)
        ],
    )


def test_declared_shapes_of_a_body_are_ignored():
    model = parse_onnx("""
        g (float[1] x, int64 n) => (float[?] y) {
          y = Loop(n, "", x) <body = step (int64[1] i, bool c, float[1] a) => (bool d, float[1] b) {
            d = Identity(c)
            number = Cast<to = 1>(i)
            b = Concat<axis = 0>(a, number)
          }>
        }""")
    got = dyntensor.compile(model).run({"x": np.float32([9]), **scalars(n=3)})
    assert_same(got["y"], np.float32([9, 0, 1, 2]))


def test_scan_output_whose_rows_differ_is_an_error():
    model = parse_onnx("""
        g (float[N] x, int64 n) => (float[?] y, float[?, ?] rows) {
          y, rows = Loop(n, "", x) <body = step (int64 i, bool c, a) => (d, b, row) {
            d = Identity(c)
            b = Concat<axis = 0>(a, a)
            row = Identity(b)
          }>
        }""")
    compiled = dyntensor.compile(model)
    assert compiled.run({"x": random(2), **scalars(n=1)})["rows"].shape == (1, 4)
    with pytest.raises(dyntensor.RunError, match="Loop"):
        compiled.run({"x": random(2), **scalars(n=2)})


def nest_loops(depth):
    """Each loop starts from a static size, which its body makes dynamic."""
    body = f"out{depth} = Concat<axis = 0>(in{depth}, x)"
    for level in range(depth, 0, -1):
        body = f"""
          inner{level} = Loop(n, "", x) <
            body = step (int64 i{level}, bool c{level}, in{level}) => (d{level}, out{level}) {{
              d{level} = Identity(c{level})
              {body}
            }}>
          out{level - 1} = Concat<axis = 0>(in{level - 1}, inner{level})"""
    return parse_onnx(f"g (float[1] in0, float[1] x, int64 n) => (float[?] out0) {{ {body} }}")


def test_deep_nesting_is_not_imported_exponentially_often():
    got = dyntensor.compile(nest_loops(20)).run({"in0": random(1), "x": random(1), **scalars(n=1)})
    assert_same(got["out0"], np.repeat(random(1), 22))


def test_nesting_has_a_limit():
    with pytest.raises(dyntensor.CompileError, match="nested more than"):
        dyntensor.compile(nest_loops(25))


SCAN_BODY = """body = step (float[?] total, float[?] a, float[?] b)
    => (float[?] next, float[?] row, float[?] product) {
      product = Mul(a, b)
      next = Add(total, product)
      row = Identity(next)
    }"""


def test_scan_with_axes_and_directions():
    model = parse_onnx(f"""
        g (float[N] s, float[T, N] x, float[N, U] y)
            => (float[N] sum, float[?, ?] p, float[?, ?] q) {{
          sum, p, q = Scan<num_scan_inputs = 2, scan_input_axes = [0, -1],
                           scan_input_directions = [0, 1], scan_output_axes = [-1, 0],
                           scan_output_directions = [1, 0], {SCAN_BODY}>(s, x, y)
        }}""")

    def inputs(steps, size, other=None):
        return {"s": random(size), "x": random(steps, size), "y": random(size, other or steps)}

    compiled = assert_matches_onnxruntime(model, [inputs(4, 3), inputs(1, 1), inputs(2, 9)])
    got = compiled.run(inputs(0, 3))
    assert_same(got["sum"], random(3))
    assert (got["p"].shape[1], got["q"].shape[0]) == (0, 0)
    with pytest.raises(dyntensor.RunError, match="one length, but have 4 and 5"):
        compiled.run(inputs(4, 3, other=5))


def test_scan_of_opset_8_has_a_batch_and_lengths():
    model = parse_onnx(
        f"""
        g (int64[B] lengths, float[B, 3] s, float[B, T, 3] x, float[B, T, 3] y)
            => (float[B, 3] sum, float[B, T, 3] p, float[B, T, 3] q) {{
          sum, p, q = Scan<num_scan_inputs = 2, directions = [0, 1], {SCAN_BODY}>(lengths, s, x, y)
        }}""",
        opset=8,
    )

    def inputs(steps, *lengths):
        shape = len(lengths), steps, 3
        tensors = {"s": random(len(lengths), 3), "x": random(*shape), "y": random(*shape, seed=1)}
        return {"lengths": np.array(lengths), **tensors}

    compiled = assert_matches_onnxruntime(model, [inputs(4, 4, 2, 1), inputs(1, 1)])
    with pytest.raises(dyntensor.RunError, match="between 1 and 4, but is 5"):
        compiled.run(inputs(4, 5))


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ("num_scan_inputs = 4", "must lie between 1 and 3"),
        ("num_scan_inputs = 2, scan_input_axes = [0]", "must have 2 entries"),
        ("num_scan_inputs = 2, scan_output_directions = [0, 2]", "must be 0 or 1"),
        ("num_scan_inputs = 2, scan_output_axes = [0, 2]", "axis 2 is out of range"),
    ],
)
def test_malformed_scan_is_refused(attributes, message):
    model = parse_onnx(f"""
        g (float[N] s, float[T, N] x) => (sum, p, q) {{
          sum, p, q = Scan<{attributes}, {SCAN_BODY}>(s, x, x)
        }}""")
    with pytest.raises(dyntensor.CompileError, match=message):
        dyntensor.compile(model)
