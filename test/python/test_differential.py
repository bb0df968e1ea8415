"""Runs a slice of the differential tester, whose command can run any number of graphs."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(("graphs", "flags"), [(45, []), (10, ["--quantized"])])
def test_random_graphs_match_onnxruntime(tmp_path, graphs, flags):
    tester = Path(__file__).with_name("differential")
    command = [sys.executable, tester, f"--graphs={graphs}", f"--save={tmp_path}", *flags]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert f"{graphs} graphs agree, 0 do not" in result.stdout, result.stdout + result.stderr
