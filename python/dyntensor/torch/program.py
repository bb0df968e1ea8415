"""A `torch.export` program as a source for the compiler."""

from __future__ import annotations

import functools
import hashlib
import importlib.metadata
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple
from unittest import mock

import torch
from torch._library.fake_impl import FakeImplCtx
from torch.export.graph_signature import ConstantArgument, InputKind, OutputKind
from torch.fx.experimental import _config as shape_config

from dyntensor.errors import CompileError
from dyntensor.source import Source
from dyntensor.torch.diagnostics import quietly, summarize
from dyntensor.torch.example import Names, spell_result
from dyntensor.torch.tensors import get_bytes, is_dense_on_cpu


class Interface(NamedTuple):
    inputs: Sequence[str]
    outputs: Sequence[str]
    #: For the first inputs, the names of their axes.
    axes: Sequence[dict[int, str]] = ()
    #: Whether the caller checks the sizes, with a guard from the metadata. If not, the model does.
    has_guard: bool = False


def get_user_inputs(program: torch.export.ExportedProgram) -> list[torch.fx.Node]:
    nodes = program.graph.find_nodes(op="placeholder")
    specs = program.graph_signature.input_specs
    return [n for n, spec in zip(nodes, specs, strict=True) if spec.kind == InputKind.USER_INPUT]


def get_graphs(program: torch.export.ExportedProgram) -> list[torch.fx.Graph]:
    modules = program.graph_module.modules()
    return [module.graph for module in modules if isinstance(module, torch.fx.GraphModule)]


def _make_step(steps: torch.Tensor) -> torch.Tensor:
    return steps.new_zeros(steps.shape[1:])


@contextmanager
def keeping_sizes_dynamic() -> Iterator[None]:
    """Otherwise sizes of 0 and 1 are special cases, and `nn.LSTM` and `nn.GRU` are unrolled."""
    with ExitStack() as patches:
        patches.enter_context(shape_config.patch(backed_size_oblivious=True))
        # To get an example of a step, `scan` asks whether there are any.
        scan = importlib.import_module("torch._higher_order_ops.scan")
        patches.enter_context(mock.patch.object(scan, "first_slice_copy", _make_step))
        # torchvision's `nms` would claim that at least two boxes are kept.
        new_size = FakeImplCtx.new_dynamic_size
        patches.enter_context(mock.patch.object(FakeImplCtx, "create_unbacked_symint", new_size))
        # PyTorch 2.10 lacks these.
        with suppress(ImportError):
            recurrent = importlib.import_module("torch.export._patches")
            patches.enter_context(recurrent.register_lstm_while_loop_decomposition())
            patches.enter_context(recurrent.register_gru_while_loop_decomposition())
        yield


@functools.cache
def _identify_translator() -> bytes:
    versions = [torch.__version__, *map(importlib.metadata.version, ("onnxscript", "onnx_ir"))]
    sources = [file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))]
    return hashlib.sha256(b"".join([repr(versions).encode(), *sources])).digest()


class ProgramSource(Source):
    """Is translated to ONNX only if the cache does not have it."""

    has_own_files = False

    def __init__(self, program: torch.export.ExportedProgram, interface: Interface) -> None:
        super().__init__(b"")
        self.program, self._interface = program, interface
        self._digest: bytes | None = None
        self._refusal: CompileError | None = None

    @classmethod
    def load(cls, model: object) -> ProgramSource:
        """Takes a program, or the path of a saved one."""
        program = model
        if not isinstance(program, torch.export.ExportedProgram):
            try:
                with quietly():
                    program = torch.export.load(model)
            except Exception as error:
                raise CompileError(f"cannot read {model}: {summarize(error)}") from None
        signature = program.graph_signature
        inputs = [
            spec.arg.name
            for spec in signature.input_specs
            if spec.kind == InputKind.USER_INPUT and not isinstance(spec.arg, ConstantArgument)
        ]
        specs = [spec for spec in signature.output_specs if spec.kind == OutputKind.USER_OUTPUT]
        returned = program.call_spec.out_spec.unflatten(specs)
        outputs = [
            spell_result(tuple(_read_key(key) for key in path))
            for path, spec in torch.utils._pytree.tree_leaves_with_path(returned)
            if not isinstance(spec.arg, ConstantArgument)
        ]
        return cls(program, Interface(*Names().choose(inputs, outputs)))

    def digest(self) -> bytes:
        if self._digest is None:
            program, digest = self.program, hashlib.sha256(_identify_translator())
            code = program.graph_module.print_readable(print_output=False, include_stride=True)
            described = (self._interface, program.graph_signature, program.range_constraints)
            digest.update(repr((code, *map(str, described), self._get_guards())).encode())
            for name, tensor in [*program.state_dict.items(), *program.constants.items()]:
                if not isinstance(tensor, torch.Tensor) or not is_dense_on_cpu(tensor):
                    raise CompileError(f"'{name}' must be a dense tensor on the CPU")
                digest.update(repr((name, tensor.dtype, tensor.shape)).encode())
                digest.update(get_bytes(tensor).numpy().data)
            self._digest = digest.digest()
        return self._digest

    @contextmanager
    def open(self) -> Iterator[bytes | BinaryIO]:
        # The exporter takes seconds to load.
        from dyntensor.torch.to_onnx import write_onnx  # noqa: PLC0415

        # The compiler tries a second time, without the cache.
        if self._refusal:
            raise self._refusal
        # Translating adds to the guards.
        self.digest()
        with tempfile.TemporaryDirectory(prefix="dyntensor-") as folder:
            path = Path(folder) / "module.onnx"
            try:
                with quietly():
                    write_onnx(self.program, self._interface, path)
            except CompileError as error:
                self._refusal = error
                raise
            self.name = bytes(path)
            try:
                with path.open("rb") as file:
                    yield file
            except CompileError as error:
                raise CompileError(str(error).replace(f"{path}: ", "")) from None

    def _get_guards(self) -> str:
        return get_guard(self.program) if self._interface.has_guard else ""


def _read_key(key: object) -> object:
    return next(getattr(key, name) for name in ("key", "idx", "name") if hasattr(key, name))


def get_guard(program: torch.export.ExportedProgram) -> str:
    """Returns what tracing has assumed of the sizes, such as the way that an `if` went."""
    values = [node.meta.get("val") for node in get_user_inputs(program)]
    sizes = [
        (size, isinstance(value, torch.Tensor))
        for value in values
        for size in (value.shape if isinstance(value, torch.Tensor) else [value])
        if isinstance(size, torch.SymInt)
    ]
    if not sizes:
        return "True"
    symbols = [size for size, _ in sizes]
    text = symbols[0].node.shape_env.produce_guards_expression(symbols, ignore_static=False)
    given = {f"0 <= L['t{index}']" for index, (_, is_axis) in enumerate(sizes) if is_axis}
    return "True" if not text or set(text.split(" and ")) <= given else str(text)
