"""Exports a model, proves that its input sets are stable, and writes the workload folder."""

from __future__ import annotations

import argparse
import io
import json
import shutil
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
import torch

Arrays = dict[str, np.ndarray]

NOISE = 1e-5
NOISY_RUNS = 8  # in pairs of opposite sign, so that a near tie is pushed both ways
# Shares of the tolerance that floats may use up. Shapes and integers may never change.
ROUNDING_LIMIT = 0.3
NOISE_LIMIT = 5.0  # NOISE is about a hundred float32 roundings on every value at once

OWN_SOURCE = "Written for this project and exported with PyTorch; under the project's licence."


def arguments(description: str | None, **paths: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("out", type=Path, help="folder that receives the workload folders")
    for name, meaning in paths.items():
        parser.add_argument(f"--{name}", type=Path, required=True, help=meaning)
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    return parser.parse_args()


def seeds(count: int = 30) -> Iterator[np.random.Generator]:
    return (np.random.default_rng(seed) for seed in range(count))


def strip(message: Any) -> None:
    """Removes stack traces and file paths from a protobuf message and all that it holds."""
    for field, value in message.ListFields():
        if field.name in ("doc_string", "metadata_props"):
            message.ClearField(field.name)
        elif field.message_type:
            for child in value if field.is_repeated else [value]:
                strip(child)


def export(
    module: torch.nn.Module,
    example: Arrays,
    outputs: list[str],
    axes: dict[str, dict[int, str]],
    opset: int = 17,
) -> onnx.ModelProto:
    """Exports with the TorchScript exporter, the one that turns Python loops into Loop."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
            tuple(torch.from_numpy(value) for value in example.values()),
            buffer,
            input_names=list(example),
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=opset,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    strip(model)
    return model


def session(model: onnx.ModelProto, optimised: bool = False) -> Callable[[Arrays], Arrays]:
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    if not optimised:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    loaded = ort.InferenceSession(model.SerializeToString(), options)
    names = [output.name for output in loaded.get_outputs()]
    return lambda inputs: dict(zip(names, loaded.run(None, inputs), strict=True))


def jitter(value: np.ndarray, name: str, run: int) -> np.ndarray:
    if value.dtype.kind != "f":
        return value
    noise = np.random.default_rng([run // 2, *name.encode()]).standard_normal(value.shape)
    return np.asarray(value * (1 + (-1) ** run * NOISE * noise), value.dtype)


def with_noisy_weights(model: onnx.ModelProto, run: int) -> onnx.ModelProto:
    noisy = onnx.ModelProto()
    noisy.CopyFrom(model)
    for tensor in noisy.graph.initializer:
        if len(tensor.dims) > 1:
            value = jitter(onnx.numpy_helper.to_array(tensor), tensor.name, run)
            tensor.CopyFrom(onnx.numpy_helper.from_array(value, tensor.name))
    return noisy


class Workload:
    """A folder under construction. `module` is the PyTorch model to cross-check against."""

    def __init__(
        self,
        folder: Path,
        model: onnx.ModelProto,
        module: torch.nn.Module | None = None,
        *,
        about: str,
        source: str,
        rtol: float = 1e-3,
        atol: float = 1e-4,
    ) -> None:
        onnx.checker.check_model(model, full_check=True)
        self.folder, self.model, self.module = folder, model, module
        self.rtol, self.atol = rtol, atol
        self.spec = {"about": about, "source": source, "rtol": rtol, "atol": atol, "bench": []}
        self.run, self.optimised = session(model), session(model, optimised=True)
        # Noise in the weights reaches the models whose inputs are all integers.
        self.noisy = [session(with_noisy_weights(model, run)) for run in range(NOISY_RUNS)]
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        onnx.save(model, folder / "model.onnx")

    def add(self, name: str, candidates: Iterable[Arrays], bench: bool = False) -> Arrays:
        """Writes the first of `candidates` whose results are stable, and returns the results."""
        for attempt, inputs in enumerate(candidates):
            expected = self.run(inputs)
            self._require_declared_shapes(inputs | expected)
            rounding = self._distance(self.optimised(inputs), expected)
            if self.module is not None:
                results = self.module(*(torch.from_numpy(value) for value in inputs.values()))
                got = dict(zip(expected, (result.numpy() for result in results), strict=True))
                rounding = max(rounding, self._distance(got, expected))
            noise = 0.0
            for index, run in enumerate(self.noisy):
                if rounding <= ROUNDING_LIMIT and noise <= NOISE_LIMIT:
                    noisy = {key: jitter(value, key, index) for key, value in inputs.items()}
                    noise = max(noise, self._distance(run(noisy), expected))
            stable = rounding <= ROUNDING_LIMIT and noise <= NOISE_LIMIT
            print(
                f"{self.folder.name}/{name} #{attempt} {'kept' if stable else 'dropped'}: "
                f"rounding {rounding:.3f}, noise {noise:.3f} of the tolerance",
                [value.shape for value in expected.values()],
                flush=True,
            )
            if stable:
                if bench:
                    self.spec["bench"].append(name)
                np.savez_compressed(self._write(name, inputs) / "expected.npz", **expected)
                return expected
        raise SystemExit(f"{self.folder.name}/{name}: no stable candidate")

    def refuse(self, name: str, inputs: Arrays, why: str) -> None:
        for run in (self.run, self.optimised):
            try:
                run(inputs)
            except Exception as error:
                print(f"{self.folder.name}/{name} refused: {' '.join(str(error).split())[-110:]}")
            else:
                raise SystemExit(f"{self.folder.name}/{name}: ONNX Runtime accepts it")
        (self._write(name, inputs) / "error.txt").write_text(why + "\n")

    def _write(self, name: str, inputs: Arrays) -> Path:
        (self.folder / name).mkdir()
        np.savez_compressed(self.folder / name / "inputs.npz", **inputs)
        (self.folder / "workload.json").write_text(json.dumps(self.spec, indent=2) + "\n")
        return self.folder / name

    def _distance(self, got: Arrays, expected: Arrays) -> float:
        """The largest error as a share of the tolerance; infinite if anything discrete differs."""
        worst = 0.0
        for name, want in expected.items():
            if got[name].shape != want.shape or not np.isfinite(got[name] + want).all():
                return np.inf
            if want.dtype.kind == "f":
                share = np.abs(got[name] - want) / (self.atol + self.rtol * np.abs(want))
                worst = max(worst, float(share.max(initial=0)))
            elif not np.array_equal(got[name], want):
                return np.inf
        return worst

    def _require_declared_shapes(self, values: Arrays) -> None:
        """A compiler may trust the model's signature, so the signature has to be true."""
        named: dict[str, int] = {}
        for info in [*self.model.graph.input, *self.model.graph.output]:
            shape = values[info.name].shape
            for dim, size in zip(info.type.tensor_type.shape.dim, shape, strict=True):
                declared = dim.dim_value if dim.HasField("dim_value") else size
                if dim.dim_param:
                    declared = named.setdefault(dim.dim_param, size)
                if declared != size:
                    raise SystemExit(f"{info.name} is {shape}, against its declaration {info.type}")
