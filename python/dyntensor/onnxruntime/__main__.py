"""usage: python -m dyntensor.onnxruntime [--fallback] (SCRIPT | -m MODULE | -c CODE) [ARGS...]

Runs a Python program that imports `onnxruntime`, with DynTensor in its place.

  --fallback  let ONNX Runtime run the models that cannot be compiled, with a warning
"""

import os
import re
import sys

from dyntensor.onnxruntime import install


def main() -> None:
    arguments = sys.argv[1:]
    # Python's own options stand before `-m dyntensor.onnxruntime`.
    options = sys.orig_argv[1 : len(sys.orig_argv) - len(arguments) - 1]
    if options and re.fullmatch(r"-\w*m", options[-1]):
        options[-1:] = [] if options[-1] == "-m" else [options[-1][:-1]]
    fallback = arguments[:1] == ["--fallback"]
    program = arguments[fallback:]
    if program[:1] in ([], ["-h"], ["--help"]):
        print(__doc__, end="", file=sys.stdout if program else sys.stderr)
        sys.exit(0 if program else 2)
    if sys.flags.ignore_environment or sys.flags.no_site:
        sys.exit("dyntensor.onnxruntime needs PYTHONPATH and `site`, so leave out -E, -I and -S")
    install(fallback=fallback)
    # A fresh Python gives the program the `__main__`, path and modules that it would have had.
    os.execv(sys.executable, [sys.executable, *options, *program])


if __name__ == "__main__":
    main()
