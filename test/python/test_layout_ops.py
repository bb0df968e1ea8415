"""Values of the ops that create, repeat, pad, cut and rearrange tensors."""

import itertools

import dyntensor
import ml_dtypes
import numpy as np
import pytest
from support import assert_matches_onnxruntime, assert_same, compile_mlir, parse_onnx, random

INT64_MAX = np.iinfo(np.int64).max
DTYPES = {
    "bool": np.bool_,
    "uint8": np.uint8,
    "int16": np.int16,
    "uint64": np.uint64,
    "float16": np.float16,
    "bfloat16": ml_dtypes.bfloat16,
    "double": np.float64,
}
PAD_MODES = ["constant", "reflect", "edge", "wrap"]


def ints(*values):
    return np.array(values, np.int64)


def compile_onnx(graph, opset=21, **weights):
    return dyntensor.compile(parse_onnx(graph, opset, **weights))


def assert_outputs(got, **want):
    for name, array in want.items():
        assert_same(got[name], array, rtol=0, atol=0)


def assert_refused(model, message, **inputs):
    with pytest.raises(dyntensor.RunError, match=message):
        model.run(inputs)


def pad_reference(x, low, high, mode, value=0):
    """Negative pads crop first."""
    kept = tuple(
        slice(max(-before, 0), size + min(after, 0))
        for size, before, after in zip(x.shape, low, high, strict=True)
    )
    widths = [(max(before, 0), max(after, 0)) for before, after in zip(low, high, strict=True)]
    options = {"constant_values": value} if mode == "constant" else {}
    return np.pad(x[kept], widths, mode, **options)


def test_arange_without_its_last_element():
    model = compile_onnx(
        """g (int64 v) => (int64[N] y) <int64 zero = {0}, int64 one = {1},
                                        int64[1] start = {0}, int64[1] end = {-1}> {
             all = Range(zero, v, one)
             y = Slice(all, start, end)
           }"""
    )
    for v in range(-1, 70):
        assert_outputs(model.run({"v": np.array(v)}), y=np.arange(0, v)[0:-1])


def test_integer_range():
    model = compile_onnx("g (int64 a, int64 b, int64 c) => (int64[N] y) { y = Range(a, b, c) }")
    ranges = [*itertools.product([-7, 0, 3], [-8, 0, 3, 40], [-3, -1, 1, 2, 100])]
    for bounds in [*ranges, (2**60, 2**60 + 5, 2), (2**40, 0, -(2**38))]:
        got = model.run(dict(zip("abc", map(np.array, bounds), strict=True)))
        assert_outputs(got, y=ints(*range(*bounds)))
    assert_refused(model, "step of a range is 0", a=np.array(0), b=np.array(1), c=np.array(0))
    assert_refused(model, "above the limit", a=np.array(0), b=np.array(2**40), c=np.array(1))
    assert_refused(model, "too large", a=np.array(-INT64_MAX), b=np.array(INT64_MAX), c=np.array(1))


def test_float_range():
    model = parse_onnx("g (float a, float b, float c) => (float[N] y) { y = Range(a, b, c) }")

    def inputs(*bounds):
        return {
            name: np.array(bound, np.float32) for name, bound in zip("abc", bounds, strict=True)
        }

    ranges = [(0, 1, 0.1), (0, 0.9, 0.3), (5, -2.5, -0.75), (1, 1, 1), (2, 1, 0.5), (0, 30, 1)]
    compiled = assert_matches_onnxruntime(model, [inputs(*bounds) for bounds in ranges])
    assert_refused(compiled, "step of a range is 0", **inputs(0, 0, 0))
    assert_refused(compiled, "too large", **inputs(0, np.inf, 1))


@pytest.fixture(scope="module")
def pad_in_every_mode():
    nodes = [f'{mode} = Pad<mode="{mode}">(x, pads, value)' for mode in PAD_MODES]
    outputs = ", ".join(f"float[A,B] {mode}" for mode in PAD_MODES)
    return compile_onnx(
        f"g (float[H,W] x, int64[4] pads, float value) => ({outputs}) {{ {' '.join(nodes)} }}"
    )


