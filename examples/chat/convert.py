#!/usr/bin/env python3
"""Turns SmolLM2, as Hugging Face stores it, into a quantised GGUF file."""

import argparse
import json
import os
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 - It teaches NumPy the bfloat16 of the weights.
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file


def add_sizes(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    numbers = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(numbers, key=numbers.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def pair_neighbours(weights: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """RoPE turns the two halves of a head together in transformers, and neighbours in GGUF."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def convert(folder: Path, result: Path, quantisation: str) -> None:
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    part = result.with_name(f"{result.name}.{os.getpid()}.part")
    writer = gguf.GGUFWriter(part, "llama")
    add_sizes(writer, config)
    add_tokenizer(writer, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for source, stored in load_file(folder / "model.safetensors").items():
        name = names.get_name(source, try_suffixes=[".weight"]) or source
        weights = stored.astype(np.float32)
        if ".attn_q." in name:
            weights = pair_neighbours(weights, config["num_attention_heads"])
        if ".attn_k." in name:
            weights = pair_neighbours(weights, config["num_key_value_heads"])
        kind = gguf.GGMLQuantizationType["F32" if weights.ndim == 1 else quantisation]
        # The embedding gives the logits too, and so keeps 8 bits, as in llama.cpp's own files.
        if name == "token_embd.weight" and quantisation.startswith("Q"):
            kind = gguf.GGMLQuantizationType.Q8_0
        writer.add_tensor(name, gguf.quants.quantize(weights, kind), raw_dtype=kind)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        part.replace(result)
    finally:
        part.unlink(missing_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with the weights, configuration and tokenizer")
    parser.add_argument("result", type=Path)
    parser.add_argument("quantisation", choices=["Q4_0", "Q4_1", "Q5_0", "Q8_0", "F16", "F32"])
    options = parser.parse_args()
    convert(options.folder, options.result, options.quantisation)


if __name__ == "__main__":
    main()
