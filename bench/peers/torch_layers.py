"""PyTorch's call for each family of layer_families.cpp, with the same shapes and the same data.

Results go to a tensor that is allocated once, wherever PyTorch offers that.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

EPSILON = 1e-5

Launch = Callable[[], Tensor]


def product(transpose_a: bool, transpose_b: bool, inputs: list[Tensor], shape: list[int]) -> Launch:
    batch, m, n, k = shape
    a = inputs[0].view(batch, k, m).mT if transpose_a else inputs[0].view(batch, m, k)
    b = inputs[1].view(batch, n, k).mT if transpose_b else inputs[1].view(batch, k, n)
    out = a.new_empty(batch, m, n)
    if batch == 1:
        return partial(torch.mm, a[0], b[0], out=out[0])
    return partial(torch.bmm, a, b, out=out)


def convolution(inputs: list[Tensor], shape: list[int]) -> Launch:
    batch, side, channels, outputs, window, stride, dilation, groups = shape
    padding = 0 if stride == window else dilation * (window - 1) // 2
    # Channels lie innermost, as they do for us.
    src = inputs[0].view(batch, side, side, channels).permute(0, 3, 1, 2)
    weights = inputs[1].view(window, window, channels // groups, outputs).permute(3, 2, 0, 1)
    weights = weights.contiguous(memory_format=torch.channels_last)
    call = partial(functional.conv2d, src, weights, None, stride, padding, dilation, groups)
    return lambda: call().permute(0, 2, 3, 1)


def attention(causal: bool, inputs: list[Tensor], shape: list[int]) -> Launch:
    batch, heads, key_heads, queries, keys, size = shape
    # PyTorch's own flag aligns to the first key.
    mask = None
    if causal and queries != keys:
        from torch.nn.attention.bias import causal_lower_right  # It takes seconds to import.

        mask = causal_lower_right(queries, keys)
    return partial(
        functional.scaled_dot_product_attention,
        inputs[0].view(batch, heads, queries, size),
        *(each.view(batch, key_heads, keys, size) for each in inputs[1:]),
        attn_mask=mask,
        is_causal=causal and mask is None,
        enable_gqa=heads != key_heads,
    )


def softmax(inputs: list[Tensor], _: list[int]) -> Launch:
    return partial(torch.softmax, inputs[0], 1, out=torch.empty_like(inputs[0]))


def norm(function: Callable[..., Tensor], inputs: list[Tensor], shape: list[int]) -> Launch:
    return partial(function, inputs[0], shape[1:], *(row[0] for row in inputs[1:]), eps=EPSILON)


def reduce(function: Callable[..., Tensor], inputs: list[Tensor], shape: list[int]) -> Launch:
    return partial(function, inputs[0].view(shape), 1, out=inputs[0].new_empty(shape[0], shape[2]))


def transpose(inputs: list[Tensor], shape: list[int]) -> Launch:
    turned = inputs[0].view(shape).transpose(1, 2)
    return partial(inputs[0].new_empty(turned.shape).copy_, turned)


def add(inputs: list[Tensor], _: list[int]) -> Launch:
    return partial(torch.add, *inputs, out=torch.empty_like(inputs[0]))


def activate(function: Callable[..., Tensor], inputs: list[Tensor], shape: list[int]) -> Launch:
    src = inputs[0][:, -shape[1] :]
    return partial(function, src, out=src.new_empty(src.shape))


def encoder(inputs: list[Tensor], shape: list[int]) -> Launch:
    batch, tokens, width, heads, _ = shape
    x, *weights = (each.squeeze(0) for each in inputs)
    norm1, qkv, mix, norm2, up, down = zip(weights[::2], weights[1::2], strict=True)

    def run() -> Tensor:
        projected = functional.linear(functional.layer_norm(x, [width], *norm1, EPSILON), *qkv)
        q, k, v = projected.view(batch, tokens, 3, heads, -1).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(q, k, v).transpose(1, 2)
        y = functional.linear(attended.reshape(x.shape), *mix).add_(x)
        hidden = functional.linear(functional.layer_norm(y, [width], *norm2, EPSILON), *up)
        return functional.linear(functional.gelu(hidden), *down).add_(y)

    return run


FAMILIES: dict[str, Callable[[list[Tensor], list[int]], Launch]] = {
    "gemm_nn": partial(product, False, False),
    "gemm_nt": partial(product, False, True),
    "gemm_tn": partial(product, True, False),
    "gemm_tt": partial(product, True, True),
    "conv": convolution,
    "attention": partial(attention, False),
    "causal_attention": partial(attention, True),
    "softmax": softmax,
    "layer_norm": partial(norm, functional.layer_norm),
    "rms_norm": partial(norm, functional.rms_norm),
    "sum": partial(reduce, torch.sum),
    "mean": partial(reduce, torch.mean),
    "max": partial(reduce, torch.amax),
    "transpose": transpose,
    "add": add,
    "bias": add,
    "relu": partial(activate, partial(torch.clamp_min, min=0)),
    "gelu": partial(activate, torch.ops.aten.gelu.out),
    "silu": partial(activate, torch.ops.aten.silu.out),
    "encoder": encoder,
}


def prepare(family: str, inputs: list[Tensor], shape: list[int]) -> tuple[Launch, str]:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False  # We multiply f32 in full.
    return FAMILIES[family](inputs, shape), f"PyTorch {torch.__version__}"
