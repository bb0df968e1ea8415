"""Sequences and optionals give what ONNX Runtime gives."""

import dyntensor
import numpy as np
import pytest
from support import assert_matches_onnxruntime, assert_same, parse_onnx, random


def test_edits_leave_older_sequences_alone():
    model = parse_onnx("""
        g (seq(float[N]) s, float[M] x, int64 at, int32 cut)
            => (seq(float[]) longer, seq(float[]) shorter, seq(float[]) popped, float[?] item,
                int64 count, float[?] joined) {
          longer = SequenceInsert(s, x, at)
          shorter = SequenceErase(longer, cut)
          popped = SequenceErase(longer)
          item = SequenceAt(longer, cut)
          count = SequenceLength(s)
          joined = ConcatFromSequence<axis = -1>(longer)
        }""")

    def inputs(sizes, at, cut):
        items = [random(size) for size in sizes]
        return {"s": items, "x": random(4), "at": np.array(at), "cut": np.array(cut, np.int32)}

    cases = [([2, 0, 3], 0, 1), ([2, 3], 2, -3), ([1, 2], -1, -1), ([], 0, 0)]
    compiled = assert_matches_onnxruntime(model, [inputs(*case) for case in cases])
    for at, cut in [(3, 0), (-3, 0), (0, 3), (0, -4)]:
        with pytest.raises(dyntensor.RunError, match="Sequence"):
            compiled.run(inputs([1, 2], at, cut))


def test_split_and_join():
    model = parse_onnx(
        """
        g (float[N, 4] x, int64 chunk, int64[K] lengths)
            => (seq(float[]) rows, seq(float[]) columns, seq(float[]) unbound, seq(float[]) chunks,
                seq(float[]) pieces, float[?, ?] back) {
          rows = SplitToSequence(x)
          columns = SplitToSequence<axis = -1, keepdims = 0>(x)
          unbound = SplitToSequence<keepdims = 0>(x, one)
          chunks = SplitToSequence(x, chunk)
          pieces = SplitToSequence<axis = 1, keepdims = 0>(x, lengths)
          back = ConcatFromSequence<axis = -1, new_axis = 1>(columns)
        }""",
        one=np.int64(1),
    )

    def inputs(rows, chunk, *lengths):
        return {"x": random(rows, 4), "chunk": np.array(chunk), "lengths": np.int64(lengths)}

    cases = [inputs(5, 2, 1, 3), inputs(1, 7, 4), inputs(3, 1, 2, 0, 2)]
    compiled = assert_matches_onnxruntime(model, cases)
    assert compiled.run(inputs(0, 2, 4))["chunks"] == []
    for bad in (inputs(3, 0, 4), inputs(3, 1, 1, 2), inputs(3, 1, 5, -1)):
        with pytest.raises(dyntensor.RunError, match="SplitToSequence"):
            compiled.run(bad)


def test_items_that_differ_in_rank():
    model = parse_onnx("""
        g (float[N] a, float[2, M] b, int64 at) => (seq(float[]) both, float[] item, float[] pair) {
          both = SequenceConstruct(a, b)
          picked = SequenceAt(both, at)
          item = Neg(picked)
          rest = SequenceErase(both, at)
          twice = SequenceMap<body = f (float[] x) => (float[] y) { y = Add(x, x) }>(rest)
          pair = ConcatFromSequence<axis = -1, new_axis = 1>(twice)
        }""")
    compiled = dyntensor.compile(model)
    items = [random(3), random(2, 4)]
    for at in (0, 1):
        got = compiled.run({"a": items[0], "b": items[1], "at": np.array(at)})
        assert_same(got["both"], items)
        assert_same(got["item"], -items[at])
        assert_same(got["pair"], 2 * items[1 - at][..., None])


def test_joining_needs_items_of_one_rank():
    model = parse_onnx("g (seq(float[]) s) => (float[] y) { y = ConcatFromSequence<axis = 1>(s) }")
    compiled = assert_matches_onnxruntime(
        model, [{"s": [random(2, 1), random(2, 3)]}, {"s": [random(1, 2, 3)]}]
    )
    for items in ([], [random(2)], [random(2, 1), random(2, 1, 1)]):
        with pytest.raises(dyntensor.RunError, match="ConcatFromSequence"):
            compiled.run({"s": items})


