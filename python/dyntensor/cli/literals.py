"""Reads values, sizes and durations as people type them."""

from __future__ import annotations

import argparse
import json
import re
from collections.abc import Mapping
from decimal import Decimal

from dyntensor.values import ValueInfo, is_float

_DIGITS = r"\d+(?:_\d+)*"
_NUMBER = rf"(?:{_DIGITS}(?:\.\d*)?|\.\d+)(?:e[-+]?\d{{1,4}})?"
_THOUSANDS = r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?"
_WORDS = {"true": True, "false": False, "null": None, "none": None}
_DYNAMIC = ("?", "none", "-1", "*")
_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in [("", 1024), ("i", 1024), ("ib", 1024), ("b", 1000)]
}
_SECONDS = {"": 1, "us": 1e-6, "ms": 1e-3, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600}
_PLAIN = str.maketrans("()\N{MINUS SIGN}\N{MULTIPLICATION SIGN}", "[]-x")


def _normalize(text: str) -> str:
    """Also drops the quotes that not every shell does."""
    return text.strip().strip("'\"").lower().translate(_PLAIN)


def _parse_element(word: str, info: ValueInfo | None) -> object:
    if word in _WORDS:
        return _WORDS[word]
    if re.fullmatch(r"[-+]?(inf|infinity|nan)", word):
        return float(word)
    if re.fullmatch(r"[-+]?0x[0-9a-f]+", word):
        return int(word, 16)
    if not re.fullmatch(rf"[-+]?{_NUMBER}", word):
        raise ValueError(f"{word!r} is not a number")
    number = Decimal(word)
    if info and info.dtype.kind == "b" and number in (0, 1):
        return bool(number)
    if info and is_float(info.dtype):
        return float(number)
    is_whole = number == int(number) if info else re.fullmatch(rf"[-+]?{_DIGITS}", word)
    return int(number) if is_whole else float(number)


def parse_value(text: str, info: ValueInfo | None = None) -> object:
    """Reads a number or nested lists, as JSON, Python or NumPy write them. Raises ValueError."""
    text = _normalize(text)
    has_fractions = info is None or is_float(info.dtype)
    if (
        re.fullmatch(rf"[-+]?{_THOUSANDS}", text)
        or re.search(r"(?<![\d.])\d+,0\d\d(?!\d)", text)
        or (has_fractions and re.fullmatch(r"[-+]?\d+,\d+(e[-+]?\d+)?", text))
    ):
        raise ValueError("its comma is ambiguous; write a number as 1000.5, and a list as [1, 5]")
    if "," not in text:
        text = re.sub(r"(?<=[^\s\[])\s+(?=[^\s\]])", ",", text)
    if "," in text and not text.startswith("["):
        text = f"[{text}]"
    text = re.sub(r"(?<=[^\s\[,])\s*,\s*]", "]", text)
    text = re.sub(r"[^\s\[\],]+", lambda word: json.dumps(_parse_element(word[0], info)), text)
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise ValueError("its brackets or commas do not match") from None


def parse_sizes(text: str) -> list[int | None] | None:
    """Reads 1,3,? or 1x3x? or (1, 3, None). Returns None for anything else."""
    text = _normalize(text).strip(" [],")
    words = re.split(r"\s*[,x]\s*|\s+", text) if text else []
    # A leading zero tells of a separator of thousands.
    if not all(word in _DYNAMIC or re.fullmatch(rf"0|(?!0){_DIGITS}", word) for word in words):
        return None
    return [None if word in _DYNAMIC else int(word) for word in words]


def _parse_quantity(text: str, units: Mapping[str, float], examples: str) -> Decimal:
    match = re.fullmatch(rf"\+?({_NUMBER})\s*([a-z]*)", _normalize(text))
    if not match or match[2] not in units:
        raise argparse.ArgumentTypeError(f"expected {examples}, but got {text!r}")
    return Decimal(match[1]) * Decimal(str(units[match[2]]))


def parse_bytes(text: str) -> int:
    """As in GNU's tools, G and GiB are powers of 1024, and GB is a power of 1000."""
    return int(_parse_quantity(text, _BYTES, "a size such as 1000000, 512M or 1.5GB"))


def parse_seconds(text: str) -> float:
    if _normalize(text) in ("inf", "infinity"):
        return float("inf")
    return float(_parse_quantity(text, _SECONDS, "a time such as 1.5, 200ms or 2min"))
