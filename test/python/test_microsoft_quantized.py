"""ONNX Runtime's quantised ops give what they give there."""

import dyntensor
import numpy as np
import pytest
from fanout import assert_refused, fan_out_microsoft, integers
from support import assert_matches_onnxruntime, assert_same, parse_onnx, random


def codes(*shape, dtype=np.uint8):
    return integers(0, 256, *shape, dtype=np.uint8).view(dtype)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_qlinear_family(dtype):
    a, b, out = "x, s, z", "w, t, z2", "u, z"
    nodes = [
        f"ms.QLinearAdd({a}, {b}, {out})",
        f"ms.QLinearMul({a}, {b}, {out})",
        f"ms.QLinearSigmoid({a}, fine, z)",
        'ms.QLinearSigmoid(x, s, "", fine, z)',
        f"ms.QLinearLeakyRelu<alpha = 0.3>({a}, {out})",
        f"ms.QLinearSoftmax<opset = 13, axis = 1>({a}, fine, least)",
        f"ms.QLinearSoftmax<opset = 11, axis = 2>({a}, fine, least)",
        f"ms.QLinearGlobalAveragePool({a}, {out})",
        f"ms.QLinearGlobalAveragePool<channels_last = 1>({a}, {out})",
        f"ms.QLinearAveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>({a}, {out})",
        f"ms.QLinearAveragePool<kernel_shape = [3, 1], channels_last = 1>({a}, {out})",
        f"ms.QLinearConcat<axis = 1>({out}, {a}, x, t, z2)",
        f"ms.QLinearWhere(picks, {a}, {b}, {out})",
        f"ms.QLinearConv<channels_last = 1>({a}, filter, fine, nought, {out})",
        "ms.NhwcMaxPool<kernel_shape = [2, 1]>(x)",
        f"floats = ms.DequantizeLinear({a})",
        f"ms.QuantizeLinear(floats, {out})",
    ]
    least = np.iinfo(dtype).min
    weights = {
        "s": np.float32(0.0213),
        "t": np.float32(0.0171),
        "u": np.float32(0.0437),
        "fine": np.float32(1 / 256),
        "z": dtype(least + 120),
        "z2": dtype(least + 131),
        "least": dtype(least),
        "nought": np.int8(0),
        "w": codes(5, dtype=dtype),
        "picks": np.array([True, False, False, True, True]),
        "filter": integers(-60, 60, 2, 5, 1, 1, dtype=np.int8),
    }
    model = fan_out_microsoft(f"{dtype.__name__}[?, 3, ?, 5] x", nodes, **weights)
    assert_matches_onnxruntime(model, [{"x": codes(n, 3, n, 5, dtype=dtype)} for n in (1, 3)])


def test_quantised_embeddings():
    node = """y, lengths = ms.QEmbedLayerNormalization(ids, mask, words, places, kinds, g, b, mask,
        s, t, s, t, s, z, z2, z2, z, z2)"""
    tables = {"words": codes(6, 8), "places": codes(7, 8), "kinds": codes(2, 8)}
    weights = {"g": codes(8), "b": codes(9)[1:], "s": np.float32(0.01), "t": np.float32(0.02)}
    zeros = {"z": np.uint8(120), "z2": np.uint8(131)}
    model = fan_out_microsoft(
        "int32[?, ?] ids, int32[?, ?] mask", [node], **tables | weights | zeros
    )
    inputs = {
        name: integers(0, count, 3, 7, dtype=np.int32) for name, count in [("ids", 6), ("mask", 2)]
    }
    assert_matches_onnxruntime(model, [inputs])


def test_integer_products():
    nodes = [
        "ms.QGemm(q, s, z, w, ss, zs, c, out, z)",
        "ms.QGemm<alpha = 0.5, transB = 1>(q, s, z, wt, ss, zs, c)",
        "ms.QGemm<transA = 1>(q, s, z, q, s, z)",
        "ms.MatMulIntegerToFloat(q, w, s, ss, z, zs, b)",
        "ms.MatMulIntegerToFloat(q, w, s, s)",
        "ms.DynamicQuantizeMatMul(x, w, ss, zs, b)",
        "ms.DynamicQuantizeMatMul(x, w, s)",
    ]
    w = integers(-60, 60, 9, 4, dtype=np.int8)
    weights = {
        "w": w,
        "wt": w.T,
        "s": np.float32(0.0213),
        "ss": np.float32([0.011, 0.023, 0.031, 0.007]),
        "z": np.uint8(120),
        "zs": np.int8([0, 3, -2, 1]),
        "c": np.int32([-3000, 0, 5, 9000]),
        "b": random(4),
        "out": np.float32(0.13),
    }
    model = fan_out_microsoft("uint8[?, 9] q, float[?, ?, 9] x", nodes, **weights)
    assert_matches_onnxruntime(model, [{"q": codes(n, 9), "x": random(2, n, 9)} for n in (1, 5)])


