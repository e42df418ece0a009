#!/usr/bin/env python3
"""Runs the chart script that is named as the argument, and measures its bars."""

import json
import subprocess
import sys
from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"


def draw(results: str, *options: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, sys.argv[1], *options]
    return subprocess.run(command, input=results, capture_output=True, text=True, check=False)


line = {"name": "gemm", "dtype": "f16", "shape": [1, 2, 3], "device": "A <&> B", "flops": 8e14}
chart = draw(json.dumps(line | {"seconds": 2, "peers": {"cublas": 1, "triton": 4}}))
root = ElementTree.fromstring(chart.stdout)
ours, cublas, triton = (float(bar.attrib["width"]) for bar in root.findall(SVG + "rect")[1:])
assert (ours, cublas) == (2 * triton, 4 * triton)
words = [text.text for text in root.findall(SVG + "text")]
assert words[0] == "A <&> B, in TFLOP/s"
assert words[2:] == ["Tilewright", "400", "cuBLAS", "800", "Triton", "200"]

layers = [
    line | {"label": label, "seconds": seconds, "peers": {"pytorch": 4}}
    for label, seconds in [("level", 4), ("ahead", 1), ("behind", 8)]
]
root = ElementTree.fromstring(draw("\n".join(map(json.dumps, layers)), "--ratios").stdout)
behind, level, ahead = (float(bar.attrib["width"]) for bar in root.findall(SVG + "rect")[1:])
assert (level, ahead) == (2 * behind, 4 * behind)
words = [text.text for text in root.findall(SVG + "text")]
assert words[1:] == ["behind", "0.50", "level", "1.00", "ahead", "4.00"]

for bad, cause in [("", "no results"), ("{", "cannot read"), (json.dumps(line), "'seconds'")]:
    refusal = draw(bad)
    assert refusal.returncode == 1
    assert cause in refusal.stderr
