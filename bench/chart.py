#!/usr/bin/env python3
"""Draws the lines of `./dev bench ... --json` as an SVG bar chart, on standard output.

Each line becomes a group of bars, ours first, whose lengths are speeds.
"""

import argparse
import fileinput
import json
import sys
from dataclasses import dataclass
from html import escape
from typing import Any

WIDTH = 720
MARGIN = 16
BARS_LEFT = 150
LONGEST_BAR = 470
ROW = 20
OURS, THEIRS, INK = "#1f6feb", "#9aa4af", "#1f2328"
NAMES = {
    "clblast": "CLBlast",
    "cublas": "cuBLAS",
    "cudnn": "cuDNN",
    "flash": "FlashAttention-2",
    "openblas": "OpenBLAS",
    "pytorch": "PyTorch",
    "triton": "Triton",
}


@dataclass
class Group:
    title: str
    speeds: dict[str, float]  # In FLOP/s.


def read_group(line: dict[str, Any]) -> Group:
    words = [f"{line['name']} {line['dtype']}", " \u00d7 ".join(map(str, line["shape"]))]
    words += [flag.replace("_", " ") for flag in ("causal", "transpose_b") if line.get(flag)]
    seconds = {"Tilewright": line["seconds"]}
    seconds |= {NAMES.get(peer, peer): time for peer, time in line["peers"].items()}
    return Group(", ".join(words), {name: line["flops"] / time for name, time in seconds.items()})


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y + 14:.0f}" {style}>{escape(words)}</text>'


def draw(title: str, groups: list[Group]) -> str:
    fastest = max(speed for group in groups for speed in group.speeds.values())
    unit, unit_name = (1e12, "TFLOP/s") if fastest >= 1e13 else (1e9, "GFLOP/s")
    parts = [text(MARGIN, MARGIN, f"{title}, in {unit_name}", 'font-size="15" font-weight="bold"')]
    y = MARGIN + ROW
    for group in groups:
        y += ROW // 2
        parts.append(text(MARGIN, y, group.title, 'font-weight="bold"'))
        y += ROW
        for place, (name, speed) in enumerate(group.speeds.items()):
            length = LONGEST_BAR * speed / fastest
            parts += [
                text(BARS_LEFT - 8, y, name, 'text-anchor="end"'),
                f'<rect x="{BARS_LEFT}" y="{y + 2}" width="{length:.1f}" height="{ROW - 4}" '
                f'fill="{THEIRS if place else OURS}"/>',
                text(BARS_LEFT + length + 6, y, f"{speed / unit:.0f}"),
            ]
            y += ROW
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + MARGIN}" '
            f'font-family="sans-serif" font-size="13" fill="{INK}">',
            '<rect width="100%" height="100%" fill="white"/>',
            *parts,
            "</svg>",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="files of JSON lines; by default standard input")
    parser.add_argument("--title", help="by default the devices' names")
    options = parser.parse_args()
    try:
        with fileinput.input(options.files) as source:
            lines = [json.loads(line) for line in source if line.strip()]
        groups = [read_group(line) for line in lines]
        devices = ", ".join(dict.fromkeys(line["device"] for line in lines))
    except KeyError as missing:
        sys.exit(f"error: a line has no {missing}: only timings of kernels can be drawn")
    except (OSError, TypeError, ValueError) as error:
        sys.exit(f"error: cannot read the results: {error}")
    if not groups:
        sys.exit("error: there are no results to draw")
    print(draw(options.title or devices, groups))


if __name__ == "__main__":
    main()
