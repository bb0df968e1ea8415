from typing import Any

from numpy.typing import NDArray

MAX_THREADS: int

def default_thread_count() -> int: ...

class ValueSpec:
    name: str
    is_list: bool
    dtype: str
    shape: list[int] | None

class Model:
    inputs: list[ValueSpec]
    outputs: list[ValueSpec]
    threads: int
    def __init__(self, path: bytes, threads: int) -> None: ...
    def run(self, inputs: list[list[NDArray[Any]]]) -> list[list[NDArray[Any]]]: ...
