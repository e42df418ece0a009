"""PyTorch and Triton as peers. tilewright-bench starts one process for each, and gives it turns.

Each message is a line of JSON. Any answer may be {"error": text} instead.

    The benchmark sends          This answers
    a Task                       {"present": bool}, and exits if that is false
    the operands' bytes          {"description": text}
    {"run": count}               {"seconds": of that many launches and one wait}
    {"result": true}             {"bytes": count}, and the last result's bytes
"""

import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any, BinaryIO

HAS_TORCH = find_spec("torch") is not None
HAS_TRITON = HAS_TORCH and find_spec("triton") is not None

if HAS_TORCH:
    import torch
    from torch.nn import functional

if HAS_TRITON:
    import triton
    import triton.language as tl

    @triton.jit
    def matmul_kernel(
        a: tl.tensor,
        b: tl.tensor,
        c: tl.tensor,
        m: tl.tensor,
        n: tl.tensor,
        k: tl.tensor,
        bm: tl.constexpr,
        bn: tl.constexpr,
        bk: tl.constexpr,
        transpose_b: tl.constexpr,
    ) -> None:
        # Groups walk bands of 8 block rows, which keeps their operands in the L2 cache.
        per_band = 8 * tl.cdiv(n, bn)
        top = tl.program_id(0) // per_band * 8
        within = tl.program_id(0) % per_band
        height = tl.minimum(tl.cdiv(m, bm) - top, 8)
        row = (top + within % height) * bm
        column = within // height * bn
        acc = tl.zeros((bm, bn), tl.float32)
        for step in range(0, k, bk):
            if transpose_b:
                acc = tl.dot(a.load([row, step]), b.load([column, step]).T, acc)
            else:
                acc = tl.dot(a.load([row, step]), b.load([step, column]), acc)
        c.store([row, column], acc.to(c.dtype))


# Block height, width and depth, warps, and stages.
TRITON_CONFIGS = [
    (128, 256, 64, 8, 3),
    (128, 256, 64, 8, 4),
    (256, 128, 64, 8, 3),
    (128, 128, 64, 4, 3),
    (128, 128, 64, 4, 4),
]
DTYPES = {"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64"}

# Starts the work, and gives the tensor that will hold its result.
Launch = Callable[[], "torch.Tensor"]


@dataclass
class Task:
    peer: str
    benchmark: str
    gpu: str | None
    dtype: str
    shape: list[int]
    causal: bool
    transpose_b: bool
    operands: list[list[int]]

    def is_served(self) -> bool:
        if not HAS_TORCH or (self.gpu and not torch.cuda.is_available()):
            return False
        if not self.gpu:
            return self.peer in ("pytorch", "flash")
        if self.peer == "triton" and not HAS_TRITON:
            return False
        return self.peer == "pytorch" or self.dtype in ("f16", "bf16")

    def time(self, launch: Launch, repeats: int) -> tuple[float, "torch.Tensor"]:
        start = time.perf_counter()
        for _ in range(repeats):
            result = launch()
        if self.gpu:
            torch.cuda.synchronize()
        return time.perf_counter() - start, result


def linear_gelu(_: Task, operands: list["torch.Tensor"]) -> tuple[Launch, str]:
    x, weights, bias = operands[0], operands[1], operands[2][0]
    return (
        lambda: functional.gelu(functional.linear(x, weights, bias)),
        f"linear, then GELU, in PyTorch {torch.__version__}",
    )


def attention(task: Task, operands: list["torch.Tensor"]) -> tuple[Launch, str]:
    q, k, v = (operand.view(task.shape) for operand in operands)
    # With one back end left on, PyTorch fails rather than takes another.
    torch.backends.cuda.enable_flash_sdp(task.peer == "flash")
    torch.backends.cuda.enable_cudnn_sdp(task.peer == "cudnn")
    torch.backends.cuda.enable_mem_efficient_sdp(False)
    torch.backends.cuda.enable_math_sdp(False)
    if task.peer == "cudnn":
        name = f"cuDNN {torch.backends.cudnn.version()}"
    else:
        name = "FlashAttention-2" if task.gpu else "the CPU's flash attention"
    return (
        lambda: functional.scaled_dot_product_attention(q, k, v, is_causal=task.causal),
        f"{name} in PyTorch {torch.__version__}",
    )