def test_pads_given_at_run_time(pad_in_every_mode):
    generator = np.random.default_rng(0)
    value = np.array(-7, np.float32)
    for _ in range(300):
        x = random(*generator.choice([1, 2, 3, 9, 21], 2))
        low = [generator.integers(1 - size, 25) for size in x.shape]
        high = [
            generator.integers(1 - size - min(before, 0), 25)
            for size, before in zip(x.shape, low, strict=True)
        ]
        got = pad_in_every_mode.run({"x": x, "pads": ints(*low, *high), "value": value})
        assert_outputs(
            got, **{mode: pad_reference(x, low, high, mode, value) for mode in PAD_MODES}
        )


@pytest.mark.parametrize(
    ("shape", "pads", "message"),
    [
        ((2, 3), (0, -2, 0, -2), "would be negative"),
        ((0, 3), (1, 0, 0, 0), "no element to repeat"),
        ((2, 3), (0, -3, 0, 1), "no element to repeat"),
        ((2, 3), (INT64_MAX, 0, INT64_MAX, 0), "too large"),
    ],
)
def test_impossible_pads(pad_in_every_mode, shape, pads, message):
    value = np.array(0, np.float32)
    assert_refused(pad_in_every_mode, message, x=random(*shape), pads=ints(*pads), value=value)


def test_constant_pad_past_the_input():
    model = compile_onnx("g (float[N] x, int64[2] pads) => (float[M] y) { y = Pad(x, pads) }")
    for size, pads, length in [(0, (2, 1), 3), (3, (-5, 4), 2), (3, (4, -5), 2), (3, (-1, -2), 0)]:
        got = model.run({"x": random(size), "pads": ints(*pads)})
        assert_outputs(got, y=np.zeros(length, np.float32))


def test_axes_given_at_run_time():
    model = compile_onnx(
        """g (float[A,B,C] x, int64[2] axes) => (float[?,?,?] padded, float[?,?,?] cut)
             <int64[4] pads = {1, 0, 2, 3}, int64[2] starts = {1, -1},
              int64[2] ends = {100, -100}, int64[2] steps = {2, -1}> {
             padded = Pad(x, pads, "", axes)
             cut = Slice(x, starts, ends, axes, steps)
           }"""
    )
    x = random(3, 4, 5)
    for first, second in itertools.permutations(range(3), 2):
        widths, ranges = [(0, 0)] * 3, [slice(None)] * 3
        widths[first], widths[second] = (1, 2), (0, 3)
        ranges[first], ranges[second] = slice(1, None, 2), slice(None, None, -1)
        got = model.run({"x": x, "axes": ints(first, second - 3)})
        assert_outputs(got, padded=np.pad(x, widths), cut=x[tuple(ranges)])
    assert_refused(model, "axis 3 is out of range", x=x, axes=ints(0, 3))
    assert_refused(model, "axis 2 is given twice", x=x, axes=ints(2, -1))


def test_unit_axes_given_at_run_time():
    model = compile_onnx(
        """g (float[A,B] x, int64[2] add, int64[2] drop) => (float[?,?,?,?] y, float[?,?] z) {
             y = Unsqueeze(x, add)
             z = Squeeze(y, drop)
           }"""
    )
    for shape, axes in itertools.product([(3, 11), (1, 0)], itertools.permutations(range(4), 2)):
        x = random(*shape)
        got = model.run({"x": x, "add": ints(*axes), "drop": ints(*axes) - 4})
        assert_outputs(got, y=np.expand_dims(x, axes), z=x)
    x = random(3, 11)
    assert_refused(model, "axis -5 is out of range", x=x, add=ints(0, -5), drop=ints(0, 1))
    assert_refused(model, "axis 1 is given twice", x=x, add=ints(1, -3), drop=ints(0, 1))
    assert_refused(model, "cannot squeeze axis 2", x=x, add=ints(0, 1), drop=ints(0, 2))


