"""Runs the examples of the pages for MLIR engineers, and compares what they print.

An `mlir` block is the file that its first line names, a `console` block holds commands with their
output, and a `pycon` block is a doctest. In output, `...` stands for any text.
"""

import doctest
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run_commands(block):
    site = (ROOT / "build/test/lit.site.cfg.py").read_text()
    llvm_tools = re.search(r'llvm_tools_dir = "(.*)"', site)[1]
    environment = os.environ | {"PATH": os.pathsep.join([llvm_tools, os.environ["PATH"]])}
    for entry in re.split(r"^\$ ", block, flags=re.M)[1:]:
        command, want = re.split(r"(?<!\\)\n", entry, maxsplit=1)
        done = subprocess.run(
            command, shell=True, env=environment, capture_output=True, text=True, check=False
        )
        got = (done.stdout + done.stderr).strip()
        pattern = ".*".join(re.escape(part.strip()) for part in want.split("..."))
        assert re.match(pattern, got, re.S), f"{command} printed:\n{got}"
        assert (done.returncode != 0) == ("error:" in want)


@pytest.mark.parametrize("page", ["purity.md", "stages.md", "tutorial.md"])
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("build").symlink_to(ROOT / "build")
    text = (ROOT / "docs" / page).read_text()
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S)
    assert {"mlir", "console", "pycon"} <= {language for language, _ in blocks}
    for language, block in blocks:
        if language == "mlir":
            Path(block.split()[1]).write_text(block)
        elif language == "console":
            run_commands(block)
        elif language == "pycon":
            examples = doctest.DocTestParser().get_doctest(block, {}, page, page, 0)
            assert not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples).failed
