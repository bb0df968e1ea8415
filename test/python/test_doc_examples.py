"""Runs the examples of the pages for MLIR engineers, and compares what they print.

An `mlir` block is the file that its first line names, a `console` block holds commands with their
output, and a `pycon` block is a doctest. In output, `...` stands for any text. The commands for
IREE run only where it is installed.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from stock_tools import TOOLS

ROOT = Path(__file__).parents[2]
PATH = os.pathsep.join([TOOLS, str(Path(sys.executable).parent), os.environ["PATH"]])


def run_commands(block):
    environment = os.environ | {"PATH": PATH}
    for entry in re.split(r"^\$ ", block, flags=re.M)[1:]:
        command, want = re.split(r"(?<!\\)\n", entry, maxsplit=1)
        done = subprocess.run(
            command, shell=True, env=environment, capture_output=True, text=True, check=False
        )
        got = (done.stdout + done.stderr).strip()
        pattern = ".*".join(re.escape(part.strip()) for part in want.split("..."))
        assert re.match(pattern, got, re.S), f"{command} printed:\n{got}"
        assert (done.returncode != 0) == ("error:" in want)


@pytest.mark.parametrize(
    "page", ["external-code.md", "other-tools.md", "purity.md", "stages.md", "tutorial.md"]
)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("build").symlink_to(ROOT / "build")
    text = (ROOT / "docs" / page).read_text()
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S)
    assert {"console", "pycon"} & {language for language, _ in blocks}
    for language, block in blocks:
        if language == "mlir":
            Path(block.split()[1]).write_text(block)
        elif language == "console" and (
            "iree-" not in block or shutil.which("iree-opt", path=PATH)
        ):
            run_commands(block)
        elif language == "pycon":
            examples = doctest.DocTestParser().get_doctest(block, {}, page, page, 0)
            assert not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples).failed