def test_sequence_map():
    model = parse_onnx("""
        g (seq(float[N]) a, seq(float[N]) b, float scale) => (seq(float[]) c, seq(int64[]) shapes) {
          c, shapes = SequenceMap<body = f (float[N] x, float[N] y, float k)
              => (float[N] z, int64[1] shape) {
            product = Mul(x, k)
            z = Add(product, y)
            shape = Shape(z)
          }>(a, b, scale)
        }""")

    def inputs(*sizes):
        a, b = ([random(size, seed=seed) for size in sizes] for seed in (0, 1))
        return {"a": a, "b": b, "scale": np.array(3, np.float32)}

    compiled = assert_matches_onnxruntime(model, [inputs(2, 0, 5), inputs(1)])
    assert compiled.run(inputs()) == {"c": [], "shapes": []}
    with pytest.raises(dyntensor.RunError, match="input 1 has 1 items, but input 0 has 2"):
        compiled.run(inputs(2, 2) | {"b": [random(2)]})


def test_loop_reads_what_earlier_steps_appended():
    """The sequence is typed only by the end of the first step."""
    model = parse_onnx(
        """
        g (float[N] x, int64 n) => (seq(float[]) all) {
          empty = SequenceEmpty()
          all = Loop(n, "", empty) <
            body = step (int64 i, bool c, seq(float[]) s) => (bool d, seq(float[]) t) {
              d = Identity(c)
              first = Equal(i, zero)
              item = If(first) <
                then_branch = a () => (float[N] start) { start = Identity(x) },
                else_branch = b () => (float[N] sum) {
                  old = SequenceAt(s, last)
                  sum = Add(old, x)
                }>
              t = SequenceInsert(s, item)
            }>
        }""",
        zero=np.int64(0),
        last=np.int64(-1),
    )
    assert_matches_onnxruntime(model, [{"x": random(3), "n": np.array(n)} for n in (0, 1, 4)])


def test_inner_loop_reads_a_sequence_that_starts_empty():
    model = parse_onnx("""
        g (float[N] x, int64 n) => (seq(float[]) all) {
          empty = SequenceEmpty()
          all = Loop(n, "", empty) <
            body = outer (int64 i, bool c, seq(float[]) s) => (bool d, seq(float[]) t) {
              d = Identity(c)
              total = Loop(i, "", x) <body = inner (int64 j, bool e, float[N] a)
                  => (bool f, float[N] b) {
                f = Identity(e)
                earlier = SequenceAt(s, j)
                b = Add(a, earlier)
              }>
              t = SequenceInsert(s, total)
            }>
        }""")
    assert_matches_onnxruntime(model, [{"x": random(3), "n": np.array(n)} for n in (0, 1, 4)])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("s = SequenceEmpty()  y = SequenceAt(s, n)", "the sequence is empty"),
        ("y = SequenceConstruct(x, n)", "cannot put a tensor<i64> into a sequence of"),
        ("s = SequenceConstruct(x)  y = Neg(s)", "must be a tensor, but is a sequence"),
        ("y = SequenceLength(x)", "must be a sequence"),
        ("y = SplitToSequence(x, x)", "the lengths must be an integer"),
        ("o = Optional<type = float[2]>()  y = OptionalGetElement(o)", "an empty optional"),
    ],
)
def test_misused_sequences_are_refused(body, message):
    with pytest.raises(dyntensor.CompileError, match=message):
        dyntensor.compile(parse_onnx(f"g (float[N] x, int64 n) => (y) {{ {body} }}"))


def test_optional_inputs_and_outputs():
    model = parse_onnx(
        """
        g (optional(float[N]) bias, optional(seq(float[N])) items)
            => (optional(float[N]) negated, optional(seq(float[N])) same, bool has_items) {
          has_bias = OptionalHasElement(bias)
          negated = If(has_bias) <
            then_branch = t () => (optional(float[N]) some) {
              b = OptionalGetElement(bias)
              minus = Neg(b)
              some = Optional(minus)
            },
            else_branch = e () => (optional(float[N]) none) { none = Optional<type = float[N]>() }>
          same = Identity(items)
          has_items = OptionalHasElement(items)
        }""",
        opset=18,
    )
    compiled = dyntensor.compile(model)
    assert compiled.run({"bias": None, "items": None}) == {
        "negated": None,
        "same": None,
        "has_items": False,
    }
    for items in ([], [random(2), random(0)]):
        got = compiled.run({"bias": random(3), "items": items})
        assert_same(got["negated"], -random(3))
        assert_same(got["same"], items)
        assert got["has_items"]


def test_getting_an_absent_element_is_an_error():
    model = parse_onnx("g (optional(float[N]) x) => (float[N] y) { y = OptionalGetElement(x) }")
    with pytest.raises(dyntensor.RunError, match="input 0 is an empty optional"):
        dyntensor.compile(model).run({"x": None})
