"""Draws a graph of nodes and edges. An edge whose shape is dynamic is red and dashed."""

from __future__ import annotations

import statistics
from collections import defaultdict
from html import escape
from typing import Any, TypeAlias

from dyntensor.progress import printable

Graph: TypeAlias = dict[str, list[dict[str, Any]]]

_DYNAMIC, _STATIC = "#c62828", "#555555"
_BOX_WIDTH, _BOX_HEIGHT, _COLUMN, _ROW, _MARGIN = 190, 36, 230, 76, 20
_LONGEST_LABEL = 28


def draw_dot(graph: Graph) -> str:
    def quote(*lines: str) -> str:
        escaped = (printable(line).replace("\\", "\\\\").replace('"', '\\"') for line in lines)
        return '"' + "\\n".join(filter(None, escaped)).replace("&", "&amp;") + '"'

    lines = ["digraph model {", "  node [shape=box];"]
    for index, node in enumerate(graph["nodes"]):
        lines.append(f"  n{index} [label={quote(node['op'], node['name'])}];")
    for edge in graph["edges"]:
        style = f', style=dashed, color="{_DYNAMIC}"' if edge["dynamic"] else ""
        lines.append(f"  n{edge['from']} -> n{edge['to']} [label={quote(edge['type'])}{style}];")
    return "\n".join([*lines, "}\n"])


def _lay_out(graph: Graph) -> list[tuple[int, int]]:
    """Returns the top left of each node: a row below its sources, in the nearest free column."""
    sources = defaultdict(list)
    for edge in graph["edges"]:
        sources[edge["to"]].append(edge["from"])
    cells: list[tuple[int, int]] = []
    taken: set[tuple[int, int]] = set()
    for node in range(len(graph["nodes"])):
        above = [cells[source] for source in sources[node]]
        row = max((row + 1 for _, row in above), default=0)
        column = statistics.median_low([column for column, _ in above] or [0])
        while (column, row) in taken:
            column += 1
        cells.append((column, row))
        taken.add((column, row))
    return [(_MARGIN + column * _COLUMN, _MARGIN + row * _ROW) for column, row in cells]


def _draw_text(x: int, y: int, text: str, style: str) -> str:
    text = printable(text)
    short = text if len(text) <= _LONGEST_LABEL else f"…{text[1 - _LONGEST_LABEL :]}"
    return f'<text x="{x}" y="{y}" {style}>{escape(short)}<title>{escape(text)}</title></text>'


def draw_svg(graph: Graph) -> str:
    corners = _lay_out(graph)
    width = max((x for x, _ in corners), default=0) + _COLUMN + _BOX_WIDTH // 2
    height = max((y for _, y in corners), default=0) + _ROW
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="monospace" font-size="11" style="background: white">'
    ]
    labels: dict[int, str] = {}
    for edge in graph["edges"]:
        (x1, y1), (x2, y2) = corners[edge["from"]], corners[edge["to"]]
        x1, y1, x2 = x1 + _BOX_WIDTH // 2, y1 + _BOX_HEIGHT, x2 + _BOX_WIDTH // 2
        # An edge that skips rows bends around the boxes between its ends.
        bend = -_COLUMN * 2 // 3 if x1 == x2 and y2 - y1 > _ROW else 0
        colour = _DYNAMIC if edge["dynamic"] else _STATIC
        dashes = ' stroke-dasharray="5 3"' if edge["dynamic"] else ""
        parts.append(
            f'<path d="M{x1} {y1} C{x1 + bend} {y1 + 30} {x2 + bend} {y2 - 30} {x2} {y2}" '
            f'fill="none" stroke="{colour}"{dashes}><title>{escape(edge["type"])}</title></path>'
        )
        text = edge["type"].removeprefix("tensor")
        labels.setdefault(edge["from"], _draw_text(x1 + 6, y1 + 13, text, f'fill="{colour}"'))
    for node, (x, y) in zip(graph["nodes"], corners, strict=True):
        fill = "#e3f2fd" if node["op"] in ("input", "output") else "#f5f5f5"
        parts += [
            f'<rect x="{x}" y="{y}" width="{_BOX_WIDTH}" height="{_BOX_HEIGHT}" rx="5" '
            f'fill="{fill}" stroke="{_STATIC}"/>',
            _draw_text(x + 4, y + 15, node["op"], 'font-weight="bold"'),
            _draw_text(x + 4, y + 29, node["name"], f'fill="{_STATIC}"'),
        ]
    return "\n".join([*parts, *labels.values(), "</svg>\n"])
