"""Shows that the time of `dyn-simplify` grows linearly with the program."""

from __future__ import annotations

import argparse
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

DYN_OPT = Path(__file__).parents[1] / "build/bin/dyn-opt"
TYPE = "tensor<?x?xf32>"

# Each block turns %x into %y. `$` makes its names unique.
SHAPE_ARITHMETIC = """
  %m$ = tensor.dim %x, %c0 : !t
  %n$ = tensor.dim %x, %c1 : !t
  %e$ = dyn.tanh %x : !t -> !t
  %s$ = dyn.dynamic_slice %e$ axes [0] from [%c0] to [%m$] step [%c1] : !t -> !t
  %r$ = dyn.dynamic_reshape %s$ to [%m$, %n$] : !t -> !t
  %y = dyn.add %r$, %other : !t, !t -> !t
"""
DEPENDENT_TOPKS = """
  %k$ = tensor.dim %x, %c1 : !t
  %v$, %i$ = dyn.dynamic_topk %other, %k$ axis 1 : !t -> !t, tensor<?x?xi64>
  %y = dyn.concat %x, %v$ axis 0 : !t, !t -> !t
"""
CONTROL_FLOW = """
  %b$ = scf.if %flag -> !t {
    %e$ = dyn.tanh %x : !t -> !t
    scf.yield %e$ : !t
  } else {
    %e$ = dyn.slice %x axes [0] from [1] to [1000] step [1] : !t -> !t
    scf.yield %e$ : !t
  }
  %y = scf.for %i$ = %c0 to %steps step %c1 iter_args(%h$ = %b$) -> !t {
    %e$ = dyn.mul %h$, %b$ : !t, !t -> !t
    scf.yield %e$ : !t
  }
"""


def repeat(block: str, ops: int) -> str:
    count = ops // len(re.findall(r"\b(?:dyn|scf|tensor)\.", block))
    body = "".join(
        block.replace("$", f"_{i}").replace("%x", f"%t{i}").replace("%y", f"%t{i + 1}")
        for i in range(count)
    )
    return f"""!t = {TYPE}
        func.func @main(%input: tensor<?x8xf32>, %other: !t, %flag: i1, %steps: index) -> !t {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %t0 = tensor.cast %input : tensor<?x8xf32> to !t
          {body}
          return %t{count} : !t
        }}"""


def chain_calls(ops: int) -> str:
    count = ops // 4
    functions = [
        f"""func.func {"private" if i else ""} @f{i}(%x: !t) -> !t {{
              %0 = dyn.tanh %x : !t -> !t
              %1 = call @f{i + 1}(%0) : (!t) -> !t
              return %1 : !t
            }}"""
        for i in range(count)
    ]
    last = f"func.func private @f{count}(%x: !t) -> !t {{ return %x : !t }}"
    return "\n".join([f"!t = {TYPE}", *functions, last])


PROGRAMS: dict[str, Callable[[int], str]] = {
    "shape arithmetic": lambda ops: repeat(SHAPE_ARITHMETIC, ops),
    "dependent topks": lambda ops: repeat(DEPENDENT_TOPKS, ops),
    "branches and loops": lambda ops: repeat(CONTROL_FLOW, ops),
    "chain of calls": chain_calls,
}


def measure(text: str) -> float:
    """Returns the seconds spent in the pipeline, without parsing and printing."""
    with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
        file.write(text)
        file.flush()
        options = ["--dyn-simplify", "--mlir-timing", "--mlir-disable-threading"]
        report = subprocess.run(
            [DYN_OPT, file.name, *options], capture_output=True, check=True, text=True
        ).stderr
    return float(re.findall(r"([\d.]+) \(\s*[\d.]+%\)\s+DynSimplify", report)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ops", type=int, nargs="+", default=[1000, 10000])
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    print(f"{'program':20}{'ops':>8}{'seconds':>10}{'us per op':>11}")
    for name, build in PROGRAMS.items():
        for ops in args.ops:
            seconds = min(measure(build(ops)) for _ in range(args.repeats))
            print(f"{name:20}{ops:8}{seconds:10.3f}{1e6 * seconds / ops:11.0f}")


if __name__ == "__main__":
    main()