def test_tile_expand_and_fill():
    model = compile_onnx(
        """g (float[A,B] x, int64[2] repeats, int64[3] target, int64[2] shape)
             => (float[?,?] tiled, float[?,?,?] wide, int32[?,?] full) {
             tiled = Tile(x, repeats)
             wide = Expand(x, target)
             full = ConstantOfShape<value = int32[1] {7}>(shape)
           }"""
    )
    for shape, repeats, target in [
        ((2, 3), (2, 7), (2, 1, 1)),
        ((1, 1), (1, 1), (1, 5, 19)),
        ((0, 3), (3, 1), (2, 1, 3)),
        ((17, 1), (0, 2), (0, 17, 0)),
    ]:
        x = random(*shape)
        got = model.run(
            {"x": x, "repeats": ints(*repeats), "target": ints(*target), "shape": ints(*repeats)}
        )
        assert_outputs(
            got,
            tiled=np.tile(x, repeats),
            wide=x * np.ones(target, np.float32),
            full=np.full(repeats, 7, np.int32),
        )
    valid = {"x": random(2, 4), "repeats": ints(1, 1), "target": ints(1, 1, 1), "shape": ints(1, 1)}
    for change, message in [
        ({"repeats": ints(1, -1)}, "repeats"),
        ({"repeats": ints(1, 2**62)}, "repeats"),
        ({"target": ints(1, 3, 1)}, "cannot broadcast"),
        ({"target": ints(-1, 2, 4)}, "sizes"),
        ({"shape": ints(-2, -2)}, "sizes"),
    ]:
        assert_refused(model, message, **(valid | change))


def test_split():
    model = compile_onnx(
        """g (float[A,B] x, int64[3] sizes)
             => (float[?,?] a, float[?,?] b, float[?,?] c, float[?,?] front, float[?,?] back) {
             a, b, c = Split<axis = -1>(x, sizes)
             front, back = Split<num_outputs = 2>(x)
           }"""
    )
    for rows, sizes in [(5, (1, 20, 3)), (2, (0, 4, 0)), (1, (1, 1, 1)), (0, (0, 0, 0))]:
        x = random(rows, sum(sizes))
        parts = np.split(x, np.cumsum(sizes)[:-1], axis=1) + np.array_split(x, 2)
        got = model.run({"x": x, "sizes": ints(*sizes)})
        assert_outputs(got, **dict(zip(["a", "b", "c", "front", "back"], parts, strict=True)))
    x = random(2, 4)
    assert_refused(model, "cannot split a size of 4", x=x, sizes=ints(1, 1, 1))
    assert_refused(model, "must be between 0", x=x, sizes=ints(5, -1, 0))
    assert_refused(model, "must be between 0", x=x, sizes=ints(INT64_MAX, INT64_MAX, 6))


def test_one_hot():
    model = parse_onnx(
        """g (int64[A,B] i, int64 depth, float[2] values) => (float[?,?,?] y, float[?,?,?] z) {
             y = OneHot(i, depth, values)
             z = OneHot<axis = 0>(i, depth, values)
           }"""
    )
    inputs = {"i": ints(0, 2, -1, 30, -30, 11).reshape(2, 3), "values": random(2)}
    compiled = assert_matches_onnxruntime(
        model, [inputs | {"depth": np.array(depth)} for depth in (1, 3, 12)]
    )
    assert_refused(compiled, "depth -1 is negative", **inputs, depth=np.array(-1))


