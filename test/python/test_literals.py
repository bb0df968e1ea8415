"""Values, sizes and names as people type them."""

import argparse
import math

import numpy as np
import pytest
from dyntensor import ValueInfo
from dyntensor.cli.literals import parse_bytes, parse_seconds, parse_sizes, parse_value
from dyntensor.options import read_cpu


@pytest.mark.parametrize(
    ("text", "dtype", "want"),
    [
        ("[.5, 1., +2, -1E-2]", None, [0.5, 1.0, 2, -0.01]),
        ("[[1 2]\n [ 3 4 ]]", None, [[1, 2], [3, 4]]),
        ("(1,)", None, [1]),
        ("'[]'", None, []),
        ("1,2,3", None, [1, 2, 3]),
        ("2,3", "int64", [2, 3]),
        ("[-inf, NaN, Infinity]", None, [-math.inf, math.nan, math.inf]),
        ("[TRUE, false]", None, [True, False]),
        ("[1, 0]", "bool", [True, False]),
        ("[1e3, 2.0, 1_000, 0x10, 07]", "int32", [1000, 2, 1000, 16, 7]),
        ("9007199254740993", "int64", 2**53 + 1),
        ("1.5", "int64", 1.5),
        ("\N{MINUS SIGN}0", "float32", -0.0),
        ("null", "float32", None),
    ],
)
def test_values(text, dtype, want):
    info = dtype and ValueInfo("x", np.dtype(dtype), None)
    assert repr(parse_value(text, info)) == repr(want)


@pytest.mark.parametrize(
    "text", ["", "1,5", "1,000", "1,234.5", "[1,000]", "[1,5 2,5]", "[1", "[1,,2]", "[,]", "1.2.3"]
)
def test_unclear_values(text):
    with pytest.raises(ValueError, match=r"ambiguous|do not match|not a number"):
        parse_value(text)


def test_sizes():
    for text in (
        "1,30,?",
        "1X30x-1",
        "(1, 30, None)",
        "[1 30 *]",
        "1 \N{MULTIPLICATION SIGN} 30 x ?",
    ):
        assert parse_sizes(text) == [1, 30, None]
    assert [parse_sizes(text) for text in ("()", "0,", "1,000", "1,,2")] == [[], [0], None, None]


def test_quantities():
    sizes = {"77": 77, "2g": 2 << 30, "1.5 MiB": 3 << 19, "3kB": 3000, "1e6": 10**6}
    assert {text: parse_bytes(text) for text in sizes} == sizes
    times = {".5": 0.5, "20ms": 0.02, "2 min": 120, "inf": math.inf}
    assert {text: parse_seconds(text) for text in times} == times
    for text in "1,5G", "2 furlongs", "-1":
        with pytest.raises(argparse.ArgumentTypeError, match="such as"):
            parse_bytes(text)


def test_cpus():
    names = {
        "native": "host",
        "x86_64": "x86-64",
        "X86_64_V3": "x86-64-v3",
        "AVX-512": "x86-64-v4",
        "Zen 4": "znver4",
        " Haswell": "haswell",
    }
    assert {text: read_cpu(text) for text in names} == names
