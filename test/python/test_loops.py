"""Loops give the same values and errors after their rewrites, and can be stopped."""

import numpy as np
import pytest
from dyntensor import RunError
from support import assert_matches_onnxruntime, assert_same, compile_mlir, parse_onnx, random


@pytest.fixture(scope="module")
def compile_program(tmp_path_factory):
    def compile_text(text):
        model = compile_mlir(text, tmp_path_factory.mktemp("loops"))

        def run(*arguments, **settings):
            inputs = {f"arg{index}": np.asarray(value) for index, value in enumerate(arguments)}
            return list(model.run(inputs, **settings).values())

        return run

    return compile_text


@pytest.fixture(scope="module")
def cell(compile_program):
    """Reads `x` at `start + i` and, backwards and along another axis, `y`."""
    return compile_program("""
    !state = tensor<?x64xf32>
    !list = !dyn.array<!state>
    func.func @main(%x: tensor<?x?x3xf32>, %y: tensor<?x?x3xf32>, %w: tensor<64x3xf32>,
                    %h0: !state, %start: index, %steps: index) -> (tensor<?x?x64xf32>, !state) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %last = arith.constant -1 : i64
      %empty = dyn.array_create : !list
      %r:2 = scf.for %i = %c0 to %steps step %c1 iter_args(%h = %h0, %list = %empty)
          -> (!state, !list) {
        %wt = dyn.transpose %w by [1, 0] : tensor<64x3xf32> -> tensor<3x64xf32>
        %shifted = arith.addi %i, %start : index
        %forward = arith.index_cast %shifted : index to i64
        %at = tensor.from_elements %forward : tensor<i64>
        %xt = dyn.gather %x[%at] axis 0 : tensor<?x?x3xf32>, tensor<i64> -> tensor<?x3xf32>
        %step = arith.index_cast %i : index to i64
        %backward = arith.subi %last, %step : i64
        %ats = tensor.from_elements %backward : tensor<1xi64>
        %ys = dyn.gather %y[%ats] axis 1 : tensor<?x?x3xf32>, tensor<1xi64> -> tensor<?x1x3xf32>
        %yt = dyn.squeeze %ys axes [1] : tensor<?x1x3xf32> -> tensor<?x3xf32>
        %both = dyn.sub %xt, %yt : tensor<?x3xf32>, tensor<?x3xf32> -> tensor<?x3xf32>
        %input = dyn.matmul %both, %wt : tensor<?x3xf32>, tensor<3x64xf32> -> !state
        %faded = dyn.tanh %h : !state -> !state
        %half = dyn.constant dense<0.5> : tensor<f32>
        %kept = dyn.mul %faded, %half : !state, tensor<f32> -> !state
        %next = dyn.add %input, %kept : !state, !state -> !state
        %longer = dyn.array_append %list, %next : !list
        scf.yield %next, %longer : !state, !list
      }
      %all = dyn.array_stack %r#1 axis 0 {allow_empty} : !list -> tensor<?x?x64xf32>
      return %all, %r#0 : tensor<?x?x64xf32>, !state
    }""")


@pytest.mark.parametrize(
    ("steps", "batch", "state_batch", "start"),
    [(1, 1, 1, 0), (7, 3, 1, -3), (7, 1, 3, 2), (4, 0, 0, 0), (5000, 2, 2, 1), (3, 5000, 1, 0)],
)
def test_a_recurrent_cell(cell, steps, batch, state_batch, start):
    x, y = random(steps + 2, batch, 3), random(batch, steps, 3, seed=1)
    w, h0 = random(64, 3), random(state_batch, 64)
    states = [h0]
    for i in range(steps):
        states.append((x[start + i] - y[:, -1 - i]) @ w.T + np.tanh(states[-1]) / 2)
    assert_same(cell(x, y, w, h0, start, steps), [np.stack(states[1:]), states[-1]])


def test_a_cell_fails_only_if_a_step_does(cell):
    w, h0 = random(64, 3), random(2, 64)
    x, y, misfit = random(4, 2, 3), random(2, 4, 3), random(3, 4, 3)
    for steps in (0, -5):
        assert_same(cell(x, misfit, w, h0, 99, steps), [random(0, 0, 64), h0])
    with pytest.raises(RunError, match="cannot broadcast"):
        cell(x, misfit, w, h0, 0, 1)
    for start, steps in [(1, 4), (0, 2**63 - 1)]:
        with pytest.raises(RunError, match="index 4 is out of range"):
            cell(x, y, w, h0, start, steps)
    assert cell(x, y, w, h0, 0, 4)[0].shape == (4, 2, 64)


