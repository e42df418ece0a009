#!/usr/bin/env python3
"""Compares `./dev classify` with PyTorch: the logits for the same input tensors, and the time.

Needs the packages torch and safetensors. Other arguments go to `./dev classify`, photos included.
"""

import argparse
import json
import statistics
import subprocess
import sys
import timeit
from pathlib import Path

try:
    import torch
    from safetensors.torch import load_file
    from torch.nn import functional
    from torch.nn.utils import fuse_conv_bn_weights
except ImportError as error:
    sys.exit(f"error: {error}. This needs `pip install torch safetensors`.")

TOLERANCE = 1e-3
EPSILON = 1e-5
NORM = ("running_mean", "running_var", "weight", "bias")


class ResNet:
    """As published, or as one would deploy it: batch norm folded, and channels last."""

    def __init__(self, path: str, device: str, folded: bool) -> None:
        self.tensors = {name: x.float() for name, x in load_file(path, device=device).items()}
        self.device = device
        self.folded = folded
        self.folds: dict[str, tuple[torch.Tensor, torch.Tensor]] = {}

    def convolve(self, x: torch.Tensor, name: str, norm: str, stride: int) -> torch.Tensor:
        weight = self.tensors[f"{name}.weight"]
        mean, variance, gain, shift = (self.tensors[f"{norm}.{part}"] for part in NORM)
        padding = weight.shape[-1] // 2
        if not self.folded:
            x = functional.conv2d(x, weight, None, stride, padding)
            return functional.batch_norm(x, mean, variance, gain, shift, eps=EPSILON)
        if name not in self.folds:
            weight, bias = fuse_conv_bn_weights(weight, None, mean, variance, EPSILON, gain, shift)
            self.folds[name] = weight.contiguous(memory_format=torch.channels_last), bias
        return functional.conv2d(x, *self.folds[name], stride, padding)

    def block(self, x: torch.Tensor, name: str) -> torch.Tensor:
        shortcut, stride = x, 1
        if f"{name}.downsample.0.weight" in self.tensors:
            stride = 2
            shortcut = self.convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        x = self.convolve(x, f"{name}.conv1", f"{name}.bn1", stride).relu_()
        return self.convolve(x, f"{name}.conv2", f"{name}.bn2", 1).add_(shortcut).relu_()

    def __call__(self, picture: torch.Tensor) -> torch.Tensor:
        x = picture.to(self.device).permute(0, 3, 1, 2)
        x = self.convolve(x if self.folded else x.contiguous(), "conv1", "bn1", 2).relu_()
        x = functional.max_pool2d(x, 3, 2, 1)
        suffix = ".conv1.weight"
        for name in sorted(name for name in self.tensors if name.endswith(suffix)):
            x = self.block(x, name.removesuffix(suffix))
        x = functional.linear(x.mean((2, 3)), self.tensors["fc.weight"], self.tensors["fc.bias"])
        return x.cpu()

    def time(self, picture: torch.Tensor, runs: int) -> float:
        timeit.timeit(lambda: self(picture), number=3)
        return statistics.median(timeit.repeat(lambda: self(picture), number=1, repeat=runs))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--torch-device", default="cpu", help="where PyTorch runs, such as cuda")
    options, rest = parser.parse_known_args()
    dev = Path(__file__).resolve().parents[2] / "dev"
    ours = subprocess.run([dev, "classify", "--json", *rest], stdout=subprocess.PIPE, check=False)
    if ours.returncode != 0:
        return ours.returncode
    report = json.loads(ours.stdout)

    torch.backends.cudnn.allow_tf32 = False
    published = ResNet(report["weights"], options.torch_device, folded=False)
    folded = ResNet(report["weights"], options.torch_device, folded=True)
    pictures = torch.tensor(report["inputs"]).reshape(-1, 1, 224, 224, 3)
    agree = True
    with torch.inference_mode():
        print("Largest difference between the logits")
        for photo, picture, logits in zip(
            report["photos"], pictures, report["logits"], strict=True
        ):
            difference = float((published(picture) - torch.tensor(logits)).abs().max())
            agree &= difference <= TOLERANCE
            print(f"{difference:10.1e}     {photo}")

        batch = pictures[torch.arange(report["batch"]) % len(pictures), 0]
        print(f"A batch of {len(batch)}, median of {report['runs']} runs")
        print(f"{report['seconds'] * 1e3:10.1f} ms  {report['device']}, {report['storage']}")
        peer = f"PyTorch {torch.__version__}, {options.torch_device}"
        for network, note in (published, "as published"), (folded, "folded and channels last"):
            print(f"{network.time(batch, report['runs']) * 1e3:10.1f} ms  {peer}, {note}")
    if not agree:
        print(f"error: the logits differ by more than {TOLERANCE}", file=sys.stderr)
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
