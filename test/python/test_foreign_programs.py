"""Runs programs in the style of other front ends: linalg as torch-mlir writes it, and TOSA."""

import dyntensor
import numpy as np
import pytest
from built_tools import run_dyn_opt
from numpy.lib.stride_tricks import sliding_window_view
from support import assert_same, random

PROLOGUE = """
!v = tensor<?xf32>
!m = tensor<?x?xf32>
!t = tensor<?x?x?xf32>
!image = tensor<?x?x?x?xf32>
#each = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
"""
CONSTANTS = "".join(f"%c{n} = arith.constant {n} : index\n" for n in range(4))
CONSTANTS += "%zero = arith.constant 0.0 : f32\n"


def write(parameters, body, result):
    return f"""{PROLOGUE} func.func @main({parameters}) -> {result} {{
      {CONSTANTS} {body}
      return %r : {result}
    }}"""


def literal(array):
    return f'dense<"0x{array.tobytes().hex()}">'


def run(model, *arguments):
    """Also checks the shape that is predicted."""
    inputs = {f"arg{index}": value for index, value in enumerate(arguments)}
    (result,) = model.run(inputs).values()
    known = {k: v if isinstance(v, int) else v.shape for k, v in inputs.items()}
    assert list(model.output_shapes(known).values()) == [result.shape]
    return result


def convolve(x, w, stride, pad):
    """Takes `batch x groups x channels x ...` and `groups x features x channels x ...`."""
    x = np.pad(x, [(0, 0)] * 3 + [(pad, pad)] * 2)
    windows = sliding_window_view(x, w.shape[3:], (3, 4))[:, :, :, ::stride, ::stride]
    return np.einsum("ngchwij,gfcij->ngfhw", windows, w)


@pytest.mark.parametrize("simplify", [True, False])
@pytest.mark.parametrize("lacking", [0, 1])
def test_a_padded_convolution_with_a_bias(simplify, lacking):
    """linalg also allows a result that leaves the last windows out."""
    w, bias = random(4, 3, 3, 3), random(4)
    text = write(
        "%x: tensor<?x3x?x?xf32>",
        f"""%w = arith.constant {literal(w)} : tensor<4x3x3x3xf32>
        %bias = arith.constant {literal(bias)} : tensor<4xf32>
        %n = tensor.dim %x, %c0 : tensor<?x3x?x?xf32>
        %h = tensor.dim %x, %c2 : tensor<?x3x?x?xf32>
        %v = tensor.dim %x, %c3 : tensor<?x3x?x?xf32>
        %oh = affine.apply affine_map<()[s] -> ((s - 1) floordiv 2 + 1)>()[%h]
        %ow = affine.apply affine_map<()[s] -> ((s - 1) floordiv 2 + 1 - {lacking})>()[%v]
        %p = tensor.pad %x low[0, 0, 1, 1] high[0, 0, 1, 1] {{
        ^bb0(%a: index, %b: index, %c: index, %d: index):
          tensor.yield %zero : f32
        }} : tensor<?x3x?x?xf32> to tensor<?x3x?x?xf32>
        %e = tensor.empty(%n, %oh, %ow) : tensor<?x4x?x?xf32>
        %b = linalg.broadcast ins(%bias : tensor<4xf32>) outs(%e : tensor<?x4x?x?xf32>)
            dimensions = [0, 2, 3]
        %r = linalg.conv_2d_nchw_fchw {{strides = dense<2> : vector<2xi64>}}
            ins(%p, %w : tensor<?x3x?x?xf32>, tensor<4x3x3x3xf32>)
            outs(%b : tensor<?x4x?x?xf32>) -> tensor<?x4x?x?xf32>""",
        "tensor<?x4x?x?xf32>",
    )
    assert ("dyn.conv" in run_dyn_opt(text, "--dyn-convert-upstream-to-dyn")) == (not lacking)
    model = dyntensor.compile(text, simplify=simplify)
    for shape in [(2, 3, 7, 10), (1, 3, 1, 1), (0, 3, 4, 4)]:
        x = random(*shape)
        want = convolve(x[:, None], w[None], 2, 1)[:, 0] + bias[:, None, None]
        assert_same(run(model, x), want[..., : want.shape[-1] - lacking])


