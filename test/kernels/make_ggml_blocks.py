#!/usr/bin/env python3
"""Prints ggml_blocks.txt: random blocks of each format, and their weights as gguf reads them.

Each line has a format, the bytes of one block in hexadecimal, and its weights.
"""

import gguf
import numpy as np

FORMATS = ["Q4_0", "Q4_1", "Q5_0", "Q8_0", "Q4_K", "Q5_K", "Q6_K", "MXFP4", "F32", "F16", "BF16"]


def main() -> None:
    random = np.random.default_rng(1)
    for name in FORMATS:
        kind = gguf.GGMLQuantizationType[name]
        weights, size = gguf.GGML_QUANT_SIZES[kind]
        count = 0
        while count < (2 if weights == 256 else 3):
            if weights == 1:
                block = gguf.quants.quantize(random.uniform(-2, 2, 32).astype(np.float32), kind)
            else:
                block = random.integers(0, 256, size, dtype=np.uint8)
            with np.errstate(all="ignore"):
                values = gguf.quants.dequantize(block, kind)
            # Most random scales are absurd.
            if 0.5 < np.abs(values).max() < 4 and values.std() > 0.2:
                print(name, block.tobytes().hex(), *(f"{value:.9g}" for value in values))
                count += 1


if __name__ == "__main__":
    main()
