"""PyTorch, Triton and Halide as peers. tilewright-bench starts a process for each.

Each message is a line of JSON. Any answer may be {"error": text} instead, after which this exits.

    The benchmark sends          This answers
    a Task                       {"present": bool}; the rest follows if that is true
    the operands' bytes          {"description": text}
    {"run": count}               {"seconds": of that many launches and one wait}
    {"result": true}             {"bytes": count}, and the last result's bytes
    {"done": true}               nothing, and it waits for the next Task
"""

import ctypes
import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, BinaryIO

HAS_TORCH = find_spec("torch") is not None
HAS_TRITON = HAS_TORCH and find_spec("triton") is not None

if HAS_TORCH:
    import torch
    from torch.nn import functional


DTYPES = {
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
    "i8": "int8",
    "u8": "uint8",
    "i32": "int32",
}

# Starts the work, and gives the tensor that will hold its result.
Launch = Callable[[], "torch.Tensor"]


@dataclass
class Task:
    peer: str
    benchmark: str
    kernel: str
    gpu: str | None
    dtype: str
    shape: list[int]
    causal: bool
    transpose_b: bool
    operands: list[tuple[int, int, str]]

    def is_served(self) -> bool:
        if not HAS_TORCH or (self.gpu and not torch.cuda.is_available()):
            return False
        if self.peer == "halide":
            return find_spec("halide") is not None
        if not self.gpu:
            return self.peer in ("pytorch", "flash")
        if self.peer == "triton" and not HAS_TRITON:
            return False
        return self.peer == "pytorch" or self.dtype in ("f16", "bf16")

    def time(self, launch: Launch, repeats: int) -> tuple[float, "torch.Tensor"]:
        start = time.perf_counter()
        for _ in range(repeats):
            result = launch()
        if self.peer == "halide":
            result.wait()
        elif self.gpu:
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


def tuned_triton(task: Task, operands: list["torch.Tensor"]) -> tuple[Launch, str]:
    import triton_kernels

    name = "gemm" if task.benchmark == "models" else task.kernel or task.benchmark
    if name == "gemm" and task.transpose_b:
        name = "gemm_transposed"
    return triton_kernels.tune(name, operands, task.shape)


def layer(task: Task, operands: list["torch.Tensor"]) -> tuple[Launch, str]:
    import torch_layers

    return torch_layers.prepare(task.kernel, operands, task.shape)


def quantised(task: Task, operands: list["torch.Tensor"]) -> tuple[Launch, str]:
    import torch_quantised

    if task.kernel == "fp8":
        launch, name = torch_quantised.fp8(operands, getattr(torch, DTYPES[task.dtype]))
    elif task.peer == "cublas":
        launch, name = torch_quantised.dequantised(operands)
    else:
        launch, name = torch_quantised.int4(operands)
    return launch, f"{name} in PyTorch {torch.__version__}"


def classic(task: Task, operands: list["torch.Tensor"]) -> tuple[Launch, str]:
    if task.peer == "halide":
        import halide_classics

        pixels = operands[0].cpu().numpy()
        return halide_classics.Launch(task.kernel, pixels, task.shape, bool(task.gpu)), "Halide"
    from torch_classics import CLASSICS

    flat = [operand.view(-1) for operand in operands]
    return CLASSICS[task.kernel](flat, task.shape), f"PyTorch {torch.__version__}"


BENCHMARKS = {
    "classics": classic,
    "quantised": quantised,
    "layers": layer,
    "linear_gelu": linear_gelu,
    "attention": attention,
    "conv": convolution,
}


def read_operands(task: Task, source: BinaryIO) -> list["torch.Tensor"]:
    if task.gpu:
        names = [torch.cuda.get_device_name(i) for i in range(torch.cuda.device_count())]
        torch.cuda.set_device(names.index(task.gpu) if task.gpu in names else 0)
    operands = []
    for rows, columns, name in task.operands:
        dtype = getattr(torch, DTYPES[name])
        data = bytearray(source.read(rows * columns * dtype.itemsize))
        matrix = torch.frombuffer(data, dtype=dtype).view(rows, columns)
        operands.append(matrix.cuda() if task.gpu else matrix.clone())
    return operands


def answer(sink: BinaryIO, message: dict[str, Any], data: bytes | bytearray = b"") -> None:
    sink.write(json.dumps(message).encode() + b"\n")
    sink.write(data)
    sink.flush()


def serve(task: Task, source: BinaryIO, sink: BinaryIO) -> None:
    answer(sink, {"present": task.is_served()})
    if not task.is_served():
        return
    prepare = tuned_triton if task.peer == "triton" else BENCHMARKS[task.benchmark]
    launch, description = prepare(task, read_operands(task, source))
    answer(sink, {"description": description})
    for line in source:
        request = json.loads(line)
        if "done" in request:
            return
        if "run" in request:
            seconds, result = task.time(launch, request["run"])
            answer(sink, {"seconds": seconds})
        elif task.peer == "halide":
            answer(sink, {"bytes": result.array.nbytes}, result.download())
        else:
            if task.benchmark == "quantised":
                result = result.to(getattr(torch, DTYPES[task.dtype]))
            data = bytearray(result.nbytes)
            torch.frombuffer(data, dtype=result.dtype).view(result.shape).copy_(result)
            answer(sink, {"bytes": len(data)}, data)


def keep_freed_memory() -> None:
    """Spares PyTorch the page faults of a new result at each call, which ours does not have."""
    trim_threshold, mmap_max = -1, -4  # From glibc's malloc.h.
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, 2**31 - 1)
    libc.mallopt(mmap_max, 0)


def main() -> None:
    keep_freed_memory()
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as sink:
        # What a library prints must not join the conversation.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        try:
            for line in sys.stdin.buffer:
                serve(Task(**json.loads(line)), sys.stdin.buffer, sink)
        except Exception as error:
            answer(sink, {"error": f"{type(error).__name__}: {error}"})


if __name__ == "__main__":
    main()