def test_a_grouped_convolution():
    text = write(
        "%x: tensor<?x2x3x6x5xf32>, %w: tensor<4x2x3x3x2xf32>, %o: tensor<?x2x4x4x4xf32>",
        """%r = linalg.conv_2d_ngchw_fgchw
            ins(%x, %w : tensor<?x2x3x6x5xf32>, tensor<4x2x3x3x2xf32>)
            outs(%o : tensor<?x2x4x4x4xf32>) -> tensor<?x2x4x4x4xf32>""",
        "tensor<?x2x4x4x4xf32>",
    )
    assert "groups 2" in run_dyn_opt(text, "--dyn-convert-upstream-to-dyn")
    model = dyntensor.compile(text)
    x, w, start = random(2, 2, 3, 6, 5), random(4, 2, 3, 3, 2), random(2, 2, 4, 4, 4)
    assert_same(run(model, x, w, start), start + convolve(x, w.swapaxes(0, 1), 1, 0))
    with pytest.raises(dyntensor.RunError, match="size 2 where 1 is expected"):
        run(model, x[:1], w, start)


@pytest.mark.parametrize(("offset", "trailing"), [(2, 2), (1, 3), (0, 0), (3, 1)])
def test_a_convolution_of_spread_elements(offset, trailing):
    """This is a transposed convolution, unless it starts with more zeros than a window spans."""
    w, image = random(4, 3, 3), "tensor<?x3x?xf32>"
    text = write(
        f"%x: {image}",
        f"""%w = arith.constant {literal(w)} : tensor<4x3x3xf32>
        %turned = tensor.empty() : tensor<4x3x3xf32>
        %flipped = linalg.generic {{indexing_maps = [affine_map<(f, c, t) -> (f, c, t)>],
            iterator_types = ["parallel", "parallel", "parallel"]}}
            outs(%turned : tensor<4x3x3xf32>) {{
        ^bb0(%out: f32):
          %f = linalg.index 0 : index
          %c = linalg.index 1 : index
          %t = linalg.index 2 : index
          %back = arith.subi %c2, %t : index
          %y = tensor.extract %w[%f, %c, %back] : tensor<4x3x3xf32>
          linalg.yield %y : f32
        }} -> tensor<4x3x3xf32>
        %n = tensor.dim %x, %c0 : {image}
        %k = tensor.dim %x, %c2 : {image}
        %long = affine.apply affine_map<()[k] -> (2 * k - 1 + {offset + trailing})>()[%k]
        %short = arith.subi %long, %c2 : index
        %zeros = tensor.empty(%n, %long) : {image}
        %z = linalg.fill ins(%zero : f32) outs(%zeros : {image}) -> {image}
        %s = tensor.insert_slice %x into %z[0, 0, {offset}] [%n, 3, %k] [1, 1, 2]
            : {image} into {image}
        %e = tensor.empty(%n, %short) : tensor<?x4x?xf32>
        %o = linalg.fill ins(%zero : f32) outs(%e : tensor<?x4x?xf32>) -> tensor<?x4x?xf32>
        %r = linalg.conv_1d_ncw_fcw ins(%s, %flipped : {image}, tensor<4x3x3xf32>)
            outs(%o : tensor<?x4x?xf32>) -> tensor<?x4x?xf32>""",
        "tensor<?x4x?xf32>",
    )
    raised = run_dyn_opt(text, "--dyn-convert-upstream-to-dyn")
    assert ("dyn.conv_transpose" in raised) == (offset < 3)
    model = dyntensor.compile(text)
    for batch, length in [(2, 9), (1, 2)]:
        x = random(batch, 3, length)
        spread = np.zeros((batch, 3, 2 * length - 1 + offset + trailing), np.float32)
        spread[..., offset::2][..., :length] = x
        windows = sliding_window_view(spread, 3, 2)
        assert_same(run(model, x), np.einsum("ncwt,fct->nfw", windows, w[..., ::-1]))


def test_a_transposed_product_and_a_kept_axis():
    model = dyntensor.compile(
        write(
            "%a: !m, %b: !m, %o: !m",
            """%p = linalg.contract indexing_maps = [affine_map<(m, n, k) -> (k, m)>,
                affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (n, m)>]
                ins(%a, %b : !m, !m) outs(%o : !m) -> !m
            %n = tensor.dim %o, %c0 : !m
            %e = tensor.empty(%n) : tensor<?x1xf32>
            %f = linalg.fill ins(%zero : f32) outs(%e : tensor<?x1xf32>) -> tensor<?x1xf32>
            %r = linalg.generic {indexing_maps = [#each, affine_map<(i, j) -> (i, 0)>],
                iterator_types = ["parallel", "reduction"]}
                ins(%p : !m) outs(%f : tensor<?x1xf32>) {
            ^bb0(%x: f32, %most: f32):
              %y = arith.maximumf %x, %most : f32
              linalg.yield %y : f32
            } -> tensor<?x1xf32>""",
            "tensor<?x1xf32>",
        )
    )
    for m, n, k in [(3, 20, 5), (1, 1, 1), (0, 2, 3), (2, 3, 0)]:
        a, b, start = random(k, m), random(n, k, seed=1), random(n, m, seed=2)
        assert_same(run(model, a, b, start), (start + b @ a).max(1, keepdims=True, initial=0))


