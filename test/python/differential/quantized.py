"""Makers of quantised nodes, in the forms that quantisers write.

Scales are powers of two, so nothing rounds on the way into a quantisation. All correct engines then
give the same integers, at ties too. Weights have 7 bits, as ONNX Runtime's products of larger ones
saturate on AVX2.
"""

from typing import NamedTuple

import makers
import numpy as np
from graph import GRID, Value, require
from onnx import TensorProto, helper

MICROSOFT = "com.microsoft"


class Quantized(NamedTuple):
    """The operands of a dequantisation."""

    codes: Value
    scale: Value
    zero: Value


def choose_grid(g, x, dtype=None):
    """Returns a scale and a zero point that hold most of `x`."""
    dtype = np.dtype(dtype or g.pick(np.uint8, np.uint8, np.int8))
    largest = max(abs(array).max(initial=1) for array in x.arrays)
    scale = max(2 ** np.round(np.log2(largest / g.pick(60, 128, 200))), 1 / GRID)
    zero = np.iinfo(dtype).min + g.pick(0, 128, 128, g.between(0, 255))
    return g.constant(scale, np.float32), g.constant(zero, dtype)


def quantize(g, x, dtype=None):
    grid = choose_grid(g, x, dtype)
    return Quantized(g.apply("QuantizeLinear", x, *grid), *grid)


def quantize_exact(g, x, dtype=None):
    require(x.dtype == np.float32 and x.exact)
    return quantize(g, x, dtype)


def dequantize(g, quantized, **attributes):
    return g.apply("DequantizeLinear", *quantized, **attributes)


def make_weights(g, shape, features, dtype=None):
    """There may be a scale, and a zero point, for each of the `features`."""
    dtype = dtype or g.pick(np.int8, np.int8, np.uint8)
    middle = 128 if dtype == np.uint8 else 0
    codes = (middle + g.random.integers(-60, 61, shape)).astype(dtype)
    each = g.pick((), (features,))
    scales = np.ldexp(np.float32(1), g.random.integers(-10, -7, each))
    zeros = middle + g.random.integers(-3, 4, g.pick((), each)) * g.chance(0.3)
    zeros = np.broadcast_to(zeros, each).astype(dtype)
    codes = g.constant(codes) if g.chance(0.9) else g.input([codes] * g.num_sets)
    return Quantized(codes, g.constant(scales), g.constant(zeros))


def make_bias(g, x, weights, features):
    scale = g.constant(x.scale.arrays[0] * weights.scale.arrays[0])
    codes = g.constant(g.random.integers(-3000, 3000, features, np.int32))
    return Quantized(codes, scale, None)


def rescale(g, sums, x, weights, trailing_axes=0):
    """Ends a product of integers, as dynamic quantisation does."""
    scales = g.constant(weights.scale.arrays[0].reshape(-1, *[1] * trailing_axes))
    floats = g.apply("Cast", sums, to=1, limit=2**24)
    return g.apply("Mul", floats, g.apply("Mul", x.scale, scales))


def requantize(g, y):
    return dequantize(g, quantize(g, g.apply("Relu", y) if g.chance(0.3) else y))


def fuse(g, op, x, weights, trial, *bias, **attributes):
    """`trial` is the result in floats, which no output uses."""
    grid = choose_grid(g, trial, x.codes.dtype)
    codes = g.apply(op, *x, *weights, *grid, *bias, **attributes)
    return dequantize(g, Quantized(codes, *grid))


