#!/usr/bin/env python3
"""Draws the lines of `./dev bench ... --json` as an SVG bar chart, on standard output.

Each line becomes a group of bars, ours first, whose lengths are speeds. With --ratios it becomes
one bar, our speed over its first peer's, and the worst comes first.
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
RATIOS_LEFT = 310
PARITY = 175  # The length of a ratio of 1. Bars end at twice that.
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


def bar(left: int, y: int, length: float, colour: str) -> str:
    return f'<rect x="{left}" y="{y + 2}" width="{length:.1f}" height="{ROW - 4}" fill="{colour}"/>'


def picture(title: str, parts: list[str], bottom: int) -> str:
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + MARGIN}" '
            f'font-family="sans-serif" font-size="13" fill="{INK}">',
            '<rect width="100%" height="100%" fill="white"/>',
            text(MARGIN, MARGIN, title, 'font-size="15" font-weight="bold"'),
            *parts,
            "</svg>",
        ]
    )


def draw_ratios(title: str, lines: list[dict[str, Any]]) -> str:
    ratios = sorted(
        (next(iter(line["peers"].values())) / line["seconds"], line.get("label", line["name"]))
        for line in lines
        if line["peers"]
    )
    if not ratios:
        raise ValueError("no line has a peer")
    parts = []
    y = top = MARGIN + 2 * ROW
    for ratio, name in ratios:
        length = PARITY * min(ratio, 2)
        parts += [
            text(RATIOS_LEFT - 8, y, name, 'text-anchor="end"'),
            bar(RATIOS_LEFT, y, length, OURS),
            text(RATIOS_LEFT + max(length, PARITY) + 6, y, f"{ratio:.2f}"),
        ]
        y += ROW
    parts.append(f'<path d="M{RATIOS_LEFT + PARITY} {top}V{y}" stroke="{INK}"/>')
    return picture(f"{title}: our speed over the peer's", parts, y)


def draw(title: str, groups: list[Group]) -> str:
    fastest = max(speed for group in groups for speed in group.speeds.values())
    unit, unit_name = (1e12, "TFLOP/s") if fastest >= 1e13 else (1e9, "GFLOP/s")
    parts = []
    y = MARGIN + ROW
    for group in groups:
        y += ROW // 2
        parts.append(text(MARGIN, y, group.title, 'font-weight="bold"'))
        y += ROW
        for place, (name, speed) in enumerate(group.speeds.items()):
            length = LONGEST_BAR * speed / fastest
            parts += [
                text(BARS_LEFT - 8, y, name, 'text-anchor="end"'),
                bar(BARS_LEFT, y, length, THEIRS if place else OURS),
                text(BARS_LEFT + length + 6, y, f"{speed / unit:.0f}"),
            ]
            y += ROW
    return picture(f"{title}, in {unit_name}", parts, y)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="files of JSON lines; by default standard input")
    parser.add_argument("--title", help="by default the devices' names")
    parser.add_argument("--ratios", action="store_true", help="one bar for each line, worst first")
    options = parser.parse_args()
    try:
        with fileinput.input(options.files) as source:
            lines = [json.loads(line) for line in source if line.strip()]
        if not lines:
            sys.exit("error: there are no results to draw")
        title = options.title or ", ".join(dict.fromkeys(line["device"] for line in lines))
        if options.ratios:
            print(draw_ratios(title, lines))
        else:
            print(draw(title, [read_group(line) for line in lines]))
    except KeyError as missing:
        sys.exit(f"error: a line has no {missing}: only timings of kernels can be drawn")
    except (OSError, TypeError, ValueError) as error:
        sys.exit(f"error: cannot read the results: {error}")


if __name__ == "__main__":
    main()
