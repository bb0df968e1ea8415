"""Values and errors of the ops on tensor arrays."""

import numpy as np
import pytest
from dyntensor import RunError
from support import assert_same, compile_mlir, random

TYPES = """
!item = tensor<?x?xf32>
!list = !dyn.array<!item>
"""

# Applies the edits that `kinds` lists, and keeps each fourth version of the array.
EDITS = """
func.func @main(%start: !list, %kinds: tensor<?xi64>, %positions: tensor<?xi64>, %items: !list,
                %packed: tensor<?x?x?xf32>, %is_packed: i1) -> (!list, !list, !list, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %steps = tensor.dim %kinds, %c0 : tensor<?xi64>
  %first = scf.if %is_packed -> !list {
    %rows = dyn.array_unstack %packed axis 0 : tensor<?x?x?xf32> -> !list
    scf.yield %rows : !list
  } else {
    %reserved = dyn.array_reserve %start, %c1 : !list
    scf.yield %reserved : !list
  }
  %r:2 = scf.for %i = %c0 to %steps step %c1 iter_args(%a = %first, %kept = %first)
      -> (!list, !list) {
    %k = tensor.extract %kinds[%i] : tensor<?xi64>
    %kind = arith.index_cast %k : i64 to index
    %p = tensor.extract %positions[%i] : tensor<?xi64>
    %at = arith.index_cast %p : i64 to index
    %x = dyn.array_read %items[%i] : !list
    %is_edit = arith.cmpi sgt, %kind, %c1 : index
    %low = arith.andi %kind, %c1 : index
    %is_odd = arith.cmpi eq, %low, %c1 : index
    %next = scf.if %is_edit -> !list {
      %e = scf.if %is_odd -> !list {
        %b = dyn.array_erase %a[%at] : !list
        scf.yield %b : !list
      } else {
        %b = dyn.array_write %a[%at], %x : !list
        scf.yield %b : !list
      }
      scf.yield %e : !list
    } else {
      %e = scf.if %is_odd -> !list {
        %b = dyn.array_insert %a[%at], %x : !list
        scf.yield %b : !list
      } else {
        %b = dyn.array_append %a, %x : !list
        scf.yield %b : !list
      }
      scf.yield %e : !list
    }
    %phase = arith.remui %i, %c4 : index
    %keeps = arith.cmpi eq, %phase, %c0 : index
    %keep = arith.select %keeps, %a, %kept : !list
    scf.yield %next, %keep : !list, !list
  }
  %size = dyn.array_size %r#0 : !list
  return %r#0, %r#1, %first, %size : !list, !list, !list, index
}
"""
APPEND, INSERT, WRITE, ERASE = range(4)


def run(model, *arguments):
    return list(model.run({f"arg{i}": value for i, value in enumerate(arguments)}).values())


def ints(*values):
    return np.array(values, np.int64)


@pytest.fixture(scope="module")
def compile_program(tmp_path_factory):
    return lambda text: compile_mlir(TYPES + text, tmp_path_factory.mktemp("arrays"))


@pytest.fixture(scope="module")
def edit(compile_program):
    model = compile_program(EDITS)

    def apply(start, kinds, positions, items, is_packed=False):
        return run(
            model, list(start), ints(*kinds), ints(*positions), items, start, np.array(is_packed)
        )

    return apply


@pytest.mark.parametrize("seed", range(40))
def test_edits_match_a_list_and_leave_older_versions_alone(edit, seed):
    rng = np.random.default_rng(seed)
    start = random(rng.integers(4), 2, 3)
    current, kept = list(start), list(start)
    kinds, positions, items = [], [], []
    for step in range(rng.integers(30)):
        kind = rng.choice(4, p=[0.55, 0.15, 0.15, 0.15]) if current and seed % 3 else APPEND
        position = rng.integers(-len(current), len(current) + (kind <= INSERT))
        item = random(*((2, 3) if rng.random() < 0.85 else rng.integers(3, size=2)), seed=step)
        kept = list(current) if step % 4 == 0 else kept
        if kind == ERASE:
            del current[position]
        elif kind == WRITE:
            current[position] = item
        else:
            current.insert(position if kind == INSERT else len(current), item)
        kinds.append(kind)
        positions.append(position)
        items.append(item)
    got = edit(start, kinds, positions, items, is_packed=seed % 2 == 1)
    assert_same(got, [current, kept, list(start), np.int64(len(current))])


