"""Runs ONNX's node tests on the ready-made kernels, and lists what does not pass.

It takes each test of one node with one of OPERATORS, but not the int8 ones of QLinearMatMul: those
expect a wrap where ONNX Runtime saturates. It fails if a result is wrong, or too few pass.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

MOST_REFUSED = 2  # Two tests compare strings.
OPERATORS = """
Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh Attention AveragePool BitShift
BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Cast CastLike Ceil Celu Clip Conv ConvInteger
ConvTranspose Cos Cosh CumSum DequantizeLinear Div Elu Equal Erf Exp Floor Gather GatherElements
GatherND Gelu Gemm GlobalAveragePool GlobalMaxPool Greater GreaterOrEqual GroupNormalization
HardSigmoid HardSwish InstanceNormalization IsInf IsNaN LayerNormalization LeakyRelu Less
LessOrEqual Log LogSoftmax LpPool MatMul MatMulInteger Max MaxPool Mean Min Mish Mod Mul Neg Not
Or PRelu Pow QLinearConv QLinearMatMul QuantizeLinear RMSNormalization Reciprocal ReduceL1
ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
ReduceSumSquare Relu Resize Round Selu Shrink Sigmoid Sign Sin Sinh Softmax Softplus Softsign
Sqrt Sub Sum Swish Tan Tanh ThresholdedRelu TopK Transpose Where Xor
""".split()
TYPES = {
    "bool": "bool",
    **{f"int{bits}": f"i{bits}" for bits in (4, 8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (4, 8, 16, 32, 64)},
    **{f"float{bits}": f"f{bits}" for bits in (16, 32, 64)},
    "bfloat16": "bf16",
    "float4_e2m1fn": "f4e2m1",
    "float8_e4m3fn": "f8e4m3",
    "float8_e5m2": "f8e5m2",
    "float8_e4m3fnuz": "f8e4m3fnuz",
    "float8_e5m2fnuz": "f8e5m2fnuz",
    "float8_e8m0fnu": "f8e8m0",
}
NIBBLES = ("int4", "uint4", "float4_e2m1fn")


def find_tests(pattern: str) -> list[Path]:
    data = Path(onnx.__file__).parent / "backend/test/data"
    folders = [*data.glob("node/*"), *data.glob("pytorch-converted/*Conv*")]
    folders += data.glob("pytorch-converted/*Pool*")

    def is_wanted(folder: Path) -> bool:
        nodes = onnx.load(folder / "model.onnx").graph.node
        return len(nodes) == 1 and nodes[0].op_type in OPERATORS

    def is_left_out(name: str) -> bool:
        return "expanded" in name or ("qlinearmatmul" in name and "_int8" in name)

    return [
        folder
        for folder in sorted(folders)
        if pattern in folder.name and not is_left_out(folder.name) and is_wanted(folder)
    ]


def load(folder: Path, kind: str, names: list[str]) -> dict[str, Any]:
    files = (folder / f"test_data_set_0/{kind}_{number}.pb" for number in range(len(names)))
    return {
        name: numpy_helper.to_array(onnx.load_tensor(file))
        for name, file in zip(names, files, strict=True)
    }


def save(array: Any, file: Path) -> dict[str, Any]:
    """A tensor of 4-bit elements becomes one row of whole bytes."""
    shape = list(array.shape)
    if array.dtype.name in NIBBLES:
        nibbles = np.pad(array.ravel().view(np.uint8) & 15, (0, array.size % 2))
        file.write_bytes((nibbles[::2] | nibbles[1::2] << 4).tobytes())
        shape = [nibbles.size]
    elif array.dtype.name in TYPES:
        file.write_bytes(array.tobytes())
    return {"type": TYPES.get(array.dtype.name, "string"), "shape": shape, "file": str(file)}


def restore(file: str, like: Any) -> Any:
    data = np.fromfile(file, np.uint8)
    if like.dtype.name in NIBBLES:
        data = np.stack([data & 15, data >> 4], axis=1).ravel()[: like.size]
    return data.view(like.dtype).reshape(like.shape)


def poisoned(like: Any) -> Any:
    """No element of it is right."""
    return (like.ravel().view(np.uint8) ^ 0x55).view(like.dtype).reshape(like.shape)


def compare(found: Any, expected: Any) -> str:
    if "float" in expected.dtype.name:
        # ONNX's own tolerances. Its references round each step of f16, so that gets a second ulp.
        relative = 2e-3 if expected.dtype == np.float16 else 1e-3
        found, expected = found.astype(np.float64), expected.astype(np.float64)
        agrees = np.isclose(found, expected, rtol=relative, atol=1e-7, equal_nan=True)
    else:
        agrees = found == expected
    if np.all(agrees):
        return ""
    at = int(np.argmin(agrees))
    return f"element {at} is {found.flat[at]}, not {expected.flat[at]}"


def judge(folder: Path, runner: "subprocess.Popen[str]", work: Path) -> tuple[str, str]:
    graph = onnx.load(folder / "model.onnx").graph
    node = graph.node[0]
    given = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    given |= load(folder, "input", [each.name for each in graph.input if each.name not in given])
    expected = load(folder, "output", [each.name for each in graph.output])
    outputs = [
        save(poisoned(expected[name]), work / f"out{number}") if name else None
        for number, name in enumerate(node.output)
    ]
    request = {
        "operator": node.op_type,
        "attributes": {each.name: helper.get_attribute_value(each) for each in node.attribute},
        "inputs": [
            save(given[name], work / f"in{number}") if name else None
            for number, name in enumerate(node.input)
        ],
        "outputs": outputs,
    }
    assert runner.stdin and runner.stdout
    print(json.dumps(request, default=bytes.decode), file=runner.stdin, flush=True)
    answer = runner.stdout.readline()
    if not answer:
        raise RuntimeError(f"the runner stopped at {folder.name}")
    if answer.strip():
        return "refused", json.loads(answer)
    for name, output in zip(node.output, outputs, strict=True):
        if output and (fault := compare(restore(output["file"], expected[name]), expected[name])):
            return "wrong", f"{name}: {fault}"
    return "passed", ""


def run_share(program: str, folders: list[Path]) -> Counter[str]:
    counts: Counter[str] = Counter()
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryDirectory() as work,
        subprocess.Popen([program], stdin=pipe, stdout=pipe, text=True) as runner,
    ):
        for folder in folders:
            verdict, reason = judge(folder, runner, Path(work))
            counts[verdict] += 1
            if reason:
                print(f"{verdict}: {folder.name}: {reason}", flush=True)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runner")
    parser.add_argument("pattern", nargs="?", default="", help="a part of the tests' names")
    options = parser.parse_args()
    tests = find_tests(options.pattern)
    workers = min(os.cpu_count() or 1, 16)
    shares = [tests[start::workers] for start in range(workers)]
    with ThreadPoolExecutor(workers) as pool:
        counts = sum(pool.map(run_share, [options.runner] * workers, shares), Counter[str]())
    print(", ".join(f"{counts[verdict]} {verdict}" for verdict in ("passed", "refused", "wrong")))
    return int(not tests or counts["wrong"] > 0 or counts["refused"] > MOST_REFUSED)


if __name__ == "__main__":
    sys.exit(main())
