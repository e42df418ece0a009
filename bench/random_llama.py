#!/usr/bin/env python3
"""Writes a GGUF file with Llama-3-8B's shapes and random weights in Q4_0, for `bench llm`."""

import argparse
import functools
import math
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

WIDTH, HIDDEN, HEADS, KEY_HEADS, VOCABULARY = 4096, 14336, 32, 8, 128256
Q4_0, Q6_K = gguf.GGMLQuantizationType.Q4_0, gguf.GGMLQuantizationType.Q6_K


@functools.cache
def random_matrix(rows: int, columns: int, kind: gguf.GGMLQuantizationType) -> NDArray[np.uint8]:
    """Its scales keep a product's results about half as large as its inputs."""
    random = np.random.default_rng(rows + columns)
    weights, size = gguf.GGML_QUANT_SIZES[kind]
    blocks = random.integers(0, 256, (rows, columns // weights, size), dtype=np.uint8)
    spread = 4.6 if kind == Q4_0 else 18.5 * 74
    signs = random.choice(np.array([-0.5, 0.5]), (*blocks.shape[:2], 1))
    scales = (signs / spread / math.sqrt(columns)).astype(np.float16)
    place = 0 if kind == Q4_0 else size - 2
    blocks[:, :, place : place + 2] = scales.view(np.uint8)
    return blocks.reshape(rows, -1)


def write(path: Path, layers: int) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(layers)
    writer.add_context_length(8192)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KEY_HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(VOCABULARY)
    writer.add_tokenizer_model("no_vocab")

    def add(name: str, rows: int, columns: int, kind: gguf.GGMLQuantizationType = Q4_0) -> None:
        writer.add_tensor(f"{name}.weight", random_matrix(rows, columns, kind), raw_dtype=kind)

    def add_norm(name: str) -> None:
        writer.add_tensor(f"{name}_norm.weight", np.ones(WIDTH, np.float32))

    add("token_embd", VOCABULARY, WIDTH)
    add_norm("output")
    add("output", VOCABULARY, WIDTH, Q6_K)
    of_keys = WIDTH // HEADS * KEY_HEADS
    for layer in range(layers):
        for name in ("attn", "ffn"):
            add_norm(f"blk.{layer}.{name}")
        for name, rows in {"q": WIDTH, "k": of_keys, "v": of_keys, "output": WIDTH}.items():
            add(f"blk.{layer}.attn_{name}", rows, WIDTH)
        for name in ("gate", "up"):
            add(f"blk.{layer}.ffn_{name}", HIDDEN, WIDTH)
        add(f"blk.{layer}.ffn_down", WIDTH, HIDDEN)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", type=Path)
    parser.add_argument("--layers", type=int, default=32)
    options = parser.parse_args()
    write(options.result, options.layers)


if __name__ == "__main__":
    main()