@pytest.mark.parametrize("scales", [(2,), (2, 12)])
def test_a_quantised_lstm_is_the_lstm_of_its_weights(scales):
    w, r = (integers(-60, 60, 2, rows, 12, dtype=np.int8) for rows in (5, 3))
    s, z = 0.01 + abs(random(*scales)) / 100, np.zeros(scales, np.int8)
    settings = '<hidden_size = 3, direction = "bidirectional">'
    node = f'y, h, c = ms.DynamicQuantizeLSTM{settings}(x, w, r, b, "", "", "", "", s, z, s, z)'
    model = fan_out_microsoft("float[?, ?, 5] x", [node], w=w, r=r, b=random(2, 24), s=s, z=z)
    inputs = {"x": random(4, 2, 5)}
    # ONNX Runtime also rounds the activations to 8 bits.
    compiled = assert_matches_onnxruntime(model, [inputs], atol=0.03)
    wide_w, wide_r = ((each * s.reshape(2, 1, -1)).swapaxes(1, 2) for each in (w, r))
    plain = parse_onnx(
        f"g (float[?, ?, 5] x) => (y, h, c) {{ y, h, c = LSTM{settings}(x, w, r, b) }}",
        w=wide_w,
        r=wide_r,
        b=random(2, 24),
    )
    assert_same(
        list(compiled.run(inputs).values()), list(dyntensor.compile(plain).run(inputs).values())
    )


def block_product(sources, bits=4, depth=70, block=16):
    return f"ms.MatMulNBits<K = {depth}, N = 6, bits = {bits}, block_size = {block}>({sources})"


def block_weights(bits):
    """Five blocks of 16, of which the last is not full."""
    return {
        "w": codes(6, 5, 2 * bits),
        "s": random(6, 5) / 2**bits,
        "z": codes(6, (5 * bits + 7) // 8),
        "b": random(6),
        "zf": random(6, 5) + 8,
        "order": integers(0, 5, 70, dtype=np.int32),
    }


@pytest.mark.parametrize("bits", [2, 4, 8])
def test_products_with_block_weights(bits):
    sources = ["x, w, s", 'x, w, s, z, "", b']
    if bits == 4:
        sources += ["x, w, s, zf", "x, w, s, zf, order"]
    nodes = [block_product(each, bits) for each in sources]
    model = fan_out_microsoft("float[?, ?, 70] x", nodes, **block_weights(bits))
    assert_matches_onnxruntime(model, [{"x": random(2, n, 70)} for n in (0, 1, 7)], atol=1e-4)


def test_block_weights_that_do_not_fit_name_their_node():
    for node, message in [
        (block_product("x, w, b"), "scales must have 6 rows of 5"),
        (block_product("x, w, s, w"), "zero_points must have 6 rows of 3"),
        (block_product("x, w, s", block=32), "B must have 6 rows of 48"),
        (block_product("x, w, s", block=20), "block_size must be a power of two"),
        (block_product("x, w, s", depth=71), "cannot multiply"),
        (block_product("x, w, s", bits=3), "the attribute 'bits' is 3"),
    ]:
        model = fan_out_microsoft("float[?, 70] x", [node], **block_weights(4))
        assert_refused(model, f"MatMulNBits 'y0': .*{message}")


@pytest.mark.parametrize("bits", [2, 4, 8])
def test_gathering_rows_of_bytes(bits):
    gather = f"ms.GatherBlockQuantized<bits = {bits}, block_size = 16>"
    nodes = [f"{gather}(w, ids, s)", f"{gather}(w, ids, s, z)"]
    weights = {"w": codes(7, 6 * bits), "s": random(7, 3), "z": codes(7, (3 * bits + 7) // 8)}
    model = fan_out_microsoft("int64[?, ?] ids", nodes, **weights)
    compiled = assert_matches_onnxruntime(model, [{"ids": integers(-7, 7, 2, n)} for n in (1, 5)])
    assert not compiled.run({"ids": [[7, -8]]})["y0"].any()


def test_a_gather_decodes_only_its_rows():
    node = "ms.GatherBlockQuantized<block_size = 32>(w, ids, s)"
    model = fan_out_microsoft("int64[?] ids", [node], w=codes(4096, 256), s=random(4096, 16))
    assert_matches_onnxruntime(model, [{"ids": np.int64([4095, 0])}], memory_limit=1 << 19)
