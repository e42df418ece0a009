"""Triton's twins of the GEMM and of fused_kernels.cpp, each tuned over its configurations."""

import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

Tile: TypeAlias = tl.tensor
Size: TypeAlias = tl.constexpr
Matrix: TypeAlias = tl.tuple  # A pointer, two sizes and two block sizes; or a TMA descriptor.
EPSILON = tl.constexpr(1e-5)


@triton.jit
def locate(matrix: Matrix, row: Tile, column: Tile) -> tuple[Tile, Tile]:
    rows = row + tl.arange(0, matrix[3])[:, None]
    columns = column + tl.arange(0, matrix[4])[None, :]
    return matrix[0] + rows * matrix[2] + columns, (rows < matrix[1]) & (columns < matrix[2])


@triton.jit
def load(matrix: Matrix, row: Tile, column: Tile) -> Tile:
    if isinstance(matrix, tl.tuple):
        pointers, is_inside = locate(matrix, row, column)
        return tl.load(pointers, is_inside, 0.0)
    else:  # noqa: RET505 (Triton compiles what follows a return)
        return matrix.load([row, column])


@triton.jit
def store(matrix: Matrix, row: Tile, column: Tile, tile: Tile) -> None:
    if isinstance(matrix, tl.tuple):
        pointers, is_inside = locate(matrix, row, column)
        tl.store(pointers, tile, is_inside)
    else:
        matrix.store([row, column], tile.to(matrix.dtype))


@triton.jit
def load_row(pointer: Tile, start: Tile, size: Tile, block: Size) -> Tile:
    columns = start + tl.arange(0, block)[None, :]
    return tl.load(pointer + columns, columns < size, 0.0)


@triton.jit
def banded_origin(m: Tile, n: Tile, bm: Size, bn: Size) -> tuple[Tile, Tile]:
    """Groups walk bands of 8 block rows, which keeps their operands in the L2 cache."""
    per_band = 8 * tl.cdiv(n, bn)
    top = tl.program_id(0) // per_band * 8
    within = tl.program_id(0) % per_band
    height = tl.minimum(tl.cdiv(m, bm) - top, 8)
    return (top + within % height) * bm, within // height * bn


@triton.jit
def add_logits(top: Tile, total: Tile, logits: Tile) -> tuple[Tile, Tile]:
    new_top = tl.maximum(top, tl.max(logits, 1))
    return new_top, total * tl.exp(top - new_top) + tl.sum(tl.exp(logits - new_top[:, None]), 1)


# Each kernel takes its operands, its result, the benchmark's three sizes and three block sizes.


@triton.jit
def gemm(
    a: Matrix, b: Matrix, c: Matrix, m: Tile, n: Tile, k: Tile, bm: Size, bn: Size, bk: Size
) -> None:
    row, column = banded_origin(m, n, bm, bn)
    acc = tl.zeros((bm, bn), tl.float32)
    for step in range(0, k, bk):
        acc = tl.dot(load(a, row, step), load(b, step, column), acc)
    store(c, row, column, acc)


@triton.jit
def gemm_transposed(
    a: Matrix, b: Matrix, c: Matrix, m: Tile, n: Tile, k: Tile, bm: Size, bn: Size, bk: Size
) -> None:
    row, column = banded_origin(m, n, bm, bn)
    acc = tl.zeros((bm, bn), tl.float32)
    for step in range(0, k, bk):
        acc = tl.dot(load(a, row, step), load(b, column, step).T, acc)
    store(c, row, column, acc)


@triton.jit
def swiglu(
    x: Matrix,
    gate: Matrix,
    up: Matrix,
    out: Matrix,
    m: Tile,
    n: Tile,
    k: Tile,
    bm: Size,
    bn: Size,
    bk: Size,
) -> None:
    row, column = banded_origin(m, n, bm, bn)
    g = tl.zeros((bm, bn), tl.float32)
    u = tl.zeros((bm, bn), tl.float32)
    for step in range(0, k, bk):
        rows = load(x, row, step)
        g = tl.dot(rows, load(gate, column, step).T, g)
        u = tl.dot(rows, load(up, column, step).T, u)
    store(out, row, column, g * tl.sigmoid(g) * u)