def test_an_invariant_fails_only_if_the_loop_runs(compile_program):
    model = compile_program("""
    !row = tensor<?xf32>
    func.func @main(%x: !row, %y: !row, %first: i32, %end: i32, %starts: i1) -> (!row, i32) {
      %true = arith.constant true
      %one = arith.constant 1 : i32
      %r:2 = scf.while (%flag = %starts, %i = %first, %sum = %x) : (i1, i32, !row) -> (!row, i32) {
        %below = arith.cmpi slt, %i, %end : i32
        %goes = arith.andi %flag, %below : i1
        scf.condition(%goes) %sum, %i : !row, i32
      } do {
      ^step(%sum: !row, %i: i32):
        %term = dyn.mul %x, %y : !row, !row -> !row
        %next = dyn.add %sum, %term : !row, !row -> !row
        %j = arith.addi %i, %one : i32
        scf.yield %true, %j, %next : i1, i32, !row
      }
      return %r#0, %r#1 : !row, i32
    }""")
    x, y, misfit, i32 = random(3), random(3, seed=1), random(2), np.int32
    assert_same(model(x, y, i32(-1), i32(2), True), [x + 3 * x * y, i32(2)])
    assert_same(model(x, misfit, i32(5), i32(2), True), [x, i32(5)])
    assert_same(model(x, misfit, i32(0), i32(2), False), [x, i32(0)])
    with pytest.raises(RunError, match="cannot broadcast"):
        model(x, misfit, i32(0), i32(1), True)


@pytest.fixture(scope="module")
def cache(compile_program):
    """Appends sums of the cache to it until it has `length`, and also returns its last value."""
    return compile_program("""
    !cache = tensor<?x?x3xf32>
    func.func @main(%start: !cache, %extra: !cache, %length: index) -> (!cache, !cache) {
      %c1 = arith.constant 1 : index
      %r:2 = scf.while (%now = %start, %before = %extra) : (!cache, !cache) -> (!cache, !cache) {
        %size = tensor.dim %now, %c1 : !cache
        %goes = arith.cmpi slt, %size, %length : index
        scf.condition(%goes) %now, %before : !cache, !cache
      } do {
      ^step(%now: !cache, %before: !cache):
        %sum = dyn.reduce sum %now axes [1] : !cache -> tensor<?x3xf32>
        %bounded = dyn.sigmoid %sum : tensor<?x3xf32> -> tensor<?x3xf32>
        %row = dyn.unsqueeze %bounded axes [1] : tensor<?x3xf32> -> tensor<?x1x3xf32>
        %next = dyn.concat %now, %row, %extra axis 1 : !cache, tensor<?x1x3xf32>, !cache -> !cache
        scf.yield %next, %now : !cache, !cache
      }
      return %r#0, %r#1 : !cache, !cache
    }""")


@pytest.mark.parametrize(
    ("batch", "start", "extra", "length"),
    [(1, 0, 0, 1), (2, 3, 0, 0), (2, 0, 2, 40), (3, 5, 0, 300), (0, 1, 1, 9)],
)
def test_a_growing_cache(cache, batch, start, extra, length):
    first, more = random(batch, start, 3), random(batch, extra, 3, seed=1)
    now, before = first, more
    while now.shape[1] < length:
        row = 1 / (1 + np.exp(-now.sum(1, keepdims=True)))
        now, before = np.concatenate([now, row, more], 1), now
    assert_same(cache(first, more, length), [now, before])


def test_a_cache_refuses_rows_of_another_shape(cache):
    with pytest.raises(RunError, match="cannot append"):
        cache(random(2, 1, 3), random(3, 1, 3), 2)


def test_items_that_change_shape_can_be_concatenated_but_not_stacked(compile_program):
    model = compile_program("""
    !row = tensor<?xf32>
    !list = !dyn.array<!row>
    func.func @main(%x: !row, %ends: tensor<?xi64>, %stacks: i1) -> !row {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %steps = tensor.dim %ends, %c0 : tensor<?xi64>
      %empty = dyn.array_create : !list
      %list = scf.for %i = %c0 to %steps step %c1 iter_args(%a = %empty) -> !list {
        %e = tensor.extract %ends[%i] : tensor<?xi64>
        %end = arith.index_cast %e : i64 to index
        %head = dyn.dynamic_slice %x axes [0] from [%c0] to [%end] step [%c1] : !row -> !row
        %item = dyn.neg %head : !row -> !row
        %b = dyn.array_append %a, %item : !list
        scf.yield %b : !list
      }
      %r = scf.if %stacks -> !row {
        %rows = dyn.array_stack %list axis 1 : !list -> tensor<?x?xf32>
        %flat = dyn.reshape %rows to [-1] : tensor<?x?xf32> -> !row
        scf.yield %flat : !row
      } else {
        %joined = dyn.array_concat %list axis 0 : !list -> !row
        scf.yield %joined : !row
      }
      return %r : !row
    }""")
    x = random(4)
    for ends in ([2], [3, 3, 3], [2, 2, 4, 0, 2], [0, 0, 1]):
        assert_same(model(x, ends, False), [np.concatenate([-x[:end] for end in ends])])
    assert_same(model(x, [3, 3], True), [-x[:3].repeat(2)])
    with pytest.raises(RunError, match=r"item 2 of shape \[4\] with item 0 of shape \[2\]"):
        model(x, [2, 2, 4], True)
    with pytest.raises(RunError, match="no tensors"):
        model(x, np.zeros(0, np.int64), True)


