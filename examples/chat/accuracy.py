#!/usr/bin/env python3
"""Compares the chat example's logits on a text with those of transformers or of llama.cpp."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Logits: TypeAlias = NDArray[np.float32]


def run_chat(program: Path, model: Path, text: str) -> tuple[list[int], Logits]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "logits"
        subprocess.run(
            [program, "--model", model, "--raw", "--logits", file, "--", text], check=True
        )
        words = np.fromfile(file, np.int32)
    count = words[0]
    return words[1 : 1 + count].tolist(), words[1 + count :].view(np.float32).reshape(count, -1)


def perplexity(tokens: list[int], logits: Logits) -> float:
    before = logits[:-1].astype(np.float64)
    surprise = np.logaddexp.reduce(before, axis=1) - before[np.arange(len(before)), tokens[1:]]
    return float(np.exp(surprise.mean()))


def is_like_transformers(folder: Path, tokens: list[int], ours: Logits) -> bool:
    import torch
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    with torch.no_grad():
        theirs = model(torch.tensor([tokens])).logits[0].numpy()
    error = float(np.abs(ours - theirs).max())
    print(f"{len(tokens)} tokens: the logits differ from those of transformers by {error:.1e}")
    return error <= 1e-3


def is_like_llama_cpp(model: Path, tokens: list[int], ours: Logits) -> bool:
    from llama_cpp import Llama

    peer = Llama(str(model), n_ctx=len(tokens), logits_all=True, verbose=False)
    peer.eval(tokens)
    found, wanted = (perplexity(tokens, each) for each in (ours, peer.scores[: len(tokens)]))
    print(f"{len(tokens)} tokens: the perplexity is {found:.3f}, and llama.cpp's {wanted:.3f}")
    return abs(found / wanted - 1) <= 0.01


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chat", type=Path, help="the built example")
    parser.add_argument("model", type=Path, help="a GGUF file")
    parser.add_argument("text", type=Path)
    parser.add_argument("--transformers", type=Path, help="the folder that an F32 model came from")
    options = parser.parse_args()
    tokens, ours = run_chat(options.chat, options.model, options.text.read_text(encoding="utf-8"))
    if options.transformers:
        sys.exit(not is_like_transformers(options.transformers, tokens, ours))
    sys.exit(not is_like_llama_cpp(options.model, tokens, ours))


if __name__ == "__main__":
    main()
