"""Values of Resize and Upsample."""

import itertools

import dyntensor
import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from support import assert_matches_onnxruntime, assert_same, parse_onnx, random

COORDINATES = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
SHAPES = [(1, 2, 5, 7), (2, 1, 10, 19), (1, 1, 2, 3)]


def floats(*values):
    return np.array(values, np.float32)


def resize_model(inputs, operands, attribute_sets, opset=19, element="float", **weights):
    """Has one Resize of `x` for each text of attributes."""
    outputs = ", ".join(f"{element}[?,?,?,?] y{i}" for i in range(len(attribute_sets)))
    nodes = "\n".join(
        f"y{i} = Resize<{attributes}>(x, {operands})" for i, attributes in enumerate(attribute_sets)
    )
    graph = f"g ({element}[N,C,H,W] x{inputs}) => ({outputs}) {{ {nodes} }}"
    return parse_onnx(graph, opset, **weights)


def in_all_coordinates(*attribute_sets):
    return [
        f'coordinate_transformation_mode = "{coordinates}", {attributes}'
        for coordinates, attributes in itertools.product(COORDINATES, attribute_sets)
    ]


# ONNX Runtime computes half_pixel_symmetric in mixed precision, which moves exact integers.
NEAREST = [
    text
    for text in in_all_coordinates(*(f'nearest_mode = "{rounding}"' for rounding in ROUNDINGS))
    if "half_pixel_symmetric" not in text or "round_" in text
]
INTERPOLATED = in_all_coordinates('mode = "linear"', 'mode = "cubic"')


def assert_matches_reference(model, input_sets, atol=1e-4):
    compiled = dyntensor.compile(model)
    for inputs in input_sets:
        wanted = ReferenceEvaluator(model).run(None, inputs)
        assert_same(list(compiled.run(inputs).values()), wanted, atol=atol)


def test_sizes_given_at_run_time():
    attribute_sets = [f"axes = [2, 3], {text}" for text in NEAREST + INTERPOLATED]
    model = resize_model(", int64[2] sizes", '"", "", sizes', attribute_sets)
    targets = [(1, 1), (3, 4), (10, 21), (5, 38), (13, 2)]
    assert_matches_onnxruntime(
        model,
        [
            {"x": random(*shape), "sizes": np.array(sizes)}
            for shape, sizes in itertools.product(SHAPES, targets)
        ],
        atol=1e-4,
    )


@pytest.mark.parametrize("scales", [(2, 3), (0.5, 1.75), (0.7, 2.3)])
def test_constant_scales(scales):
    model = resize_model("", '"", scales', NEAREST + INTERPOLATED[:2], scales=floats(1, 1, *scales))
    assert_matches_onnxruntime(model, [{"x": random(*shape)} for shape in SHAPES], atol=1e-4)


@pytest.fixture(scope="module")
def linear_by_scales():
    return dyntensor.compile(resize_model(", float[S] scales", '"", scales', ['mode = "linear"']))


def test_axes_of_scale_1_do_not_mix(linear_by_scales):
    x = np.ones((2, 2, 2, 2), np.float32)
    x[1, 1] = np.nan
    (y,) = linear_by_scales.run({"x": x, "scales": floats(1, 1, 2, 2)}).values()
    np.testing.assert_array_equal(y, x.repeat(2, 2).repeat(2, 3))


def test_empty_tensors(linear_by_scales):
    for shape, scale, want in [((0, 2, 3, 3), 2, (0, 2, 6, 6)), ((1, 2, 0, 3), 0.2, (1, 2, 0, 0))]:
        got = linear_by_scales.run({"x": random(*shape), "scales": floats(1, 1, scale, scale)})
        assert got["y0"].shape == want


@pytest.mark.parametrize(
    ("scales", "message"),
    [
        ((1, 1, 0, 2), "scale of axis 2 is not positive"),
        ((1, 1, 2, -1), "scale of axis 3 is not positive"),
        ((1, np.nan, 1, 1), "scale of axis 1 is not positive"),
        ((1, 1, np.inf, 1), "above the limit"),
        ((2, 2), "needs a vector of length 4"),
    ],
)
def test_impossible_scales(linear_by_scales, scales, message):
    with pytest.raises(dyntensor.RunError, match=message):
        linear_by_scales.run({"x": random(1, 1, 2, 2), "scales": floats(*scales)})


