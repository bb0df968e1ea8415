from collections.abc import Callable

from dyntensor.options import Options
from dyntensor.source import Source

def compile(
    source: Source, library_path: bytes, options: Options, progress: Callable[[str], None] | None
) -> list[bytes]: ...
def inspect(
    source: Source, stage: str, options: Options, progress: Callable[[str], None] | None
) -> str: ...
