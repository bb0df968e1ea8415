"""A `torch.export` program as a source for the compiler."""

from __future__ import annotations

import functools
import hashlib
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

import torch
from torch.export.graph_signature import ConstantArgument, InputKind, OutputKind

from dyntensor.errors import CompileError
from dyntensor.source import Source
from dyntensor.torch.assertions import assert_input_sizes
from dyntensor.torch.decomposition import decompose
from dyntensor.torch.diagnostics import quietly, summarize
from dyntensor.torch.example import Names, spell_result
from dyntensor.torch.program import Interface, get_guard
from dyntensor.torch.serialize import Writer
from dyntensor.torch.tensors import get_bytes, is_dense_on_cpu
from dyntensor.torch.variant import GUARD_KEY


@functools.cache
def _identify_translator() -> bytes:
    sources = [file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))]
    return hashlib.sha256(b"".join([torch.__version__.encode(), *sources])).digest()


class ProgramSource(Source):
    """Is decomposed and serialised only if the cache does not have it."""

    def __init__(self, program: torch.export.ExportedProgram, interface: Interface) -> None:
        super().__init__(b"")
        self.format = "torch"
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
        given = [spec.arg for spec in signature.input_specs if spec.kind == InputKind.USER_INPUT]
        inputs = [arg.name for arg in given if not isinstance(arg, ConstantArgument)]
        results = [
            spec.arg for spec in signature.output_specs if spec.kind == OutputKind.USER_OUTPUT
        ]
        returned = program.call_spec.out_spec.unflatten(results)
        outputs = [
            spell_result(tuple(_read_key(key) for key in path))
            for path, arg in torch.utils._pytree.tree_leaves_with_path(returned)
            if not isinstance(arg, ConstantArgument)
        ]
        names = Names().choose(inputs, outputs)
        return cls(program, Interface(*names, _find_constants(given), _find_constants(results)))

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
        # The compiler tries a second time, without the cache.
        if self._refusal:
            raise self._refusal
        # Decomposing adds to the guards.
        self.digest()
        try:
            with quietly():
                core = decompose(self.program)
        except CompileError as error:
            self._refusal = error
            raise
        has_guard = self._interface.has_guard
        if not has_guard:
            assert_input_sizes(core)
        writer = Writer(core, self._interface)
        with ExitStack() as cleanup:
            try:
                file = cleanup.enter_context(tempfile.TemporaryFile(prefix="dyntensor-"))
                writer.write(file, {GUARD_KEY: self._get_guards()} if has_guard else {})
            except OSError as error:
                raise CompileError(f"cannot write a temporary file: {error}") from None
            try:
                yield file
            except CompileError as error:
                raise writer.explain(error) from None

    def _get_guards(self) -> str:
        return get_guard(self.program) if self._interface.has_guard else ""


def _find_constants(arguments: Sequence[object]) -> list[int]:
    return [at for at, argument in enumerate(arguments) if isinstance(argument, ConstantArgument)]


def _read_key(key: object) -> object:
    return next(getattr(key, name) for name in ("key", "idx", "name") if hasattr(key, name))