def convolution(g, real):
    options = makers.window(g, real, 4)
    channels = real.fixed_size(1)
    groups = options["group"] = g.pick(1, 1, 1, channels, g.pick(2, 4))
    require(groups and channels % groups == 0)
    if g.chance(0.15):
        options["dilations"] = [g.between(1, 2) for _ in options["strides"]]
    filters = g.pick(*makers.CHANNELS, 32, 64) if groups == 1 else groups * g.pick(1, 1, 2)
    x = quantize_exact(g, real)
    weights = make_weights(g, (filters, channels // groups, *options["kernel_shape"]), filters)
    bias = [make_bias(g, x, weights, filters) for _ in range(g.chance(0.7))]
    if g.chance(0.2):
        # ONNX Runtime's sums of this pair differ from those of the standard's reference.
        require((x.codes.dtype, weights.codes.dtype) != (np.int8, np.uint8))
        zero = g.constant(weights.zero.arrays[0].flat[0])
        sums = g.apply("ConvInteger", x.codes, weights.codes, x.zero, zero, **options)
        return requantize(g, rescale(g, sums, x, weights, real.rank - 2))
    y = g.apply("Conv", *(dequantize(g, each, axis=0) for each in (x, weights, *bias)), **options)
    if g.chance(0.3):
        return fuse(g, "QLinearConv", x, weights, y, *(each.codes for each in bias), **options)
    return requantize(g, y)


def choose_width(g):
    return g.pick(*makers.CHANNELS, 32, 64, 70, 128)


def product(g, real):
    depth, width, x = real.fixed_size(-1), choose_width(g), quantize_exact(g, real)
    if real.rank == 2 and g.chance(0.3):
        weights = make_weights(g, (width, depth), width)
        operands = x, weights, make_bias(g, x, weights, width)
        floats = (dequantize(g, each, axis=0) for each in operands)
        return requantize(g, g.apply("Gemm", *floats, transB=1))
    weights = make_weights(g, (depth, width), width)
    if g.chance(0.3):
        sums = g.apply("MatMulInteger", x.codes, weights.codes, x.zero, weights.zero)
        return requantize(g, rescale(g, sums, x, weights))
    y = g.apply("MatMul", dequantize(g, x), dequantize(g, weights, axis=1))
    return fuse(g, "QLinearMatMul", x, weights, y) if g.chance(0.4) else requantize(g, y)


def product_of_activations(g, real):
    require(real.rank > 1)
    swapped = [*range(real.rank - 2), real.rank - 1, real.rank - 2]
    left, right = (dequantize(g, quantize_exact(g, real)) for _ in range(2))
    # Float32 holds no longer sum of products of bytes for certain.
    require(max(real.sizes(-1)) <= 256)
    return requantize(g, g.apply("MatMul", left, g.apply("Transpose", right, perm=swapped)))


def dynamic_product(g, real):
    require(real.dtype == np.float32 and real.exact and all(a.size for a in real.arrays))
    x = Quantized(*g.apply("DynamicQuantizeLinear", real, outputs=3))
    width = choose_width(g)
    weights = make_weights(g, (real.fixed_size(-1), width), width)
    sums = g.apply("MatMulInteger", x.codes, weights.codes, x.zero, weights.zero)
    return rescale(g, sums, x, weights)


def product_with_blocks(g, x):
    """Only the weights are quantised, with a scale for each block of the summed axis."""
    require(x.dtype == np.float32)
    depth, width = x.fixed_size(-1), choose_width(g)
    bits, block = g.pick(2, 4, 4, 8), g.pick(16, 32, 64)
    blocks = -(-depth // block)
    scales = np.ldexp(np.float32(1), g.random.integers(-2, 1, (width, blocks)) - bits)
    if g.chance(0.4):
        name = g.pick("INT", "UINT") + str(max(bits, 4))
        dtype = helper.tensor_dtype_to_np_dtype(getattr(TensorProto, name))
        shapes = [(depth, width), *[(blocks, width)] * g.chance(0.5)]
        codes, *zeros = (g.constant(g.random.integers(0, 2**bits, s).astype(dtype)) for s in shapes)
        operands = codes, g.constant(scales.T), *zeros
        return g.apply("MatMul", x, dequantize(g, operands, axis=0, block_size=block), exact=False)
    shapes = [
        (width, blocks, block * bits // 8),
        *[(width, -(-blocks * bits // 8))] * g.chance(0.5),
    ]
    codes, *zeros = (g.constant(g.random.integers(0, 256, s, np.uint8)) for s in shapes)
    options = {"K": depth, "N": width, "bits": bits, "block_size": block, "domain": MICROSOFT}
    return g.apply("MatMulNBits", x, codes, g.constant(scales), *zeros, exact=False, **options)


def arithmetic(g, real):
    x = quantize_exact(g, real)
    other = quantize_exact(g, makers.partner(g, real), x.codes.dtype)
    if g.chance(0.7):
        return requantize(g, g.apply(g.pick("Add", "Mul"), dequantize(g, x), dequantize(g, other)))
    # On the finer of the two grids a sum has no ties, which ONNX Runtime rounds in its own way.
    grid = min(x, other, key=lambda each: each.scale.arrays[0])[1:]
    codes = g.apply("QLinearAdd", *x, *other, *grid, domain=MICROSOFT)
    return dequantize(g, Quantized(codes, *grid))


def movement(g, real):
    """Moves the codes themselves, or their values between two equal quantisations."""
    x = quantize_exact(g, real)
    move = g.pick(makers.transpose, makers.reshape, makers.cut, makers.gather, makers.pad)
    if g.chance(0.5):
        return dequantize(g, x._replace(codes=move(g, x.codes)))
    moved = g.pick(move, makers.pool, makers.resize, makers.concatenation)(g, dequantize(g, x))
    require(moved.exact)
    return dequantize(g, x._replace(codes=g.apply("QuantizeLinear", moved, x.scale, x.zero)))


# Those that nearly always fit have small weights.
MAKERS = [
    *[convolution] * 24,
    *[product] * 16,
    *[arithmetic, movement, dynamic_product] * 5,
    *[product_with_blocks, product_of_activations] * 3,
    *[makers.activation, makers.transpose, makers.branch],
]
