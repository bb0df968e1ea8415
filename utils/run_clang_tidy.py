"""Runs clang-tidy on the sources whose present content it has not yet passed.

A header counts as part of the source of the same name, or else of all sources in its folder.
Walking MLIR's headers takes nearly all the time, so the sources of a layer are checked as one.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CLANG_TIDY = "clang-tidy-22"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "dyntensor-clang-tidy"
BATCH_SIZE = 30
PRIVATE_NAME = re.compile(
    r"^(?:static\s[^(=;]*?(\w+)(?:\[\])?\s*[(=;]"
    r"|(?:struct|class|enum class|using) (?!namespace)(\w+))",
    re.MULTILINE,
)


def find_flags(build: Path) -> dict[Path, tuple[str, ...]]:
    """Returns the compiler's flags for each of the project's sources."""
    folders = [ROOT / name for name in ("lib", "tools", "python")]
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if source.suffix == ".cpp" and any(map(source.is_relative_to, folders)):
            words = shlex.split(entry["command"])
            flags[source] = tuple(words[1 : words.index("-o")])
    return flags


def find_headers(source: Path) -> list[Path]:
    public = ROOT / "include" / "DynTensor" / Path(*source.relative_to(ROOT).parts[1:-1])
    return [
        header
        for header in sorted([*source.parent.glob("*.h"), *public.glob("*.h")])
        if header.stem == source.stem or not (source.parent / f"{header.stem}.cpp").exists()
    ]


def get_stamp(source: Path) -> Path:
    digest = hashlib.sha256(CLANG_TIDY.encode())
    for file in (ROOT / ".clang-tidy", source, *find_headers(source)):
        digest.update(file.read_bytes())
    return PASSED / digest.hexdigest()


def form_batches(sources: list[Path]) -> list[list[Path]]:
    """Keeps apart the sources that define the same name, or open different namespaces."""
    batches: list[tuple[list[Path], set[str], bool]] = []
    for source in sources:
        text = source.read_text()
        names = {"".join(groups) for groups in PRIVATE_NAME.findall(text)}
        opens_llvm = "using namespace llvm;" in text
        for members, taken, has_llvm in batches:
            if len(members) < BATCH_SIZE and taken.isdisjoint(names) and has_llvm == opens_llvm:
                members.append(source)
                taken.update(names)
                break
        else:
            batches.append(([source], names, opens_llvm))
    return [members for members, _, _ in batches]


def check(sources: list[Path], flags: tuple[str, ...]) -> bool:
    stamps = [get_stamp(source) for source in sources]
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as batch:
        batch.writelines(f'#include "{source}" // NOLINT\n' for source in sources)
        batch.flush()
        command = [CLANG_TIDY, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", batch.name]
        result = subprocess.run(
            [*command, "--", *flags], capture_output=True, text=True, check=False
        )
    if len(sources) > 1 and "clang-diagnostic-error" in result.stdout:
        # The sources clash in some other way.
        halves = [check(half, flags) for half in (sources[::2], sources[1::2])]
        return all(halves)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    for source, stamp in zip(sources, stamps, strict=True):
        if result.returncode == 0 or is_blameless(source, result.stdout):
            stamp.touch()
    return result.returncode == 0


def is_blameless(source: Path, findings: str) -> bool:
    """Returns true if the findings on a batch are all about its other sources."""
    blamed = {line.split(":")[0] for line in findings.splitlines() if ": error: " in line}
    return bool(blamed) and all(file.endswith(".cpp") and file != str(source) for file in blamed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    parser.add_argument("sources", type=Path, nargs="*", help="check only these")
    args = parser.parse_args()

    PASSED.mkdir(parents=True, exist_ok=True)
    flags = find_flags(args.build)
    sources = [source.resolve() for source in args.sources] or sorted(flags)
    pending = [source for source in sources if not get_stamp(source).exists()]
    groups = defaultdict(list)
    for source in pending:
        groups[flags[source], source.relative_to(ROOT).parts[1]].append(source)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        checks = [
            pool.submit(check, batch, shared_flags)
            for (shared_flags, _), group in groups.items()
            for batch in form_batches(group)
        ]
    print(f"clang-tidy checked {len(pending)} of {len(sources)} sources")
    return 0 if all(batch.result() for batch in checks) else 1


if __name__ == "__main__":
    raise SystemExit(main())
