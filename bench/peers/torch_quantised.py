"""PyTorch's products with 4-bit weights and with fp8, for `bench quantised`."""

from collections.abc import Callable
from itertools import cycle

import torch

GROUP = 128
# As in quantised.cpp: launches take turns among so many bytes of weights.
ROTATED_BYTES = 256 << 20

Launch = Callable[[], torch.Tensor]


def rotation(weights: torch.Tensor) -> "cycle[torch.Tensor]":
    copies = min(ROTATED_BYTES // weights.nbytes + 1, 64)
    return cycle([weights.clone() for _ in range(copies)])


def unpacked(pairs: torch.Tensor) -> torch.Tensor:
    return torch.stack([pairs & 15, pairs >> 4 & 15], dim=-1).flatten(1).int()


def int4(operands: list[torch.Tensor]) -> tuple[Launch, str]:
    x, pairs, scales, offsets = operands
    codes = unpacked(pairs)
    if x.is_cuda:
        high_first = (codes[:, ::2] << 4 | codes[:, 1::2]).to(torch.uint8)
        packed = torch._convert_weight_to_int4pack(high_first, 8)
        multiply = torch._weight_int4pack_mm
    else:
        packed = torch._convert_weight_to_int4pack_for_cpu(codes, 1)
        multiply = torch._weight_int4pack_mm_for_cpu
    # Its fast kernels take only bf16.
    narrow = x.bfloat16()
    parameters = torch.stack([scales.T, offsets.T], dim=-1).bfloat16().contiguous()
    weights = rotation(packed)
    return lambda: multiply(narrow, next(weights), GROUP, parameters), "the int4 kernel"


def dequantised(operands: list[torch.Tensor]) -> tuple[Launch, str]:
    x, pairs, scales, offsets = operands
    levels = (unpacked(pairs) - 8).unflatten(1, (-1, GROUP))
    weights = rotation((levels * scales[..., None] + offsets[..., None]).flatten(1).to(x.dtype))
    return lambda: x @ next(weights).T, "cuBLAS on the dequantised weights"


def fp8(operands: list[torch.Tensor], result: torch.dtype) -> tuple[Launch, str]:
    a, b = (operand.view(torch.float8_e4m3fn) for operand in operands)
    half = torch.tensor(0.5, device=a.device)
    return lambda: torch._scaled_mm(a, b.T, half, half, out_dtype=result), "_scaled_mm"
