"""Writes the small models of ONNX's node tests into a folder, as seeds for the fuzzer."""

import sys
from pathlib import Path

import onnx
from onnx import numpy_helper

MAX_BYTES = 4096


def with_constant_inputs(model: onnx.ModelProto, data: Path) -> onnx.ModelProto:
    """Makes all tensor inputs but the first initializers, so that folding is reached too."""
    bound = onnx.ModelProto()
    bound.CopyFrom(model)
    del bound.graph.input[1:]
    for index, value in list(enumerate(model.graph.input))[1:]:
        if value.type.HasField("tensor_type"):
            array = numpy_helper.to_array(onnx.load_tensor(data / f"input_{index}.pb"))
            bound.graph.initializer.append(numpy_helper.from_array(array, value.name))
        else:
            bound.graph.input.append(value)
    return bound


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for test in sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir()):
        model = onnx.load(test / "model.onnx")
        for index, seed in enumerate(
            [model, with_constant_inputs(model, test / "test_data_set_0")]
        ):
            if seed.ByteSize() <= MAX_BYTES:
                (folder / f"{test.name}.{index}").write_bytes(seed.SerializeToString())


if __name__ == "__main__":
    main()