@pytest.mark.parametrize("name", DTYPES)
def test_element_types(name):
    outputs = ["padded", "mirrored", "tiled", "upper", "doubled", "left", "right", "hot"]
    model = compile_onnx(
        f"""g ({name}[H,W] x, {name}[2] pair) => ({", ".join(f"{name}[?,?] {o}" for o in outputs)})
             <int64[4] pads = {{1, 0, 0, 2}}, int64[2] twice = {{2, 2}}, float[2] scales = {{2, 2}},
              int64[2] at = {{1, 0}}, int64 three = {{3}}> {{
             first, second = Split<num_outputs = 2>(pair)
             padded = Pad(x, pads, second)
             mirrored = Pad<mode = "reflect">(x, pads)
             tiled = Tile(x, twice)
             upper = Trilu(x)
             doubled = Resize(x, "", scales)
             left, right = Split<axis = 1, num_outputs = 2>(x)
             hot = OneHot(at, three, pair)
           }}"""
    )
    x = (np.arange(57).reshape(3, 19) * 5 % 250).astype(DTYPES[name])
    pair = np.array([0, 200]).astype(x.dtype)
    widths = [(1, 0), (0, 2)]
    assert_outputs(
        model.run({"x": x, "pair": pair}),
        padded=np.pad(x, widths, constant_values=pair[1]),
        mirrored=np.pad(x, widths, "reflect"),
        tiled=np.tile(x, (2, 2)),
        upper=np.triu(x),
        doubled=x.repeat(2, 0).repeat(2, 1),
        left=x[:, :10],
        right=x[:, 10:],
        hot=pair[[[0, 1, 0], [1, 0, 0]]],
    )


def test_shape_arithmetic_decides_a_rank():
    """The last Reshape compiles only if every op before it folds."""
    model = compile_onnx(
        """g (float[N,6] x) => (float[?,?,?,?,?] y)
             <int64[1] one = {1}, int64[2] pads = {0, 1}, int64[2] halves = {1, 1},
              int64 c1 = {1}, int64 c2 = {2}, int64 c4 = {4}> {
             shape = Shape(x)
             rows, columns = Split(shape, halves)
             ones = ConstantOfShape<value = int64[1] {1}>(one)
             factors = Range(c2, c4, c1)
             tail = Pad(factors, pads, c1)
             tiled = Tile(ones, one)
             wide = Expand(rows, tiled)
             target = Concat<axis = 0>(tiled, wide, tail)
             length = Shape(target)
             zeros = ConstantOfShape<value = int64[1] {0}>(length)
             sum = Add(target, zeros)
             y = Reshape(x, sum)
           }"""
    )
    x = random(4, 6)
    assert_outputs(model.run({"x": x}), y=x.reshape(1, 4, 2, 3, 1))


@pytest.mark.parametrize("size", ["?", "7"])
def test_slices_of_slices(size, tmp_path):
    generator = np.random.default_rng(1)
    pairs = [
        [
            slice(
                int(generator.choice([0, 0, 1, 2, 9, -1, -3])),
                int(generator.choice([INT64_MAX, -INT64_MAX, 0, 3, 6, -1, -2])),
                int(generator.choice([1, 1, 1, 2, 3, -1, -2])),
            )
            for _ in range(2)
        ]
        for _ in range(60)
    ]

    def cut(result, source, source_size, bounds):
        return (
            f"%{result} = dyn.slice %{source} axes [0] from [{bounds.start}] to [{bounds.stop}] "
            f"step [{bounds.step}] : tensor<{source_size}xi64> -> tensor<?xi64>\n"
        )

    def take(array, bounds):
        """Unlike NumPy, a reversal starts at the first element at the least."""
        return array[max(bounds.start, -len(array)) : bounds.stop : bounds.step]

    body = "".join(
        cut(f"a{i}", "x", size, inner) + cut(f"b{i}", f"a{i}", "?", outer)
        for i, (inner, outer) in enumerate(pairs)
    )
    names = ", ".join(f"%b{i}" for i in range(len(pairs)))
    types = ", ".join(["tensor<?xi64>"] * len(pairs))
    model = compile_mlir(
        f'func.func @main(%x: tensor<{size}xi64> {{dyn.name = "x"}}) -> ({types}) {{\n'
        f"{body}return {names} : {types}\n}}",
        tmp_path,
    )
    for length in range(12) if size == "?" else [7]:
        x = np.arange(length)
        for got, (inner, outer) in zip(model.run({"x": x}).values(), pairs, strict=True):
            assert_same(got, take(take(x, inner), outer))


