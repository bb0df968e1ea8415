"""Each maker adds a few random nodes that compute a value from `x`.

Ops that jump, such as comparisons and Floor, take only exact operands: otherwise a difference in
rounding between two correct engines could change their results by any amount.
"""

import numpy as np
from graph import Graph, require

CHANNELS = (1, 2, 3, 4, 5, 8, 13, 16, 17, 24, 33)
DTYPES = {
    1: np.float32,
    2: np.uint8,
    6: np.int32,
    7: np.int64,
    9: np.bool_,
    10: np.float16,
    11: np.float64,
}
END = np.iinfo(np.int64).max
MAKERS = []


def maker(weight):
    def register(function):
        MAKERS.extend([function] * weight)
        return function

    return register


def is_real(x):
    return x.dtype in (np.float32, np.float64)


def partner(g, x):
    """Returns an operand that may broadcast with `x`, perhaps only at run time."""
    if g.chance(0.4):
        return g.pick(*[value for value in [x, *g.pool] if value.dtype == x.dtype])
    columns = [
        g.pick(sizes, sizes, [1] * g.num_sets, [g.pick(size, 1) for size in sizes])
        for sizes in map(x.sizes, range(g.between(0, x.rank) * g.chance(0.5), x.rank))
    ]
    shapes = [tuple(column[index] for column in columns) for index in range(g.num_sets)]
    if len(set(shapes)) == 1 and g.chance(0.7):
        return g.constant(g.data(shapes[0], x.dtype))
    return g.input([g.data(shape, x.dtype) for shape in shapes])


def size_of(g, x, axis):
    return g.apply("Gather", g.apply("Shape", x), g.constant(axis))


def indices_into(g, x, axis, shapes):
    require(all(x.sizes(axis)))
    pairs = zip(x.sizes(axis), shapes, strict=True)
    return g.input([np.asarray(g.random.integers(-size, size, shape)) for size, shape in pairs])