@triton.jit
def rms_norm_linear(
    x: Matrix,
    gain: Tile,
    weights: Matrix,
    out: Matrix,
    m: Tile,
    n: Tile,
    k: Tile,
    bm: Size,
    bn: Size,
    bk: Size,
) -> None:
    row, column = banded_origin(m, n, bm, bn)
    squares = tl.zeros((bm,), tl.float32)
    acc = tl.zeros((bm, bn), tl.float32)
    for step in range(0, k, bk):
        rows = load(x, row, step)
        squares += tl.sum(rows.to(tl.float32) * rows.to(tl.float32), 1)
        acc = tl.dot(rows * load_row(gain, step, k, bk), load(weights, column, step).T, acc)
    store(out, row, column, acc * tl.rsqrt(squares / k + EPSILON)[:, None])


@triton.jit
def linear_layer_norm(
    x: Matrix,
    weights: Matrix,
    residual: Matrix,
    gain: Tile,
    bias: Tile,
    out: Matrix,
    m: Tile,
    n: Tile,
    k: Tile,
    bm: Size,
    bn: Size,
    bk: Size,
) -> None:
    row = tl.program_id(0) * bm
    acc = tl.zeros((bm, bn), tl.float32)
    for step in range(0, k, bk):
        acc = tl.dot(load(x, row, step), load(weights, 0, step).T, acc)
    acc += load(residual, row, 0)
    centred = acc - tl.sum(acc, 1)[:, None] / bn
    normal = centred * tl.rsqrt(tl.sum(centred * centred, 1) / bn + EPSILON)[:, None]
    store(out, row, 0, normal * load_row(gain, 0, bn, bn) + load_row(bias, 0, bn, bn))


@triton.jit
def feed_forward(
    x: Matrix,
    up: Matrix,
    bias: Tile,
    down: Matrix,
    out: Matrix,
    m: Tile,
    n: Tile,
    k: Tile,
    bm: Size,
    bn: Size,
    bk: Size,
) -> None:
    row = tl.program_id(0) * bm
    rows = load(x, row, 0)
    acc = tl.zeros((bm, bk), tl.float32)
    for step in range(0, n, bn):
        hidden = tl.dot(rows, load(up, step, 0).T) + load_row(bias, step, n, bn)
        acc = tl.dot(tl.maximum(hidden, 0).to(rows.dtype), load(down, 0, step).T, acc)
    store(out, row, 0, acc)


@triton.jit
def cross_entropy(
    logits: Tile,
    labels: Tile,
    losses: Tile,
    m: Tile,
    n: Tile,
    k: Tile,
    bm: Size,
    bn: Size,
    bk: Size,
) -> None:
    rows = tl.program_id(0) * bm + tl.arange(0, bm)
    starts = logits + rows.to(tl.int64) * n
    top = tl.full((bm,), -3e38, tl.float32)
    total = tl.zeros((bm,), tl.float32)
    for step in range(0, n, bn):
        words = step + tl.arange(0, bn)[None, :]
        block = tl.load(starts[:, None] + words, (rows[:, None] < m) & (words < n), -math.inf)
        top, total = add_logits(top, total, block.to(tl.float32))
    chosen = tl.load(starts + tl.load(labels + rows, rows < m), rows < m)
    tl.store(losses + rows, top + tl.log(total) - chosen, rows < m)


@triton.jit
def linear_cross_entropy(
    x: Matrix,
    weights: Matrix,
    labels: Tile,
    losses: Tile,
    m: Tile,
    n: Tile,
    k: Tile,
    bm: Size,
    bn: Size,
    bk: Size,
) -> None:
    row = tl.program_id(0) * bm
    rows = row + tl.arange(0, bm)
    label = tl.load(labels + rows, rows < m)[:, None]
    chosen = tl.zeros((bm,), tl.float32)
    top = tl.full((bm,), -3e38, tl.float32)
    total = tl.zeros((bm,), tl.float32)
    for column in range(0, n, bn):
        logits = tl.zeros((bm, bn), tl.float32)
        for step in range(0, k, bk):
            logits = tl.dot(load(x, row, step), load(weights, column, step).T, logits)
        words = column + tl.arange(0, bn)[None, :]
        chosen += tl.sum(tl.where(words == label, logits, 0), 1)
        top, total = add_logits(top, total, tl.where(words < n, logits, -math.inf))
    tl.store(losses + rows, top + tl.log(total) - chosen, rows < m)