@pytest.mark.parametrize(
    ("kind", "position"),
    [(INSERT, 3), (INSERT, -3), (WRITE, 2), (WRITE, -3), (ERASE, 2), (ERASE, -(2**63))],
)
def test_a_position_out_of_range_is_an_error_and_the_next_call_works(edit, kind, position):
    start, item = random(2, 1, 1), random(1, 2)
    with pytest.raises(RunError, match=f"position {position} is out of range for a list of 2"):
        edit(start, [kind], [position], [item])
    assert_same(edit(start, [WRITE], [0], [item])[0], [item, start[1]])


@pytest.fixture(scope="module")
def stack(compile_program):
    return compile_program("""
    func.func @main(%list: !list) -> (tensor<?x?x?xf32>, tensor<?x?x?xf32>, tensor<?x?x?xf32>) {
      %0 = dyn.array_stack %list axis 0 : !list -> tensor<?x?x?xf32>
      %1 = dyn.array_stack %list axis 1 : !list -> tensor<?x?x?xf32>
      %2 = dyn.array_stack %list axis 2 : !list -> tensor<?x?x?xf32>
      return %0, %1, %2 : tensor<?x?x?xf32>, tensor<?x?x?xf32>, tensor<?x?x?xf32>
    }""")


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 2, 4), (2, 0, 3), (2, 3, 0), (5, 1, 2)])
def test_stack_on_each_axis(stack, shape):
    items = list(random(*shape))
    assert_same(run(stack, items), [np.stack(items, axis) for axis in range(3)])


def test_stacking_nothing_or_unequal_items_is_an_error(stack):
    with pytest.raises(RunError, match="cannot join a list of no tensors"):
        run(stack, [])
    with pytest.raises(RunError, match=r"item 1 of shape \[2, 4\] with item 0 of shape \[2, 3\]"):
        run(stack, [random(2, 3), random(2, 4)])


def test_a_stack_checks_the_sizes_that_its_type_states(compile_program):
    model = compile_program("""
    func.func @main(%list: !dyn.array<tensor<?x3xf32>>, %any: !dyn.array<tensor<?x3xf32>>)
        -> (tensor<2x1x3xf32>, tensor<?x?x3xf32>) {
      %0 = dyn.array_stack %list axis 0 : !dyn.array<tensor<?x3xf32>> -> tensor<2x1x3xf32>
      %1 = dyn.array_stack %any axis 0 {allow_empty}
          : !dyn.array<tensor<?x3xf32>> -> tensor<?x?x3xf32>
      return %0, %1 : tensor<2x1x3xf32>, tensor<?x?x3xf32>
    }""")
    assert_same(run(model, list(random(2, 1, 3)), []), [random(2, 1, 3), random(0, 0, 3)])
    for shape in [(1, 1, 3), (2, 2, 3)]:
        with pytest.raises(RunError, match="but its type says"):
            run(model, list(random(*shape)), [])


@pytest.fixture(scope="module")
def split(compile_program):
    return compile_program("""
    func.func @main(%x: !item, %lengths: tensor<?xi64>, %chunk: tensor<i32>)
        -> (!list, !list, !item, !dyn.array<tensor<?xf32>>) {
      %columns = dyn.array_split %x, %lengths axis 1 : !item, tensor<?xi64> -> !list
      %rows = dyn.array_split %x, %chunk axis 0 : !item, tensor<i32> -> !list
      %joined = dyn.array_concat %columns axis 1 : !list -> !item
      %slices = dyn.array_unstack %x axis 1 : !item -> !dyn.array<tensor<?xf32>>
      return %columns, %rows, %joined, %slices : !list, !list, !item, !dyn.array<tensor<?xf32>>
    }""")


@pytest.mark.parametrize(
    ("rows", "lengths", "chunk"),
    [(5, [2, 0, 3], 2), (1, [1], 1), (0, [1, 2], 3), (4, [0], 9), (1, [2, 2], 1)],
)
def test_split_concat_and_unstack(split, rows, lengths, chunk):
    x = random(rows, sum(lengths))
    want = [
        np.split(x, np.cumsum(lengths)[:-1], 1),
        [x[start : start + chunk] for start in range(0, rows, chunk)],
        x,
        list(x.T),
    ]
    assert_same(run(split, x, ints(*lengths), np.array(chunk, np.int32)), want)