def test_reads_in_a_body_are_checked_in_front_of_it():
    model = dyntensor.compile(
        write(
            "%table: !m, %ids: tensor<?xi64>, %k: index",
            """%n = tensor.dim %ids, %c0 : tensor<?xi64>
            %e = tensor.empty(%n, %k) : !m
            %r = linalg.generic {indexing_maps = [#row, #each],
                iterator_types = ["parallel", "parallel"]} ins(%ids : tensor<?xi64>) outs(%e : !m) {
            ^bb0(%id: i64, %out: f32):
              %i = arith.index_cast %id : i64 to index
              %is_natural = arith.cmpi sge, %i, %c0 : index
              cf.assert %is_natural, "a negative id"
              %again = tensor.extract %ids[%i] : tensor<?xi64>
              %row = arith.index_cast %again : i64 to index
              %j = linalg.index 1 : index
              %x = tensor.extract %table[%row, %j] : !m
              linalg.yield %x : f32
            } -> !m""",
            "!m",
        )
    )
    table, ids = random(3, 40), np.int64([2, 0, 1, 2])
    assert_same(run(model, table, ids, 33), table[ids[ids], :33])
    assert run(model, table, np.int64([7]), 0).shape == (1, 0)
    assert run(model, table, ids[:0], 99).shape == (0, 99)
    for bad, k, message in [
        ([-1], 1, "a negative id"),
        ([1 << 40], 1, "index 1099511627776 is out of range for an axis of size 1"),
        ([3, 0, 0, 3], 1, "index 3 is out of range for an axis of size 3"),
        ([0], 41, "index 40 is out of range for an axis of size 40"),
    ]:
        with pytest.raises(dyntensor.RunError, match=message):
            run(model, table, np.int64(bad), k)


@pytest.mark.parametrize(
    ("axes", "pieces"), [([1], "?x?x?"), ([1], "?x?x1x?"), ([0, 2], "?x?"), ([0], "?x1x?x?")]
)
def test_gather_and_scatter(axes, pieces):
    at, pieces = f"tensor<?x{len(axes)}xi32>", f"tensor<{pieces}xf32>"
    model = dyntensor.compile(
        write(
            f"%x: !t, %y: !t, %from: {at}, %to: {at}",
            f"""%g = tensor.gather %x[%from] gather_dims({axes}) : (!t, {at}) -> {pieces}
            %r = tensor.scatter %g into %y[%to] scatter_dims({axes}) unique
                : ({pieces}, !t, {at}) -> !t""",
            "!t",
        )
    )
    x, y = random(3, 3, 3), random(3, 3, 3, seed=1)
    source, target = (
        np.int32(rows)[:, : len(axes)] for rows in ([[2, 1], [0, 0]], [[1, 2], [2, 0]])
    )
    want = y.copy()
    front = range(len(axes))
    np.moveaxis(want, axes, front)[tuple(target.T)] = np.moveaxis(x, axes, front)[tuple(source.T)]
    assert_same(run(model, x, y, source, target), want)
    assert_same(run(model, x, y, source[:0], target[:0]), y)
    for indices in [(source - 1, target), (source, target + 1)]:
        with pytest.raises(dyntensor.RunError, match="out of range"):
            run(model, x, y, *indices)


def test_slices_inserted_into_a_new_tensor():
    model = dyntensor.compile(
        write(
            "%x: !m, %v: !v, %k: index",
            """%n = tensor.dim %v, %c0 : !v
            %a = dyn.neg %x : !m -> !m
            %b = tensor.insert_slice %v into %a[%k, 1] [1, %n] [1, 1] : !v into !m
            %r = tensor.insert_slice %v into %b[0, %k] [%n, 1] [1, 1] : !v into !m""",
            "!m",
        )
    )
    for n, k in [(19, 2), (1, 0), (0, 3)]:
        x, v = random(21, 20), random(n)
        want = -x
        want[k, 1 : 1 + n] = want[:n, k] = v
        assert_same(run(model, x, v, k), want)
    with pytest.raises(dyntensor.RunError, match="does not fit"):
        run(model, x, random(20), 0)


