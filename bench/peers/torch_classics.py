"""PyTorch's call for each of the classics that it has, with the same data."""

import warnings
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

Launch = Callable[[], Tensor]


def scatter_add(inputs: list[Tensor], shape: list[int]) -> Launch:
    sums = inputs[0].new_empty(shape[1])
    bins = inputs[1].long()
    return lambda: sums.zero_().scatter_add_(0, bins, inputs[0])


def fft(transform: Callable[[Tensor], Tensor], inputs: list[Tensor], shape: list[int]) -> Launch:
    points = torch.view_as_complex(inputs[0].view(*shape, 2))
    return lambda: torch.view_as_real(transform(points))


def sparse(inputs: list[Tensor], shape: list[int]) -> Launch:
    warnings.filterwarnings("ignore", "Sparse")
    matrix = torch.sparse_csr_tensor(*inputs[:3], size=(shape[0], shape[0]))
    return partial(torch.mv, matrix, inputs[3])


def small_products(inputs: list[Tensor], shape: list[int]) -> Launch:
    a, b = (each.view(shape[0], shape[1], shape[1]) for each in inputs)
    return partial(torch.bmm, a, b, out=torch.empty_like(a))


CLASSICS: dict[str, Callable[[list[Tensor], list[int]], Launch]] = {
    "histogram": lambda x, _: lambda: torch.bincount(x[0], minlength=256).int(),
    "scatter_add": scatter_add,
    "sum": lambda x, _: x[0].sum,
    "scan": lambda x, _: partial(torch.cumsum, x[0], 0, out=torch.empty_like(x[0])),
    "compaction": lambda x, _: lambda: x[0][x[0] > 0],
    "sort": lambda x, _: lambda: torch.sort(x[0], stable=True).values,
    "top_k": lambda x, shape: lambda: torch.topk(x[0].view(shape[:2]), shape[2]).values,
    "fft": partial(fft, torch.fft.fft),
    "fft_2d": partial(fft, torch.fft.fft2),
    "sparse": sparse,
    "small_products": small_products,
}
