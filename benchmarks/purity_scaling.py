"""Times dyn-infer-purity on call graphs of 1,000 and 10,000 functions."""

import argparse
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

DYN_OPT = Path(__file__).parents[1] / "build/bin/dyn-opt"

# Each gives the callees of one function out of `count`. The last function is impure.
GRAPHS: dict[str, Callable[[int, int], list[int]]] = {
    "chain": lambda index, count: [index + 1] if index + 1 < count else [],
    "ring": lambda index, count: [(index + 1) % count],
    "ring with a hub": lambda index, count: (
        [0, index - 1, (index + 1) % count] if index else list(range(count))
    ),
}


def write_module(path: Path, get_callees: Callable[[int, int], list[int]], count: int) -> None:
    lines = []
    for index in range(count):
        lines.append(f"func.func @f{index}(%x: f32) {{")
        lines += [f"  call @f{callee}(%x) : (f32) -> ()" for callee in get_callees(index, count)]
        lines += ["  vector.print %x : f32"] * (index + 1 == count)
        lines.append("  return\n}")
    path.write_text("\n".join(lines))


def time_pass(path: Path, count: int) -> float:
    """Returns the seconds of the pass alone, without parsing, verifying and printing."""
    options = ["--dyn-infer-purity", "--mlir-timing", "--verify-each=false"]
    done = subprocess.run(
        [DYN_OPT, path, "--mlir-disable-threading", *options],
        capture_output=True,
        text=True,
        check=True,
    )
    found = re.search(r"([\d.]+) \([ \d.]+%\) +InferPurityPass", done.stderr)
    if not found or done.stdout.count("purity<impure>") != count:
        raise SystemExit(f"not all {count} functions were inferred to be impure")
    return float(found[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[1_000, 10_000])
    counts = parser.parse_args().counts
    print(f"{'functions':16}" + "".join(f"{count:>12,}" for count in counts))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "graph.mlir"
        for name, get_callees in GRAPHS.items():
            row = f"{name:16}"
            for count in counts:
                write_module(path, get_callees, count)
                row += f"{1000 * min(time_pass(path, count) for _ in range(3)):9.1f} ms"
            print(row)


if __name__ == "__main__":
    main()