@triton.jit
def chunk_scan(
    queries: Matrix,
    keys: Matrix,
    values: Matrix,
    log_decays: Tile,
    out: Matrix,
    m: Tile,
    n: Tile,
    k: Tile,
    bm: Size,
    bn: Size,
    bk: Size,
) -> None:
    """Heads of `n` tokens lie one below the other, so a chunk must divide `n`."""
    first = tl.program_id(0) // (bk // bn) * n
    column = tl.program_id(0) % (bk // bn) * bn
    tokens = tl.arange(0, bm)
    state = tl.zeros((bk, bn), tl.float32)
    for row in range(first, first + n, bm):
        q = load(queries, row, 0)
        key = load(keys, row, 0)
        v = load(values, row, column)
        steps = tl.load(log_decays + row + tokens)
        sums = tl.cumsum(steps, 0)
        whole = tl.sum(steps, 0)
        scores = tl.dot(q, key.T) * tl.exp(sums[:, None] - sums[None, :])
        scores = tl.where(tokens[:, None] >= tokens[None, :], scores, 0)
        past = tl.dot(q, state.to(q.dtype)) * tl.exp(sums)[:, None]
        store(out, row, column, tl.dot(scores.to(q.dtype), v, past))
        state = tl.dot(key.T, v * tl.exp(whole - sums).to(q.dtype)[:, None], state * tl.exp(whole))


@dataclass(frozen=True)
class Config:
    m: int
    n: int
    k: int
    warps: int
    stages: int
    tma: bool = True

    def __str__(self) -> str:
        text = f"blocks {self.m},{self.n},{self.k}, {self.warps} warps, {self.stages} stages"
        return text + (", TMA" if self.tma else "")


@dataclass
class Twin:
    kernel: Any
    # For each tensor: the names of its block's two sizes, or nothing for a plain pointer.
    blocks: list[str]
    result: tuple[int, int]
    groups: Callable[[Config], int]
    configs: list[Config]


def both_ways(*configs: tuple[int, int, int, int, int]) -> list[Config]:
    """With TMA descriptors, and with pointers."""
    return [replace(Config(*config), tma=tma) for config in configs for tma in (True, False)]


def describe(name: str, m: int, n: int, k: int) -> Twin:
    def tiles(config: Config) -> int:
        return math.ceil(m / config.m) * math.ceil(n / config.n)

    def strips(config: Config) -> int:
        return math.ceil(m / config.m)

    large = [(128, 256, 64, 8, 3), (128, 256, 64, 8, 4), (256, 128, 64, 8, 3)]
    large += [(128, 128, 64, 4, 3), (128, 128, 64, 4, 4)]
    if name in ("gemm", "gemm_transposed"):
        kernel, b = (gemm, "kn") if name == "gemm" else (gemm_transposed, "nk")
        return Twin(kernel, ["mk", b, "mn"], (m, n), tiles, [Config(*each) for each in large])
    if name == "swiglu":
        configs = both_ways(
            *((128, 128, 64, 8, 3), (128, 128, 64, 8, 4), (256, 64, 64, 8, 4)),
            *((128, 64, 64, 4, 3), (128, 64, 64, 8, 3)),
        )
        return Twin(swiglu, ["mk", "nk", "nk", "mn"], (m, n), tiles, configs)
    if name == "rms_norm_linear":
        configs = both_ways(*large[:4], (128, 128, 64, 8, 3), (128, 256, 128, 8, 2))
        return Twin(rms_norm_linear, ["mk", "", "nk", "mn"], (m, n), tiles, configs)
    if name == "linear_layer_norm":
        configs = both_ways(
            *((128, n, 64, 8, 3), (128, n, 64, 8, 4), (128, n, 32, 8, 4)),
            *((64, n, 64, 4, 2), (64, n, 32, 4, 4), (64, n, 32, 4, 5)),
        )
        return Twin(linear_layer_norm, ["mk", "nk", "mn", "", "", "mn"], (m, n), strips, configs)
    if name == "feed_forward":
        configs = both_ways(
            *((128, 64, k, 8, 2), (128, 64, k, 8, 3), (128, 32, k, 8, 4)),
            *((128, 128, k, 8, 1), (64, 64, k, 4, 2), (64, 32, k, 4, 2)),
        )
        return Twin(feed_forward, ["mk", "nk", "", "kn", "mk"], (m, k), strips, configs)
    if name == "cross_entropy":
        sizes = [(1024, 1), (2048, 2), (2048, 4), (4096, 4), (4096, 8), (8192, 4), (8192, 8)]
        sizes += [(8192, 16), (16384, 8), (32768, 16), (32768, 32)]
        configs = [Config(1, block, 1, warps, 1, tma=False) for block, warps in sizes]
        return Twin(cross_entropy, ["", "", ""], (m, 1), strips, configs)
    if name == "linear_cross_entropy":
        configs = both_ways(
            *large[:2], (128, 128, 64, 8, 4), (128, 128, 128, 8, 3), (64, 256, 64, 4, 2)
        )
        configs += both_ways((64, 128, 64, 4, 4))
        return Twin(linear_cross_entropy, ["mk", "nk", "", ""], (m, 1), strips, configs)
    configs = both_ways(
        *((64, k, k, 4, 3), (64, k, k, 8, 3), (64, k // 2, k, 4, 2), (64, k // 2, k, 4, 3)),
        *((128, k, k, 8, 2), (128, k // 2, k, 8, 2)),
    )
    blocks = ["mk", "mk", "mn", "", "mn"]
    return Twin(chunk_scan, blocks, (m * n, k), lambda config: m * k // config.n, configs)


def call(twin: Twin, config: Config, tensors: list[torch.Tensor], sizes: list[int]) -> Any:
    """Gives a function that launches the kernel, or with `warmup` only compiles it."""

    def argument(tensor: torch.Tensor, names: str) -> Any:
        block = [getattr(config, name) for name in names]
        if not block:
            return tensor
        if config.tma:
            return TensorDescriptor.from_tensor(tensor, block)
        return (tensor, *tensor.shape, *map(tl.constexpr, block))

    arguments = tuple(map(argument, tensors, twin.blocks))
    return lambda warmup=False: twin.kernel.run(
        *(*arguments, *sizes, config.m, config.n, config.k),
        grid=(twin.groups(config),),
        num_warps=config.warps,
        num_stages=config.stages,
        warmup=warmup,
    )


def tune(
    name: str, operands: list[torch.Tensor], shape: list[int]
) -> tuple[Callable[[], torch.Tensor], str]:
    sizes = [*shape, 1][:3]
    twin = describe(name, *sizes)
    dtype = torch.float32 if twin.result[1] == 1 else operands[0].dtype
    result = torch.empty(twin.result, dtype=dtype, device=operands[0].device)
    calls = {config: call(twin, config, [*operands, result], sizes) for config in twin.configs}
    with ThreadPoolExecutor() as pool, triton.AsyncCompileMode(pool):
        for start in calls.values():
            start(warmup=True)

    # A graph's replay spares Triton the time that Python takes to launch.
    graphs = {}
    for config, start in calls.items():
        try:
            start()
        except triton.OutOfResources:
            continue
        graphs[config] = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graphs[config]):
            start()

    def seconds(config: Config) -> float:
        start = time.perf_counter()
        for _ in range(10):
            graphs[config].replay()
        torch.cuda.synchronize()
        return time.perf_counter() - start

    rounds = [{config: seconds(config) for config in graphs} for _ in range(4)]
    best = min(graphs, key=lambda config: sum(each[config] for each in rounds[1:]))
    result.fill_(math.nan)

    def launch() -> torch.Tensor:
        graphs[best].replay()
        return result

    launch.operands = operands  # type: ignore[attr-defined]  # The graph holds only addresses.
    return launch, f"version {triton.__version__}, {best}"