def convolution(task: Task, operands: list["torch.Tensor"]) -> tuple[Launch, str]:
    batch, height, width, inputs, outputs = task.shape
    # Channels lie innermost, as they do for us.
    src = operands[0].view(batch, height, width, inputs).permute(0, 3, 1, 2)
    weights = operands[1].view(3, 3, inputs, outputs).permute(3, 2, 0, 1)
    weights = weights.contiguous(memory_format=torch.channels_last)
    torch.backends.cudnn.benchmark = True
    name = f"cuDNN {torch.backends.cudnn.version()}" if task.gpu else "conv2d"
    return (
        lambda: functional.conv2d(src, weights, padding=1).permute(0, 2, 3, 1),
        f"{name} in PyTorch {torch.__version__}",
    )


def triton_gemm(task: Task, operands: list["torch.Tensor"]) -> tuple[Launch, str]:
    from triton.tools.tensor_descriptor import TensorDescriptor

    a, b = operands
    m, n, k = task.shape
    c = torch.full((m, n), float("nan"), dtype=a.dtype, device=a.device)

    def configure(bm: int, bn: int, bk: int, warps: int, stages: int) -> Launch:
        start = partial(
            matmul_kernel[(triton.cdiv(m, bm) * triton.cdiv(n, bn),)],
            TensorDescriptor.from_tensor(a, [bm, bk]),
            TensorDescriptor.from_tensor(b, [bn, bk] if task.transpose_b else [bk, bn]),
            TensorDescriptor.from_tensor(c, [bm, bn]),
            *(m, n, k, bm, bn, bk, task.transpose_b),
            num_warps=warps,
            num_stages=stages,
        )

        def launch() -> "torch.Tensor":
            start()
            return c

        return launch

    def seconds(config: tuple[int, int, int, int, int]) -> float:
        launch = configure(*config)
        try:
            task.time(launch, 3)
        except triton.OutOfResources:
            return float("inf")
        return min(task.time(launch, 10)[0] for _ in range(3))

    best = min(TRITON_CONFIGS, key=seconds)
    c.fill_(float("nan"))
    choice = "blocks {},{},{}, {} warps, {} stages".format(*best)
    return configure(*best), f"version {triton.__version__}, {choice}"


BENCHMARKS = {
    "linear_gelu": linear_gelu,
    "attention": attention,
    "conv": convolution,
    "gemm": triton_gemm,
    "models": triton_gemm,
}


def read_operands(task: Task, source: BinaryIO) -> list["torch.Tensor"]:
    if task.gpu:
        names = [torch.cuda.get_device_name(i) for i in range(torch.cuda.device_count())]
        torch.cuda.set_device(names.index(task.gpu) if task.gpu in names else 0)
    dtype = getattr(torch, DTYPES[task.dtype])
    operands = []
    for rows, columns in task.operands:
        data = bytearray(source.read(rows * columns * dtype.itemsize))
        matrix = torch.frombuffer(data, dtype=dtype).view(rows, columns)
        operands.append(matrix.cuda() if task.gpu else matrix.clone())
    return operands


def answer(sink: BinaryIO, message: dict[str, Any], data: bytes | bytearray = b"") -> None:
    sink.write(json.dumps(message).encode() + b"\n")
    sink.write(data)
    sink.flush()


def serve(source: BinaryIO, sink: BinaryIO) -> None:
    task = Task(**json.loads(source.readline()))
    answer(sink, {"present": task.is_served()})
    if not task.is_served():
        return
    launch, description = BENCHMARKS[task.benchmark](task, read_operands(task, source))
    answer(sink, {"description": description})
    for line in source:
        request = json.loads(line)
        if "run" in request:
            seconds, result = task.time(launch, request["run"])
            answer(sink, {"seconds": seconds})
        else:
            data = bytearray(result.nbytes)
            torch.frombuffer(data, dtype=result.dtype).view(result.shape).copy_(result)
            answer(sink, {"bytes": len(data)}, data)


def main() -> None:
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as sink:
        # What a library prints must not join the conversation.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        try:
            serve(sys.stdin.buffer, sink)
        except Exception as error:
            answer(sink, {"error": f"{type(error).__name__}: {error}"})


if __name__ == "__main__":
    main()
