"""Times single ops that pad, resize and rearrange, on one thread, beside ONNX Runtime."""

from __future__ import annotations

import tempfile
import timeit
from pathlib import Path

import numpy as np
import onnx.parser
from peers import load

IMAGE = (1, 64, 100, 136)
NEAREST = 'mode = "nearest", coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"'
CONSTANTS = """float[4] twice = {1, 1, 2, 2}, float[4] shrink = {1, 1, 0.4, 0.4},
    int64[4] sizes = {1, 64, 199, 271}, int64[8] pads = {0, 0, 3, 3, 0, 0, 3, 3},
    int64[4] repeats = {1, 1, 2, 2}"""
NODES = {
    "pad constant": "y = Pad(x, pads)",
    "pad reflect": 'y = Pad<mode = "reflect">(x, pads)',
    "pad edge": 'y = Pad<mode = "edge">(x, pads)',
    "nearest by 2": f'y = Resize<{NEAREST}>(x, "", twice)',
    "nearest to sizes": f'y = Resize<{NEAREST}>(x, "", "", sizes)',
    "linear by 2": 'y = Resize<mode = "linear">(x, "", twice)',
    "cubic by 2": 'y = Resize<mode = "cubic">(x, "", twice)',
    "antialias by 0.4": 'y = Resize<mode = "linear", antialias = 1>(x, "", shrink)',
    "tile": "y = Tile(x, repeats)",
    "split and add": "a, b = Split<axis = 3, num_outputs = 2>(x) y = Add(a, b)",
    "depth to space": "y = DepthToSpace<blocksize = 2>(x)",
}


def time_node(engine: str, model: Path) -> float:
    run = load(engine, model, threads=1)
    inputs = {"x": np.random.default_rng(0).standard_normal(IMAGE, np.float32)}
    return 1e3 * min(timeit.repeat(lambda: run(inputs), number=1, repeat=10))


def main() -> None:
    engines = ["dyntensor", "onnxruntime"]
    print(f"{'ms':18}{''.join(f'{engine:>13}' for engine in engines)}")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.onnx"
        for name, node in NODES.items():
            text = f"""<ir_version: 10, opset_import: ["" : 19]>
                g (float[1,64,H,W] x) => (float[?,?,?,?] y) <{CONSTANTS}> {{ {node} }}"""
            onnx.save(onnx.parser.parse_model(text), model)
            print(f"{name:18}{''.join(f'{time_node(engine, model):13.2f}' for engine in engines)}")


if __name__ == "__main__":
    main()
