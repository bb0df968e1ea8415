from collections.abc import Callable
from typing import Any, overload

from dyntensor.functions import Dispatcher

MAX_THREADS: int

def default_thread_count(root: str = "") -> int: ...
def default_memory_limit(root: str = "") -> int: ...
def cpu_features() -> str: ...

class ValueSpec:
    name: str
    dtype: str
    shape: list[int] | None
    axis_names: list[str]
    is_list: bool
    is_optional: bool
    is_shape_only: bool

class Model:
    threads: int
    memory_limit: int
    metadata: dict[str, str]
    bound_inputs: list[tuple[ValueSpec, bytes]]
    def __init__(self, path: bytes, threads: int, memory_limit: int, /) -> None: ...
    def release_memory(self) -> None: ...
    def read(self, offset: int, count: int, /) -> bytes: ...

class Function:
    inputs: list[ValueSpec]
    outputs: list[ValueSpec]
    def __init__(self, model: Model, is_for_shapes: bool, /) -> None: ...
    def check_carries(self, carries: list[tuple[int, int]], /) -> None: ...
    def call(
        self,
        inputs: object,
        timeout: float | None,
        dispatcher: Dispatcher | None,
        events: list[tuple[str, int, int, int, int]] | None,
        poll: Callable[[], None] | None = None,
        out: dict[int, tuple[Any, object]] | None = None,
        /,
    ) -> dict[str, Any] | None: ...

class Stream:
    @overload
    def __init__(
        self, function: Function, carries: list[tuple[int, int]], initial: dict[str, object], /
    ) -> None: ...
    @overload
    def __init__(self, other: Stream, /) -> None: ...
    def call(
        self,
        inputs: object,
        timeout: float | None,
        dispatcher: Dispatcher | None,
        poll: Callable[[], None] | None,
        out: dict[int, tuple[Any, object]] | None,
        /,
    ) -> dict[str, Any] | None: ...
    def reset(self) -> None: ...
    def copy_state(self) -> dict[str, Any]: ...