def test_depth_and_space():
    model = parse_onnx(
        """g (float[N,C,H,W] x) => (float[?,?,?,?] a, float[?,?,?,?] b, float[?,?,?,?] c) {
             a = DepthToSpace<blocksize = 2>(x)
             b = DepthToSpace<blocksize = 2, mode = "CRD">(x)
             c = SpaceToDepth<blocksize = 3>(x)
           }"""
    )
    shapes = [(2, 8, 6, 9), (1, 4, 3, 3), (0, 4, 3, 3)]
    compiled = assert_matches_onnxruntime(model, [{"x": random(*shape)} for shape in shapes])
    assert_refused(compiled, "6 channels do not form blocks", x=random(0, 6, 3, 3))
    assert_refused(compiled, "does not divide into blocks of 3", x=random(1, 4, 3, 4))


def test_center_crop_pad_and_diagonals():
    model = parse_onnx(
        """g (float[H,W] x, int64[2] shape, int64 k)
             => (float[?,?] fitted, float[?,?] lower, int32[?,?] eye) {
             fitted = CenterCropPad(x, shape)
             lower = Trilu<upper = 0>(x, k)
             eye = EyeLike<k = -1, dtype = 6>(x)
           }""",
        opset=18,
    )
    cases = [((5, 12), (2, 15), 0), ((4, 3), (7, 2), -2), ((1, 1), (1, 4), 2**40)]
    assert_matches_onnxruntime(
        model, [{"x": random(*x), "shape": ints(*to), "k": np.array(k)} for x, to, k in cases]
    )


@pytest.mark.parametrize("batch_axis", [0, 1])
def test_reverse_sequence(batch_axis):
    model = parse_onnx(
        f"""g (float[A,B,C] x, int64[N] lengths) => (float[?,?,?] y) {{
              y = ReverseSequence<batch_axis = {batch_axis}, time_axis = {1 - batch_axis}>
                    (x, lengths)
            }}"""
    )
    x = random(4, 5, 9).swapaxes(0, batch_axis).copy()
    compiled = assert_matches_onnxruntime(
        model, [{"x": x, "lengths": ints(5, 0, 1, 3)}, {"x": random(1, 1, 1), "lengths": ints(1)}]
    )
    assert compiled.run({"x": random(0, 0, 2), "lengths": ints()})["y"].shape == (0, 0, 2)
    assert_refused(compiled, "out of range", x=x, lengths=ints(6, 1, 1, 1))
    assert_refused(compiled, "has -1 among its lengths", x=x, lengths=ints(1, -1, 1, 1))
    assert_refused(compiled, "has 1 lengths for a batch of 4", x=x, lengths=ints(1))


@pytest.mark.parametrize("mode", ["linear", "circular"])
def test_tensor_scatter(mode):
    model = compile_onnx(
        f"""g (float[N,H,T,D] cache, float[M,G,S,E] update, int64[K] at) => (float[?,?,?,?] y) {{
              y = TensorScatter<mode = "{mode}">(cache, update, at)
            }}""",
        opset=24,
    )
    cache = random(2, 3, 5, 4)
    for length, at in [(2, (0, 3)), (5, (0, 0)), (0, (1, 5))] + [(3, (4, 12))] * (mode != "linear"):
        update, want = random(2, 3, length, 4, seed=1), cache.copy()
        for item, start in enumerate(at):
            want[item][:, (start + np.arange(length)) % 5] = update[item]
        assert_outputs(model.run({"cache": cache, "update": update, "at": ints(*at)}), y=want)
    assert_refused(model, "cannot write", cache=cache, update=random(2, 1, 2, 4), at=ints(0, 0))
    if mode == "linear":
        assert_refused(model, "out of range", cache=cache, update=cache, at=ints(0, 1))


