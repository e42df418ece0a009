#!/usr/bin/env python3
"""usage: chat_test.py CHAT

Runs the chat example on small random models, beside the same sums in NumPy.
"""

import os
import string
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

import gguf
import numpy as np

CHAT = sys.argv.pop(1)
WIDTH, HIDDEN, HEADS, CACHE_HEADS, LAYERS = 64, 96, 4, 2, 2
HEAD = WIDTH // HEADS
TOKENS = [*string.ascii_lowercase, "Ċ", "QQ", "Q", "<end>"]
PROMPT = "thequickbrownfoxjumpsoverthelazydog"
SHAPES = {
    "attn_norm": [WIDTH],
    "attn_q": [WIDTH, WIDTH],
    "attn_k": [CACHE_HEADS * HEAD, WIDTH],
    "attn_v": [CACHE_HEADS * HEAD, WIDTH],
    "attn_output": [WIDTH, WIDTH],
    "ffn_norm": [WIDTH],
    "ffn_gate": [HIDDEN, WIDTH],
    "ffn_up": [HIDDEN, WIDTH],
    "ffn_down": [WIDTH, HIDDEN],
}


def write_model(path: Path, kind: str, architecture: str = "llama") -> dict[str, Any]:
    """Returns the weights as the file holds them."""
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_block_count(LAYERS)
    writer.add_context_length(1 << 24)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(CACHE_HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(TOKENS)
    writer.add_token_merges(["Q Q"])
    writer.add_eos_token_id(len(TOKENS) - 1)
    shapes = {f"blk.{n}.{part}": shape for n in range(LAYERS) for part, shape in SHAPES.items()}
    shapes |= {name: [len(TOKENS), WIDTH] for name in ("token_embd", "output")}
    random = np.random.default_rng(1)
    weights = {}
    for name, shape in (shapes | {"output_norm": [WIDTH]}).items():
        values = random.normal(len(shape) == 1, WIDTH**-0.5, shape).astype(np.float32)
        if name == "output":
            values[len(string.ascii_lowercase) :] = 0  # So that an answer has only letters.
        stored_as = gguf.GGMLQuantizationType["F32" if len(shape) == 1 else kind]
        stored = gguf.quants.quantize(values, stored_as)
        writer.add_tensor(name + ".weight", stored, raw_dtype=stored_as)
        weights[name] = gguf.quants.dequantize(stored, stored_as).astype(np.float64)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return weights


def reference(weights: dict[str, Any], text: str) -> Any:
    def normalised(x: Any, name: str) -> Any:
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * weights[name]

    def turned(x: Any) -> Any:
        angles = np.arange(len(x))[:, None, None] * 10000 ** (-np.arange(0, HEAD, 2) / HEAD)
        return (x.copy().view(np.complex128) * np.exp(1j * angles)).view(np.float64)

    x = weights["token_embd"][[TOKENS.index(letter) for letter in text]]
    for layer in (f"blk.{n}." for n in range(LAYERS)):
        h = normalised(x, layer + "attn_norm")
        q, k, v = ((h @ weights[f"{layer}attn_{c}"].T).reshape(len(x), -1, HEAD) for c in "qkv")
        k, v = (each.repeat(HEADS // CACHE_HEADS, 1) for each in (turned(k), v))
        p = np.tril(np.exp(np.einsum("qhd,khd->hqk", turned(q), k) / HEAD**0.5))
        mixed = np.einsum("hqk,khd->qhd", p / p.sum(-1, keepdims=True), v)
        x = x + mixed.reshape(x.shape) @ weights[layer + "attn_output"].T
        h = normalised(x, layer + "ffn_norm")
        gate, up = (h @ weights[layer + part].T for part in ("ffn_gate", "ffn_up"))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ weights[layer + "ffn_down"].T
    return normalised(x, "output_norm") @ weights["output"].T


class Chat(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.model = self.folder / "model.gguf"

    def chat(self, *options: str | Path) -> subprocess.CompletedProcess[str]:
        command: list[str | Path] = [CHAT, PROMPT, "--raw", "--model", self.model, *options]
        limited = os.environ | {"TILEWRIGHT_DEVICE": "pocl", "POCL_MEMORY_LIMIT": "1"}
        return subprocess.run(command, capture_output=True, text=True, env=limited, check=False)

    def check_refused(self, reason: str, *options: str) -> None:
        result = self.chat(*options)
        self.assertEqual((result.returncode, result.stdout), (1, ""), result.stderr)
        self.assertIn(reason, result.stderr)

    def test_logits(self) -> None:
        # Products with quantised weights round their activations to 8 bits.
        for kind, tolerance in {"F32": 1e-4, "Q4_0": 0.1}.items():
            wanted = reference(write_model(self.model, kind), PROMPT)
            result = self.chat("--logits", self.folder / "logits")
            self.assertEqual(result.returncode, 0, result.stderr)
            found = np.fromfile(self.folder / "logits", np.float32)[1 + len(PROMPT) :]
            self.assertLess(np.abs(found.reshape(wanted.shape) - wanted).max(), tolerance)

    def test_answer(self) -> None:
        weights = write_model(self.model, "F32")
        text = PROMPT
        for _ in range(4):
            text += TOKENS[reference(weights, text)[-1].argmax()]
        result = self.chat("--temperature", "0", "--tokens", "4")
        self.assertEqual(PROMPT + result.stdout, text + "\n")
        self.assertIn("tokens a second", result.stderr)

    def test_refusals(self) -> None:
        self.check_refused("No such file")
        write_model(self.model, "F32", architecture="mamba")
        self.check_refused('its architecture is "mamba"')
        write_model(self.model, "Q5_1")
        self.check_refused("the quantisation Q5_1")
        write_model(self.model, "F32")
        self.check_refused("35 tokens, which leaves no room in a context of 20", "--context", "20")
        self.check_refused("too little memory", "--context", str(1 << 24))
        whole = self.model.read_bytes()
        for length in (len(whole) - 100, 300, 0):
            self.model.write_bytes(whole[:length])
            self.check_refused("cut short")


unittest.main()