@pytest.fixture(scope="module")
def endless(compile_program):
    """Each of the first three arguments is the length of another kind of repetition."""
    return compile_program("""
    func.func private @count(%n: i64, %ways: i64, %counted: i64) -> i64 {
      %zero = arith.constant 0 : i64
      %one = arith.constant 1 : i64
      %ends = arith.cmpi eq, %n, %zero : i64
      %r = scf.if %ends -> i64 {
        %more = arith.addi %counted, %one : i64
        scf.yield %more : i64
      } else {
        %m = arith.subi %n, %one : i64
        %sum = scf.for %i = %zero to %ways step %one iter_args(%s = %counted) -> i64 : i64 {
          %t = func.call @count(%m, %ways, %s) : (i64, i64, i64) -> i64
          scf.yield %t : i64
        }
        scf.yield %sum : i64
      }
      return %r : i64
    }
    func.func @main(%scalar: i64, %tensor: i64, %depth: i64, %ways: i64, %x: tensor<?xf32>)
        -> (i64, tensor<?xf32>, i64) {
      %zero = arith.constant 0 : i64
      %one = arith.constant 1 : i64
      %two = arith.constant 2 : i64
      %even = scf.while (%i = %zero) : (i64) -> i64 {
        %goes = arith.cmpi ne, %i, %scalar : i64
        scf.condition(%goes) %i : i64
      } do {
      ^step(%i: i64):
        %j = arith.addi %i, %two : i64
        scf.yield %j : i64
      }
      %y = scf.for %i = %zero to %tensor step %one iter_args(%a = %x) -> tensor<?xf32> : i64 {
        %b = dyn.neg %a : tensor<?xf32> -> tensor<?xf32>
        scf.yield %b : tensor<?xf32>
      }
      %leaves = func.call @count(%depth, %ways, %zero) : (i64, i64, i64) -> i64
      return %even, %y, %leaves : i64, tensor<?xf32>, i64
    }""")


@pytest.mark.parametrize("lengths", [(1, 0, 0), (0, 2**62, 0), (0, 0, 100)])
def test_a_timeout_stops_loops_and_recursion(endless, lengths):
    x = random(3)
    with pytest.raises(RunError, match="timed out"):
        endless(*lengths, 2, x, timeout=0.02)
    assert_same(endless(10_000, 3, 4, 2, x), [np.int64(10_000), -x, np.int64(16)])


def test_recursion_that_would_overflow_the_stack_is_an_error(endless):
    with pytest.raises(RunError, match="nested too deeply"):
        endless(0, 0, -1, 1, random(3))
    assert endless(0, 0, 1000, 1, random(3))[2] == 1


def test_a_while_loop_as_pytorch_exports_it():
    """Its counter is a tensor, tested after each step, and its cell joins input and state."""
    model = parse_onnx(
        """
        cell (float[T, B, 3] x, float[C, 4] h0, int64 first, int64 end, int64 limit, bool starts)
            => (float[C, 4] h, int64 t) {
          h, t = Loop (limit, starts, h0, first) <
            body = step (int64 i, bool goes, float[C, 4] old, int64 at)
                => (bool again, float[C, 4] new, int64 next) {
              row = Gather (x, at)
              both = Concat <axis = 1> (old, row)
              product = MatMul (both, w)
              new = Tanh (product)
              next = Add (at, one)
              again = Greater (end, next)
            }>
        }""",
        w=random(7, 4) / 2,
        one=np.int64(1),
    )

    def inputs(first, end, limit, starts=True, batch=2):
        scalars = {"first": first, "end": end, "limit": limit, "starts": starts}
        tensors = {"x": random(6, 2, 3), "h0": random(batch, 4)}
        return tensors | {name: np.array(value) for name, value in scalars.items()}

    most = 2**63 - 1
    ranges = [(0, 6, most), (-6, 6, most), (-2, most, 5), (4, 1, 9), (3, -most, 9), (0, 6, 0)]
    compiled = assert_matches_onnxruntime(
        model, [*(inputs(*bounds) for bounds in ranges), inputs(9, 12, 5, starts=False)]
    )
    with pytest.raises(RunError, match="index 6 is out of range"):
        compiled.run(inputs(-1, most, most))
    with pytest.raises(RunError, match="cannot join"):
        compiled.run(inputs(0, 2, 2, batch=1))
