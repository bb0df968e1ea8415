"""Runs a slice of the differential tester, whose command can run any number of graphs."""

import subprocess
import sys
from pathlib import Path

GRAPHS = 45


def test_random_graphs_match_onnxruntime(tmp_path):
    tester = Path(__file__).with_name("differential")
    command = [sys.executable, tester, f"--graphs={GRAPHS}", f"--save={tmp_path}"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert f"{GRAPHS} graphs agree, 0 do not" in result.stdout, result.stdout + result.stderr