@pytest.mark.parametrize(
    ("lengths", "chunk", "message"),
    [
        ([1, 1], 1, "the lengths add up to 2, but the axis has size 3"),
        ([-1, 4], 1, "cannot cut a piece of length -1"),
        ([2**62] * 4 + [3], 1, "cannot cut a piece"),
        ([3], 0, "cannot cut a piece of length 0"),
    ],
)
def test_bad_lengths_are_errors(split, lengths, chunk, message):
    with pytest.raises(RunError, match=message):
        run(split, random(2, 3), ints(*lengths), np.array(chunk, np.int32))


def test_scatter_and_gather(compile_program):
    model = compile_program("""
    func.func @main(%list: !list, %to: tensor<?xi64>, %values: tensor<?x?x?xf32>,
                    %from: tensor<?xi64>) -> (!list, tensor<?x?x?xf32>) {
      %0 = dyn.array_scatter %list[%to], %values : !list, tensor<?xi64>, tensor<?x?x?xf32>
      %1 = dyn.array_gather %0[%from] : !list, tensor<?xi64> -> tensor<?x?x?xf32>
      return %0, %1 : !list, tensor<?x?x?xf32>
    }""")
    old, new = [random(1, 1), random(3, 3)], random(4, 2, 3)
    assert_same(
        run(model, old, ints(3, -1, 2, 3), new, ints(-1, 1, 1)),
        [[old[0], new[1], new[2], new[3]], new[[3, 1, 1]]],
    )
    assert_same(run(model, [], ints(3, 2, 1, 0), new, ints(0)), [list(new[::-1]), new[3:]])
    for to, picks, message in [
        ([0, 1], [0], "has 2 positions for values of shape"),
        ([0, 0, 0, -3], [0], "position -3 is out of range"),
        ([0, 0, 0, 3], [0], "leaves position 2 unwritten"),
        ([0, 0, 0, 0], [2], "position 2 is out of range"),
        ([0, 0, 0, 0], [0, 1], "cannot join item 1"),
        ([0, 0, 0, 0], [], "cannot join a list of no tensors"),
    ]:
        with pytest.raises(RunError, match=message):
            run(model, old, ints(*to), new, ints(*picks))


def test_items_may_differ_in_rank(compile_program):
    model = compile_program("""
    !any = !dyn.array<tensor<*xf32>>
    func.func @main(%list: !any, %x: tensor<?xf32>, %at: index) -> (!any, index, !item) {
      %box = tensor.cast %x : tensor<?xf32> to tensor<*xf32>
      %0 = dyn.array_append %list, %box : !any
      %read = dyn.array_read %0[%at] : !any
      %rank = tensor.rank %read : tensor<*xf32>
      %1 = dyn.array_insert %0[%at], %box : !any
      %2 = dyn.array_write %1[%rank], %read : !any
      %3 = dyn.array_erase %2[%rank] : !any
      %4 = dyn.array_erase %3[%rank] : !any
      %stacked = dyn.array_stack %4 axis 0 : !any -> !item
      return %2, %rank, %stacked : !any, index, !item
    }""")
    x, scalar = random(3), random()
    got = run(model, [scalar], x, np.array(0))
    assert_same(got, [[scalar, scalar, x], np.int64(0), x[None]])
    with pytest.raises(RunError, match=r"needs items of rank 1, but has one of shape \[\]"):
        run(model, [scalar], x, np.array(1))


def test_two_extensions_of_one_tensor_do_not_disturb_each_other(compile_program):
    model = compile_program("""
    func.func @main(%a: !item, %b: !item, %c: !item) -> (!item, !item, !item) {
      %ab = dyn.extend %a, %b : !item, !item -> !item
      %abb = dyn.extend %ab, %b : !item, !item -> !item
      %minus = dyn.neg %c : !item -> !item
      %abc = dyn.extend %ab, %minus : !item, !item -> !item
      return %ab, %abb, %abc : !item, !item, !item
    }""")
    for first, second, width in [(8, 1, 2), (0, 0, 3), (0, 2, 1), (3, 1, 0)]:
        a, b, c = random(first, width), random(second, width, seed=1), random(1, width, seed=2)
        want = [np.concatenate(parts) for parts in ([a, b], [a, b, b], [a, b, -c])]
        assert_same(run(model, a, b, c), want)
    with pytest.raises(RunError, match=r"cannot append \[1, 3\] to \[1, 2\]"):
        run(model, random(1, 2), random(1, 3), random(1, 2))