def test_sparse_to_dense(tmp_path):
    model = compile_mlir(
        """func.func @main(%rows: tensor<?xi64> {dyn.name = "rows"},
                           %columns: tensor<?xi64> {dyn.name = "columns"},
                           %values: tensor<?xf32> {dyn.name = "values"},
                           %size: tensor<i64> {dyn.name = "size"})
               -> (tensor<?x?xf32> {dyn.name = "dense"}) {
             %scalar = tensor.extract %size[] : tensor<i64>
             %n = arith.index_cast %scalar : i64 to index
             %default = dyn.constant dense<-1.0> : tensor<f32>
             %blank = dyn.dynamic_fill %default sizes [%n, %n] : tensor<f32> -> tensor<?x?xf32>
             %dense = dyn.scatter_nd %blank[%rows, %columns], %values
                 : tensor<?x?xf32>, tensor<?xi64>, tensor<?xi64>, tensor<?xf32> -> tensor<?x?xf32>
             return %dense : tensor<?x?xf32>
           }""",
        tmp_path,
    )
    for size, rows, columns in [(3, (0, 2), (1, 2)), (1, (0,), (0,)), (2, (), ()), (0, (), ())]:
        inputs = {"rows": ints(*rows), "columns": ints(*columns), "values": random(len(rows))}
        want = np.full((size, size), -1, np.float32)
        want[inputs["rows"], inputs["columns"]] = inputs["values"]
        assert_outputs(model.run(inputs | {"size": np.array(size)}), dense=want)
    outside = {"rows": ints(2), "columns": ints(0), "values": random(1)}
    assert_refused(model, "out of range", **outside, size=np.array(2))


def test_forms_of_early_opsets():
    model = compile_onnx(
        """g (float[H,W] x, int64[N] i) => (float[?,?] a, float[?,?] b, float[?,?] hot)
             <int64 depth = {3}, float[2] values = {0, 1}> {
             wide = Unsqueeze<axes = [0]>(x)
             framed = Pad<pads = [0, 1, 0, 0, 0, 2], value = 0.5>(wide)
             cut = Slice<starts = [-3], ends = [100], axes = [2]>(framed)
             flat = Squeeze<axes = [0]>(cut)
             a, b = Split<split = [1, 2], axis = 1>(flat)
             hot = OneHot(i, depth, values)
           }""",
        opset=9,
    )
    x = random(2, 5)
    flat = np.pad(x, [(1, 0), (0, 2)], constant_values=0.5)[:, -3:]
    hot = np.array([[0, 0, 1], [0, 0, 0]], np.float32)
    assert_outputs(model.run({"x": x, "i": ints(2, -1)}), a=flat[:, :1], b=flat[:, 1:], hot=hot)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ('y = Pad<mode = "mirror">(x, four)', "mode 'mirror' is not known"),
        ("y = Pad(x, two)", "needs a .* 4"),
        ("y = Tile(x, four)", "needs a .* 2"),
        ("y = Slice(x, two, four)", "needs a .* 2"),
        ("y = Slice(x, two, two, two)", "axis 1 is given twice"),
        ("y = Unsqueeze(x, two)", "axis 1 is given twice"),
        ("y, z = Split<axis = 1>(x, two)", "cannot split a size of 3"),
        ("y, z = Split<num_outputs = 3>(x)", "has 2 outputs"),
        ("y = Resize(x)", "needs either scales or sizes"),
        ('y = Resize<nearest_mode = "up">(x, "", "", two)', "nearest_mode 'up' is not known"),
        ("y = DepthToSpace<blocksize = 2>(x)", "needs an input of rank 4"),
        ("y = Trilu(two)", "needs a matrix"),
        ("y = Range(two, two, two)", "cannot squeeze"),
        ('y = Constant<value_string = "text">()', "strings are not supported"),
    ],
)
def test_malformed_nodes(node, message):
    with pytest.raises(dyntensor.CompileError, match=message):
        compile_onnx(
            f"g (float[N,3] x) => (float[?,?] y) {{ {node} }}",
            two=ints(1, 1),
            four=ints(0, 0, 0, 0),
        )
