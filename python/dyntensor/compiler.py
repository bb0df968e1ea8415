"""Compiles a model to a shared library, and loads that."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias, TypeVar

from dyntensor.cache import DRAFT_PREFIX, Cache
from dyntensor.errors import CompileError, LoadError
from dyntensor.functions import Dispatcher
from dyntensor.model import Functions, Limits, Model
from dyntensor.options import (
    CPUs,
    Options,
    Paths,
    Shapes,
    read_constants,
    read_cpu,
    read_libraries,
    read_precision,
    read_shapes,
)
from dyntensor.source import ModelSource, Source, read_source

Progress: TypeAlias = Callable[[str], None]
T = TypeVar("T")


def compile(
    model: ModelSource | Source,
    *,
    threads: int | None = None,
    memory_limit: int | None = None,
    cpu: CPUs = "host",
    precision: str = "f32",
    shapes: Shapes | None = None,
    constants: Mapping[str, object] | None = None,
    functions: Functions | None = None,
    libraries: Paths = (),
    simplify: bool = True,
    exact_nonfinite: bool = False,
    profile: bool = False,
    progress: Progress | None = None,
) -> Model:
    """Compiles a model once, for inputs of every size, or takes it from the compile cache.

    Args:
        model: The path of an `.onnx`, `.mlir` or `.pt2` file, MLIR text, an `onnx.ModelProto` or
            its bytes, or a `torch.export.ExportedProgram`.
        threads: The most threads that one call uses; by default, one per available CPU.
        memory_limit: The most bytes that one call holds; by default, what the machine allows.
        cpu: LLVM's name of the CPU to generate code for, such as "x86-64-v3". With a list, the
            library holds code for each, and runs the best that the machine allows.
        precision: "bf16" multiplies by weights in bfloat16, where the CPU has the instruction.
        shapes: Sizes to specialise inputs for, with None for an axis that stays dynamic.
        constants: Values to specialise inputs for. `run` no longer needs these inputs.
        functions: Python callables that define the program's external functions, or stand for
            its arguments of function type.
        libraries: Shared libraries that define its other external functions.
        simplify: False leaves out the rewrites from dyn to dyn.
        exact_nonfinite: Computes every convolution directly, without Winograd's algorithm, and
            the hidden keys of an attention that is spelled out.
        profile: Builds in the timers that `Model.profile` reads.
        progress: Is told each activity of the compiler as it begins.

    Raises:
        CompileError: The model cannot be read, is malformed or uses an unsupported op; or the
            compiler lacks memory, disk space or threads.
    """
    limits = Limits.check(threads, memory_limit)
    dispatcher = None if functions is None else Dispatcher(functions)
    options = Options(
        cpu=read_cpu(cpu),
        precision=read_precision(precision),
        simplify=bool(simplify),
        exact_nonfinite=bool(exact_nonfinite),
        profile=bool(profile),
        shapes=read_shapes(shapes),
        constants=read_constants(constants),
        host_functions=tuple(dispatcher.names if dispatcher else ()),
        libraries=read_libraries(libraries),
    )
    return build(
        read_source(model), options, lambda library: Model(library, limits, dispatcher), progress
    )


def explain_shapes(
    model: ModelSource,
    *,
    shapes: Shapes | None = None,
    constants: Mapping[str, object] | None = None,
) -> str:
    """Says, for each size of an output that stays dynamic, what it is and where it comes from."""
    options = Options(shapes=read_shapes(shapes), constants=read_constants(constants))
    return inspect(read_source(model), "shapes", options)


def build(
    source: Source, options: Options, use: Callable[[Path], T], progress: Progress | None = None
) -> T:
    """Returns what `use` makes of the model's library, which may be deleted afterwards."""
    cache = Cache.open(source, options)
    if cache and (entry := cache.find()):
        # Another process may evict the entry at any moment.
        with suppress(LoadError, FileNotFoundError):
            return use(entry)

    if cache:
        activities = []

        def follow(activity: str) -> None:
            activities.append(activity)
            if progress:
                progress(activity)

        try:
            return _build_anew(source, options, use, follow, cache)
        except (CompileError, FileNotFoundError):
            # Only the first step and the last depend on the cache's folder, which may be
            # read-only, full, deleted, or on a file system that does not allow execution.
            if activities and activities[-1] != "linking":
                raise
    return _build_anew(source, options, use, progress, None)


def _build_anew(
    source: Source,
    options: Options,
    use: Callable[[Path], T],
    progress: Progress | None,
    cache: Cache | None,
) -> T:
    # A hit is worth keeping free of these.
    import shutil  # noqa: PLC0415
    import tempfile  # noqa: PLC0415

    from dyntensor import _compiler  # noqa: PLC0415

    try:
        folder = Path(tempfile.mkdtemp(prefix=DRAFT_PREFIX, dir=cache.folder if cache else None))
    except OSError as error:
        raise CompileError(f"cannot create a temporary folder: {error}") from None
    try:
        library = folder.absolute() / "model.so"
        external_files = _compiler.compile(source, library, options, progress)
        result = use(library)
        if cache:
            cache.store(library, external_files)
        return result
    except LoadError as error:
        if not str(error).endswith("another architecture"):
            raise
        raise LoadError(
            f"code for {options.cpu} cannot run on this machine; "
            "`dyntensor compile` writes a library for another"
        ) from None
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def inspect(source: Source, stage: str, options: Options, progress: Progress | None = None) -> str:
    """Returns the text of a stage of compilation; `dyntensor inspect --help` lists them."""
    from dyntensor import _compiler  # noqa: PLC0415 - running a model does not need it.

    return _compiler.inspect(source, stage, options, progress)