def test_tosa():
    w, bias = random(4, 3, 3, 2), random(4)
    model = dyntensor.compile(f"""
    func.func @main(%x: tensor<?x6x6x2xf32>) -> tensor<?x36xf32> {{
      %w = "tosa.const"() <{{values = {literal(w)} : tensor<4x3x3x2xf32>}}>
          : () -> tensor<4x3x3x2xf32>
      %b = "tosa.const"() <{{values = {literal(bias)} : tensor<4xf32>}}> : () -> tensor<4xf32>
      %z = "tosa.const"() <{{values = dense<0.0> : tensor<1xf32>}}> : () -> tensor<1xf32>
      %c = tosa.conv2d %x, %w, %b, %z, %z {{acc_type = f32, pad = array<i64: 1, 1, 1, 1>,
          stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>}}
          : (tensor<?x6x6x2xf32>, tensor<4x3x3x2xf32>, tensor<4xf32>, tensor<1xf32>, tensor<1xf32>)
          -> tensor<?x6x6x4xf32>
      %t = tosa.tanh %c : (tensor<?x6x6x4xf32>) -> tensor<?x6x6x4xf32>
      %s = tosa.add %t, %c : (tensor<?x6x6x4xf32>, tensor<?x6x6x4xf32>) -> tensor<?x6x6x4xf32>
      %p = tosa.max_pool2d %s {{kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>,
          stride = array<i64: 2, 2>}} : (tensor<?x6x6x4xf32>) -> tensor<?x3x3x4xf32>
      %shape = tosa.const_shape {{values = dense<[-1, 36]> : tensor<2xindex>}}
          : () -> !tosa.shape<2>
      %r = tosa.reshape %p, %shape : (tensor<?x3x3x4xf32>, !tosa.shape<2>) -> tensor<?x36xf32>
      return %r : tensor<?x36xf32>
    }}""")
    for batch in [3, 1, 0]:
        x = random(batch, 6, 6, 2)
        first = convolve(np.moveaxis(x, 3, 1)[:, None], np.moveaxis(w, 3, 1)[None], 1, 1)
        sums = np.moveaxis(first[:, 0], 1, 3) + bias
        want = (np.tanh(sums) + sums).reshape(batch, 3, 2, 3, 2, 4).max((2, 4))
        assert_same(run(model, x), want.reshape(batch, 36))


def test_a_global_is_an_obstacle_only_if_it_is_used():
    seed = "ml_program.global private mutable @seed(dense<7> : tensor<i64>) : tensor<i64>\n"
    main = "func.func @main(%x: tensor<i64>) -> tensor<i64> {{ {} : tensor<i64> }}"
    assert run(dyntensor.compile(seed + main.format("return %x")), np.array(3)) == 3
    with pytest.raises(dyntensor.CompileError, match=r"ml_program\.global"):
        dyntensor.compile(
            seed + main.format("%r = ml_program.global_load @seed : tensor<i64>\nreturn %r")
        )


def test_a_python_function_stands_for_a_function_argument():
    text = write(
        '%make: (index) -> !v {dyn.name = "init"}, %x: !v',
        """%n = tensor.dim %x, %c0 : !v
        %w = func.call_indirect %make(%n) : (index) -> !v
        %r = dyn.mul %x, %w : !v, !v -> !v""",
        "!v",
    )
    model = dyntensor.compile(text, functions={"init": np.arange})
    assert_same(model.run({"arg1": np.float32([3, 4, 5])})["result0"], np.float32([0, 4, 10]))
    with pytest.raises(dyntensor.CompileError, match="cannot pass 'init'"):
        dyntensor.compile(text, functions={"other": np.arange})


def test_an_error_in_text_names_its_line():
    with pytest.raises(dyntensor.CompileError, match=r"<model>:2:\d+: .*undeclared"):
        dyntensor.compile("func.func @main() -> f32 {\n  return %x : f32\n}")


@pytest.mark.parametrize("channels", [2, 16])
def test_a_convolution_may_have_no_window(channels):
    w = random(channels, channels, 3, 3)
    kind, images = f"tensor<{channels}x{channels}x3x3xf32>", f"tensor<1x{channels}x?x?xf32>"
    text = write(
        f"%x: {images}",
        f"""%w = arith.constant {literal(w)} : {kind}
        %height = tensor.dim %x, %c2 : {images}
        %width = tensor.dim %x, %c3 : {images}
        %rows = arith.subi %height, %c2 : index
        %columns = arith.subi %width, %c2 : index
        %empty = tensor.empty(%rows, %columns) : {images}
        %init = linalg.fill ins(%zero : f32) outs(%empty : {images}) -> {images}
        %r = linalg.conv_2d_nchw_fchw ins(%x, %w : {images}, {kind})
            outs(%init : {images}) -> {images}""",
        images,
    )
    model = dyntensor.compile(text)
    assert run(model, random(1, channels, 2, 9)).shape == (1, channels, 0, 7)
    assert run(model, random(1, channels, 9, 2)).shape == (1, channels, 7, 0)
    x = random(1, channels, 3, 9)
    want = np.einsum("ncyxij,fcij->nfyx", sliding_window_view(x, (3, 3), (2, 3)), w)
    assert_same(run(model, x), want, atol=1e-4)
