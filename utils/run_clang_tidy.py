"""Runs clang-tidy on the sources whose present content it has not yet passed.

A header counts as part of the source of the same name, or else of all sources in its folder.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CLANG_TIDY = "clang-tidy-22"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "dyntensor-clang-tidy"


def find_sources(build: Path) -> list[Path]:
    commands = json.loads((build / "compile_commands.json").read_text())
    files = {Path(command["file"]).resolve() for command in commands}
    folders = [ROOT / name for name in ("lib", "tools", "python")]
    return sorted(
        file for file in files if file.suffix == ".cpp" and any(map(file.is_relative_to, folders))
    )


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


def check(source: Path, build: Path) -> bool:
    stamp = get_stamp(source)
    command = [CLANG_TIDY, "--quiet", "-p", str(build), str(source)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    parser.add_argument("sources", type=Path, nargs="*", help="check only these")
    args = parser.parse_args()

    PASSED.mkdir(parents=True, exist_ok=True)
    sources = [source.resolve() for source in args.sources] or find_sources(args.build)
    pending = [source for source in sources if not get_stamp(source).exists()]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failed = sum(not passed for passed in pool.map(lambda s: check(s, args.build), pending))
    print(f"clang-tidy: {len(pending)} of {len(sources)} sources checked, {failed} with findings")
    return 1 if failed else 0


if __name__ == "__main__":
    raise SystemExit(main())