def window(g, x, max_kernel):
    """Returns the attributes of a sliding window."""
    require(x.rank in (3, 4, 5) and is_real(x))
    axes = range(x.rank - 2)
    side = g.pick(1, 3, 3, 0)
    kernel = [side or g.between(1, max_kernel) for _ in axes]
    pads = [g.between(0, size - 1) for size in kernel * 2]
    return {
        "kernel_shape": kernel,
        "strides": g.pick(*[[1] * len(axes)] * 2, [2] * len(axes), [g.between(1, 3) for _ in axes]),
        "pads": g.pick(
            pads, [size // 2 for size in kernel * 2], [size // 2 for size in kernel * 2]
        ),
    }


@maker(8)
def activation(g, x):
    if g.chance(0.4):
        return g.apply(g.pick("Relu", "Relu", "Abs", "Neg"), x)
    if g.chance(0.15):
        return g.apply("Clip", x, g.constant(0, x.dtype), g.constant(g.between(1, 6), x.dtype))
    require(is_real(x))
    if g.chance(0.15):
        positive = g.apply("Add", g.apply("Abs", x), g.constant(1, x.dtype))
        return g.apply(g.pick("Sqrt", "Log", "Reciprocal"), positive, exact=False)
    names = "Sigmoid Tanh Erf Softplus HardSigmoid HardSwish LeakyRelu Elu Gelu Exp Sin Cos"
    return g.apply(g.pick(*names.split()), x, exact=False)


@maker(10)
def arithmetic(g, x):
    names = (
        ("And", "Or", "Xor")
        if x.dtype == bool
        else ("Add", "Add", "Sub", "Mul", "Mul", "Max", "Min")
    )
    operands = [x, partner(g, x)]
    return g.apply(g.pick(*names), *operands[:: g.pick(1, -1)])


@maker(2)
def division(g, x):
    if is_real(x):
        divisor = g.apply("Add", g.apply("Abs", partner(g, x)), g.constant(1, x.dtype))
        return g.apply("Div", x, divisor, exact=False)
    require(x.dtype.kind == "i")
    return g.apply(g.pick("Div", "Mod"), x, g.constant(g.pick(-3, 2, 5), x.dtype))


@maker(1)
def rounding(g, x):
    require(x.exact)
    return g.apply(g.pick("Floor", "Ceil", "Round", "Sign"), x)


def condition(g, x):
    if x.dtype == bool:
        return x
    if not x.exact:
        x = g.input([g.data(shape, np.float32) for shape in x.shapes])
    other = partner(g, x)
    require(other.exact)
    return g.apply(g.pick("Less", "GreaterOrEqual", "Equal"), x, other)


@maker(3)
def where(g, x):
    mask = condition(g, x)
    return mask if g.chance(0.2) else g.apply("Where", mask, x, partner(g, x))


@maker(4)
def cast(g, x):
    to = g.pick(1, 1, *DTYPES)
    require(x.exact or to in (1, 11))
    # An integer of another type is undefined out of range.
    if x.dtype.kind == "f" and to == 2:
        require(all(((a >= 0) & (a < 256)).all() for a in x.arrays))
    return g.apply("Cast", x, to=to)


@maker(12)
def convolution(g, x):
    options = window(g, x, 5)
    channels = x.fixed_size(1)
    groups = g.pick(1, 1, 1, channels, g.pick(2, 4))
    require(groups and channels % groups == 0)
    filters = g.pick(*CHANNELS) if groups == 1 else groups * g.pick(1, 1, 2, 3)
    kernel = options["kernel_shape"]
    fan_in = channels // groups * np.prod(kernel)
    op, shape = "Conv", (filters, channels // groups, *kernel)
    if g.chance(0.15):
        op, shape = "ConvTranspose", (channels, filters // groups, *kernel)
    if g.chance(0.15):
        options["dilations"] = [g.between(1, 2) for _ in kernel]
    elif op == "Conv" and g.chance(0.15):
        del options["pads"]
        options["auto_pad"] = g.pick("SAME_UPPER", "SAME_LOWER", "VALID")
    weights = g.weights(shape, x.dtype, fan_in)
    if g.chance(0.1):
        weights = g.input(weights.arrays)
    bias = [g.weights(filters, x.dtype)] * g.chance(0.6)
    return g.apply(op, x, weights, *bias, exact=False, group=groups, **options)


@maker(4)
def pool(g, x):
    options = window(g, x, 4)
    require(all(all(shape[1:]) for shape in x.shapes))
    if g.chance(0.25):
        return g.apply(g.pick("GlobalAveragePool", "GlobalMaxPool"), x, exact=False)
    # ONNX Runtime makes up results for a window that is larger than the padded input.
    for axis, size in enumerate(options["kernel_shape"]):
        require(min(x.sizes(2 + axis)) + sum(options["pads"][axis :: x.rank - 2]) >= size)
    options["ceil_mode"] = g.chance(0.25)
    if g.chance(0.5):
        return g.apply("MaxPool", x, **options)
    return g.apply("AveragePool", x, exact=False, count_include_pad=g.chance(0.5), **options)


@maker(4)
def normalization(g, x):
    require(is_real(x))
    op = g.pick("Batch", "Batch", "Layer", "Instance") + "Normalization"
    size = x.fixed_size(-1 if op.startswith("Layer") else 1)
    operands = [g.weights(size, x.dtype), g.weights(size, x.dtype)]
    if op.startswith("Batch"):
        operands += [g.weights(size, x.dtype), g.constant(1 + abs(g.data(size, x.dtype)))]
    # The usual epsilon would blow up the rounding errors in a flat input.
    return g.apply(op, x, *operands, exact=False, epsilon=0.25)


@maker(7)
def product(g, x):
    require(x.rank > 0 and x.dtype != np.float16)
    if g.chance(0.6):
        depth, width = x.fixed_size(-1), g.pick(*CHANNELS, 64, 70)
        if x.rank == 2 and g.chance(0.4):
            operands = [g.weights((width, depth), x.dtype, depth), g.weights(width, x.dtype)]
            return g.apply("Gemm", x, *operands, exact=False, transB=1, alpha=0.5)
        return g.apply("MatMul", x, g.weights((depth, width), x.dtype, depth), exact=False)
    other = partner(g, x)
    if other.rank > 1:
        swapped = [*range(other.rank - 2), other.rank - 1, other.rank - 2]
        other = g.apply("Transpose", other, perm=swapped)
    return g.apply("MatMul", x, other, exact=False)


def adjust_scores(g, scores):
    """Returns scores that are scaled, biased, masked or capped."""
    number = g.constant(np.asarray(g.pick(0.125, 0.5, 2), scores.dtype))
    step = g.pick("Mul", "Div", "Add", "Add", "Where", "Where", "Tanh")
    if step == "Tanh":
        return g.apply("Tanh", scores, exact=False)
    if step == "Add":
        return g.apply("Add", scores, partner(g, scores))
    if step != "Where":
        return g.apply(step, scores, number)
    other = partner(g, scores)
    require(other.exact)
    penalty = g.constant(np.asarray(g.pick(0, -4, -200), scores.dtype))
    return g.apply(
        "Where", g.apply("Less", other, number), *g.pick([scores, penalty], [penalty, scores])
    )


@maker(4)
def attention(g, x):
    require(x.rank > 1 and x.dtype == np.float32)
    depth, lengths = x.fixed_size(-1), [g.pick(1, 2), g.between(3, 20), g.between(60, 150)]
    stack = [[g.pick(size, size, 1) for size in shape[:-2]] for shape in x.shapes]
    shapes = [(*sizes, length, depth) for sizes, length in zip(stack, lengths, strict=True)]
    keys = x if g.chance(0.3) else g.input([g.data(shape, x.dtype) for shape in shapes], 0.9)
    swapped = [*range(x.rank - 2), x.rank - 1, x.rank - 2]
    scores = g.apply("MatMul", x, g.apply("Transpose", keys, perm=swapped), exact=False)
    for _ in range(g.between(0, 3)):
        scores = adjust_scores(g, scores)
    weights = g.apply("Softmax", scores, exact=False)
    return g.apply("MatMul", weights, g.apply("Abs", keys), exact=False)


@maker(5)
def reduction(g, x):
    axes = sorted({g.axis(x) % x.rank for _ in range(g.between(1, 3))})
    op = g.pick("Sum", "Sum", "Max", "Min", "Mean", "L1", "SumSquare", "LogSumExp")
    require(is_real(x) or op in ("Sum", "Max", "Min"))
    require(op == "Sum" or all(all(x.sizes(axis)) for axis in axes))
    exact = op in ("Sum", "Max", "Min")
    return g.apply(f"Reduce{op}", x, g.constant(axes), exact=exact, keepdims=g.chance(0.6))


@maker(3)
def softmax(g, x):
    return g.apply(g.pick("Softmax", "LogSoftmax"), x, exact=False, axis=g.pick(-1, g.axis(x)))


@maker(1)
def scan(g, x):
    options = {"exclusive": g.chance(0.3), "reverse": g.chance(0.3)}
    return g.apply("CumSum", x, g.constant(g.axis(x)), **options)


@maker(2)
def ranking(g, x):
    axis = g.axis(x)
    require(x.exact and all(a.size for a in x.arrays))
    if g.chance(0.4):
        options = {"keepdims": g.chance(0.5), "select_last_index": g.chance(0.3)}
        return g.apply(g.pick("ArgMax", "ArgMin"), x, axis=axis, **options)
    k = g.apply("Min", size_of(g, x, [axis]), g.numbers(lambda: [g.between(1, 9)]))
    return g.pick(*g.apply("TopK", x, k, outputs=2, axis=axis, largest=g.chance(0.7)))


@maker(2)
def selection(g, x):
    require(x.rank > 0)
    mask = condition(g, x)
    require(mask.shapes == x.shapes)
    found = g.apply("Transpose", g.apply("NonZero", mask))
    picked = g.apply("GatherND", x, found)
    return g.pick(found, picked, g.apply("ScatterND", x, found, g.apply("Neg", picked)))


@maker(3)
def gather(g, x):
    axis = g.axis(x)
    if g.chance(0.3):
        indices = indices_into(g, x, axis, x.shapes)
        if g.chance(0.5):
            return g.apply("GatherElements", x, indices, axis=axis)
        return g.apply("ScatterElements", x, indices, x, axis=axis, reduction=g.pick("add", "max"))
    if g.chance(0.5):
        least = min(x.sizes(axis))
        require(least > 0)
        indices = g.constant(g.random.integers(-least, least, g.pick((), 1, 3, (2, 2))))
    else:
        indices = indices_into(g, x, axis, [g.between(0, 20) for _ in range(g.num_sets)])
    return g.apply("Gather", x, indices, axis=axis)


@maker(5)
def cut(g, x):
    axes = list({g.axis(x) % x.rank for _ in range(g.between(1, 2))})
    if g.chance(0.2):
        return g.pick(*g.apply("Split", x, outputs=2, axis=axes[0], num_outputs=2))
    if g.chance(0.2):
        starts, ends, steps = [-1, -2], [-END, 0], [-1, -1, -2]
    else:
        starts, ends, steps = [0, 0, 0, 1, 2, -3], [END, END, -1, 2, 7], [1, 1, 1, 2, 3]

    def draw(choices):
        return g.numbers(lambda: [g.pick(*choices) for _ in axes])

    return g.apply("Slice", x, draw(starts), draw(ends), g.constant(axes), draw(steps))


@maker(4)
def concatenation(g, x):
    axis = g.axis(x)
    parts = [x, *(g.pick(x, partner(g, x), *g.pool[-3:]) for _ in range(g.between(1, 2)))]
    # ONNX Runtime does not check the sizes of empty parts.
    for shapes in zip(*(part.shapes for part in parts), strict=True):
        require(all(len(shape) == x.rank for shape in shapes))
        require(len({tuple(np.delete(shape, axis)) for shape in shapes}) == 1)
    return g.apply("Concat", *parts[:: g.pick(1, -1)], axis=axis)


@maker(3)
def pad(g, x):
    mode = g.pick("constant", "constant", "reflect", "edge", "wrap")
    axes = list({g.axis(x) % x.rank for _ in range(g.between(1, 2))})
    least = min(min(x.sizes(axis)) for axis in axes)
    require(mode == "constant" or least > 0)
    low, high = (-(least > 2), 3) if mode == "constant" else (0, min(least - 1, 3))
    pads = g.numbers(lambda: [g.between(low, high) for _ in axes * 2])
    value = g.constant(g.pick(0, 0, 1), x.dtype)
    return g.apply("Pad", x, pads, value, g.constant(axes), mode=mode)


@maker(3)
def resize(g, x):
    require(x.rank == 4 and is_real(x))
    mode = g.pick("nearest", "nearest", "linear", "cubic")
    options = {
        "mode": mode,
        "coordinate_transformation_mode": g.pick("asymmetric", "half_pixel", "align_corners"),
        "nearest_mode": g.pick("floor", "round_prefer_floor"),
    }
    scales = [1, 1, *g.pick((2, 2), (2, 2), (3, 1), (0.5, 2), (1.5, 0.5))]
    return g.apply(
        "Resize", x, None, g.constant(scales, np.float32), exact=mode == "nearest", **options
    )


@maker(4)
def transpose(g, x):
    require(x.rank > 1)
    return g.apply("Transpose", x, perm=g.random.permutation(x.rank).tolist())


@maker(5)
def reshape(g, x):
    if g.chance(0.3):
        units = [axis for axis in range(x.rank) if set(x.sizes(axis)) == {1}]
        if units and g.chance(0.7):
            return g.apply("Squeeze", x, g.constant([g.pick(*units)]))
        return g.apply("Unsqueeze", x, g.numbers(lambda: [g.between(0, x.rank)]))
    if g.chance(0.2):
        return g.apply("Flatten", x, axis=g.axis(x))
    axis = g.axis(x) % x.rank
    sizes = [size_of(g, x, [each]) for each in range(x.rank)]
    # With allowzero, ONNX forbids a -1 beside a 0, though ONNX Runtime takes it.
    allows_zero = g.chance(0.4)
    if axis + 1 < x.rank and g.chance(0.6):
        multiplies = allows_zero or g.chance(0.4)
        merged = g.apply("Mul", *sizes[axis : axis + 2]) if multiplies else g.constant([-1])
        sizes[axis : axis + 2] = [merged]
    else:
        factor = g.constant([g.pick(1, 2, 3, 4)])
        sizes[axis : axis + 1] = [factor, g.apply("Div", sizes[axis], factor)][:: g.pick(1, -1)]
    return g.apply("Reshape", x, g.apply("Concat", *sizes, axis=0), allowzero=allows_zero)


@maker(2)
def repeat(g, x):
    if g.chance(0.5):
        require(x.rank > 0)
        return g.apply("Tile", x, g.numbers(lambda: [g.pick(1, 1, 2) for _ in range(x.rank)]))
    return g.apply("Expand", x, g.apply("Shape", g.pick(*g.pool)))


@maker(2)
def positions(g, x):
    if g.chance(0.4):
        return g.apply("Trilu", x, g.numbers(lambda: g.between(-2, 2)), upper=g.chance(0.5))
    require(x.rank > 0)
    numbers = g.apply("Range", g.constant(0), size_of(g, x, -1), g.constant(1))
    return g.apply("Add", x, g.apply("CastLike", g.apply("Mod", numbers, g.constant(5)), x))


def chain(g, x):
    """Applies makers, and returns a value of the type and rank of `x`."""
    for _ in range(g.between(1, 3)):
        with g.attempt():
            result = g.pick(*MAKERS)(g, x)
            require((result.dtype, result.rank) == (x.dtype, x.rank))
            x = result
    return x


@maker(2)
def branch(g, x):
    flag = g.apply("Greater", size_of(g, x, g.axis(x)), g.numbers(lambda: g.between(0, 9)))
    (first, [one]), (second, [other]) = (g.subgraph([], lambda: [chain(g, x)]) for _ in range(2))
    return g.apply(
        "If", flag, exact=one.exact and other.exact, then_branch=first, else_branch=second
    )


@maker(2)
def loop(g, x):
    require(is_real(x))
    stacks = g.chance(0.3)
    trips = g.numbers(lambda: g.between(stacks, 3))
    step, going = (g.define([np.array(start)] * g.num_sets) for start in (0, True))
    carried = g.define(x.arrays, exact=False)

    def build():
        shifted = (
            g.apply("Add", carried, g.apply("CastLike", step, x)) if g.chance(0.3) else carried
        )
        result = chain(g, shifted)
        require(result.shapes == x.shapes)
        if g.chance(0.3):
            result = g.apply("Concat", result, carried, axis=g.axis(x))
        return [going, result, *[result] * stacks]

    body, _ = g.subgraph([step, going, carried], build)
    results = g.apply(
        "Loop", trips, g.constant(np.array(True)), x, exact=False, outputs=1 + stacks, body=body
    )
    return results[1] if stacks else results


NETWORK_MAKERS = [
    *[convolution] * 8,
    *[activation, arithmetic] * 2,
    *[pool, normalization, resize, concatenation, pad],
]


def generate(seed, float_makers=None):
    """Returns a graph with three sets of inputs: tiny, odd, and large enough for threads.

    With `float_makers`, only those are used, and the input is in float32.
    """
    g = Graph(seed, num_sets=3)
    channels = [g.pick(*CHANNELS)] * 3
    batch = [g.pick(0, 1, 1), g.between(1, 3), g.between(1, 2)]
    height, width = ([g.pick(1, 1, 2, 3), g.between(3, 11), g.between(24, 60)] for _ in range(2))
    length = [g.pick(0, 1), g.between(2, 40), g.between(200, 900)]
    image = (batch, channels, height, width)
    columns = g.pick(
        *[image] * 2,
        (batch, channels, length),
        (batch, height, channels),
        (length, channels),
        (height, width),
        (length,),
    )
    # Convolutions get the most rewrites, but seldom fit after other random ops.
    makers = MAKERS
    if g.chance(0.4):
        columns, makers = image, [*NETWORK_MAKERS * 4, *MAKERS[::6]]
    if g.chance(0.2):
        columns = [[sizes[1]] * 3 if g.chance(0.6) else sizes for sizes in columns]
    dtype = np.float32 if g.chance(0.85) else g.pick(*DTYPES.values())
    if float_makers:
        makers, dtype = float_makers, np.float32
    g.pool.append(g.input([g.data(shape, dtype) for shape in zip(*columns, strict=True)], 0.9))

    length = g.between(3, 12)
    while len(g.pool) <= length:
        with g.attempt():
            x = g.pool[-1] if g.chance(0.8) else g.pick(*g.pool)
            result = g.pick(*makers)(g, x)
            require(all(result is not value for value in g.pool) and result.arrays[-1].size > 0)
            g.pool.append(result)
    return g
