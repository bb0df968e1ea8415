"""Values of GridSample, AffineGrid and Col2Im."""

import itertools

import dyntensor
import numpy as np
import pytest
from support import assert_matches_onnxruntime, assert_same, parse_onnx, random


def grid_sample_model(modes, rank):
    options = list(itertools.product(modes, ["zeros", "border", "reflection"], [0, 1]))
    tensor = f"float[{','.join('?' * rank)}]"
    outputs = ", ".join(f"{tensor} y{i}" for i in range(len(options)))
    nodes = "\n".join(
        f'y{i} = GridSample<mode = "{mode}", padding_mode = "{padding}", align_corners = {align}>'
        "(x, grid)"
        for i, (mode, padding, align) in enumerate(options)
    )
    return parse_onnx(f"g ({tensor} x, {tensor} grid) => ({outputs}) {{ {nodes} }}", opset=20)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_grid_sample(mode):
    shapes = [((2, 3, 5, 7), (2, 4, 11, 2)), ((1, 1, 2, 2), (1, 1, 9, 2))]
    compiled = assert_matches_onnxruntime(
        grid_sample_model([mode], rank=4),
        [{"x": random(*image), "grid": 1.5 * random(*grid)} for image, grid in shapes],
        atol=1e-4,
    )
    got = compiled.run({"x": random(0, 3, 2, 2), "grid": random(0, 4, 5, 2)})
    assert got["y0"].shape == (0, 3, 4, 5)
    # Wild coordinates still read within the image.
    wild = np.array([np.nan, np.inf, -np.inf, 1e30], np.float32).reshape(1, 1, 2, 2)
    assert compiled.run({"x": random(1, 1, 1, 1), "grid": wild})["y0"].shape == (1, 1, 1, 2)
    for grid in [random(2, 2, 2, 2), random(1, 2, 2, 3)]:
        with pytest.raises(dyntensor.RunError):
            compiled.run({"x": random(1, 1, 2, 2), "grid": grid})


def test_grid_sample_of_volumes():
    inputs = {"x": random(2, 2, 3, 4, 5), "grid": random(2, 2, 3, 9, 3)}
    assert_matches_onnxruntime(grid_sample_model(["linear"], rank=5), [inputs], atol=1e-4)


def test_affine_grid():
    model = parse_onnx(
        """g (float[N,R,C] theta, int64[4] size) => (float[?,?,?,?] a, float[?,?,?,?] b) {
             a = AffineGrid(theta, size)
             b = AffineGrid<align_corners = 1>(theta, size)
           }""",
        opset=20,
    )
    compiled = assert_matches_onnxruntime(
        model,
        [
            {"theta": random(size[0], 2, 3), "size": np.array(size)}
            for size in [(2, 3, 4, 11), (1, 1, 2, 2)]
        ],
    )
    for theta, size in [(random(1, 2, 3), (2, 1, 2, 2)), (random(1, 2, 3), (1, 1, -2, 2))]:
        with pytest.raises(dyntensor.RunError, match="cannot transform"):
            compiled.run({"theta": theta, "size": np.array(size)})


def test_col2im():
    model = dyntensor.compile(
        parse_onnx(
            """g (float[N,K,L] x, int64[2] image, int64[2] block) => (float[?,?,?,?] y) {
                 y = Col2Im<strides = [2, 1], dilations = [1, 2], pads = [1, 0, 2, 1]>
                       (x, image, block)
               }""",
            opset=18,
        )
    )
    for (height, width), block in [((5, 12), (3, 2)), ((1, 1), (1, 1)), ((4, 4), (1, 3))]:
        rows, columns = (height + 3 - block[0]) // 2 + 1, width + 2 - (2 * block[1] - 1)
        x = random(2, 3, *block, rows, columns)
        padded = np.zeros((2, 3, height + 3, width + 1), np.float32)
        for i, j in np.ndindex(block):
            padded[:, :, i : i + 2 * rows : 2, 2 * j : 2 * j + columns] += x[:, :, i, j]
        inputs = {"image": np.array([height, width]), "block": np.array(block)}
        got = model.run({"x": x.reshape(2, -1, rows * columns), **inputs})
        assert_same(got["y"], padded[:, :, 1:-2, :-1])
        with pytest.raises(dyntensor.RunError, match="cannot put"):
            model.run({"x": random(2, 6, 1000), **inputs})