def test_impossible_sizes():
    model = dyntensor.compile(
        resize_model(", int64[4] sizes", '"", "", sizes', ['mode = "nearest"'])
    )
    for shape, sizes in [((1, 1, 0, 2), (1, 1, 3, 2)), ((1, 1, 2, 2), (1, 1, -1, 2))]:
        with pytest.raises(dyntensor.RunError, match="cannot resize axis 2"):
            model.run({"x": random(*shape), "sizes": np.array(sizes)})


def test_filters_and_aspect_ratios():
    attribute_sets = [
        'mode = "linear", antialias = 1',
        'mode = "cubic", antialias = 1, cubic_coeff_a = -0.5',
        'mode = "cubic", antialias = 1, exclude_outside = 1',
        'mode = "cubic", exclude_outside = 1',
        'mode = "linear", keep_aspect_ratio_policy = "not_larger"',
        'mode = "linear", keep_aspect_ratio_policy = "not_smaller"',
    ]
    model = resize_model(
        ", int64[2] sizes", '"", "", sizes', [f"axes = [3, 2], {text}" for text in attribute_sets]
    )
    x = random(1, 1, 9, 11)
    assert_matches_reference(
        model, [{"x": x, "sizes": np.array(sizes)} for sizes in [(2, 3), (12, 4), (7, 1)]]
    )


def test_crop():
    crop = 'coordinate_transformation_mode = "tf_crop_and_resize", extrapolation_value = 9.0'
    model = resize_model(
        ", float[8] roi, int64[4] sizes",
        'roi, "", sizes',
        [f'mode = "{mode}", {crop}' for mode in ("nearest", "linear")],
    )
    regions = [(0.1, 0.2, 0.8, 0.9), (-0.3, 0.4, 0.6, 1.7), (0.93, 0.9, 0.13, 0.2)]
    assert_matches_reference(
        model,
        [
            {
                "x": random(2, 1, 6, 7),
                "roi": floats(0, 0, top, left, 1, 1, bottom, right),
                "sizes": np.array([2, 1, *sizes]),
            }
            for (top, left, bottom, right), sizes in zip(
                regions, [(6, 7), (3, 9), (4, 1)], strict=True
            )
        ],
    )


@pytest.mark.parametrize(
    ("element", "dtype"), [("uint8", np.uint8), ("double", np.float64), ("float16", np.float16)]
)
def test_interpolated_element_types(element, dtype):
    modes = ['mode = "linear"', 'mode = "cubic"']
    model = resize_model("", '"", scales', modes, element=element, scales=floats(1, 1, 1, 2))
    # The cubic overshoots, so integers saturate.
    x = np.array([[0, 0, 255, 255, 3, 100], [1, 2, 3, 4, 250, 9]], dtype).reshape(1, 1, 2, 6)
    assert_matches_reference(model, [{"x": x}], atol=0.125 if dtype == np.float16 else 1e-9)


@pytest.mark.parametrize(
    ("op", "opset", "scales"), [("Upsample", 9, (1.5, 2)), ("Resize", 10, (0.6, 2.5))]
)
def test_early_opsets(op, opset, scales):
    model = parse_onnx(
        f"""g (float[N,C,H,W] x, float[4] scales) => (float[?,?,?,?] a, float[?,?,?,?] b) {{
              a = {op}(x, scales)
              b = {op}<mode = "linear">(x, scales)
            }}""",
        opset,
    )
    assert_matches_onnxruntime(
        model, [{"x": random(*shape), "scales": floats(1, 1, *scales)} for shape in SHAPES]
    )


def test_scales_or_sizes_chosen_at_run_time():
    inputs = ", float[A] scales, int64[B] sizes"
    model = dyntensor.compile(
        resize_model(inputs, "roi, scales, sizes", ['mode = "nearest"'], opset=11, roi=floats())
    )
    x, scales, sizes = random(1, 2, 3, 4), floats(1, 1, 2, 1), np.array([1, 2, 3, 12])
    assert_same(model.run({"x": x, "scales": scales, "sizes": sizes[:0]})["y0"], x.repeat(2, 2))
    assert_same(model.run({"x": x, "scales": scales[:0], "sizes": sizes})["y0"], x.repeat(3, 3))
    with pytest.raises(dyntensor.RunError, match="either scales or sizes"):
        model.run({"x": x, "scales": scales, "sizes": sizes})
