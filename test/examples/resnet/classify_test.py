#!/usr/bin/env python3
"""Runs the classifier, whose path is the argument, with the smallest network that it takes."""

import json
import math
import struct
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

# The three features are the standardised colours, cut off at 0, and the first three logits are
# those. The other logits are their biases.
TENSORS: dict[str, tuple[list[int], list[float]]] = {
    "conv1.weight": ([3, 3, 7, 7], [i // 49 % 4 == 0 and i % 49 == 24 for i in range(441)]),
    "bn1.weight": ([3], [1, 1, 1]),
    "bn1.bias": ([3], [0, 0, 0]),
    "bn1.running_mean": ([3], [0, 0, 0]),
    "bn1.running_var": ([3], [1, 1, 1]),
    "fc.weight": ([6, 3], [i in (0, 4, 8) for i in range(18)]),
    "fc.bias": ([6], [0, 0, 0, 1, -2, -1]),
}
NAMES = ["red", "green", "blue", "fourth", "fifth", "sixth"]


def safetensors() -> bytes:
    header, data = {}, b""
    for name, (shape, values) in TENSORS.items():
        offsets = [len(data), len(data) + 4 * len(values)]
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": offsets}
        data += struct.pack(f"<{len(values)}f", *values)
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def png_of_one_pixel(colour: bytes) -> bytes:
    size = struct.pack(">IIBBBBB", 1, 1, 8, 2, 0, 0, 0)
    chunks = b"IHDR" + size, b"IDAT" + zlib.compress(b"\0" + colour), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def classify(folder: Path, *photos: str) -> subprocess.CompletedProcess[str]:
    command = [Path(sys.argv[1]).resolve(), "--weights", "weights", "--names", "names"]
    return subprocess.run([*map(str, command), *photos], cwd=folder, capture_output=True, text=True)


def check(folder: Path) -> None:
    (folder / "weights").write_bytes(safetensors())
    (folder / "names").write_text(json.dumps({"id2label": dict(enumerate(NAMES))}))
    (folder / "a red.png").write_bytes(png_of_one_pixel(b"\xff\0\0"))
    (folder / "blue.png").write_bytes(png_of_one_pixel(b"\0\0\xff"))

    result = classify(folder, "a red.png", "blue.png")
    assert result.returncode == 0, result.stderr
    _, layers, red, blue = (part.splitlines() for part in result.stdout.split("\n\n"))
    assert [line.split()[0] for line in layers[1:]] == ["conv1", "maxpool", "avgpool", "fc"], layers
    for lines, name, logit in (red, "red", 0.515 / 0.229), (blue, "blue", 0.594 / 0.225):
        share = math.exp(logit) / sum(map(math.exp, [logit, 0, 0, 1, -2, -1]))
        assert lines[1].split() == [f"{share:.1%}", name], lines
        assert [line.split()[1] for line in lines[2::3]] == ["fourth", "sixth"], lines

    in_batches = classify(folder, "blue.png", "a red.png", "a red.png", "--batch", "2")
    assert [part.splitlines() for part in in_batches.stdout.split("\n\n")[2:]] == [blue, red, red]

    result = classify(folder, "blue.png", "absent.png")
    assert result.returncode == 1, result
    assert result.stderr.startswith("error: absent.png: No such file"), result


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check(Path(scratch))
