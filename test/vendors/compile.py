"""Compiles every ready-made kernel with vendors' compilers, and prints what they make of it.

Fails if a kernel does not build, spills, or lacks a matrix instruction that its types allow.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

LONGEST_BUILD = 120  # Seconds.


@dataclass
class Counts:
    """Of one kernel's assembly."""

    registers: int
    spills: int  # Instructions that move private memory; for Intel, its size in 32 bytes.
    barriers: int
    matrix: int = 0


def count(pattern: str, text: str) -> int:
    return len(re.findall(pattern, text, re.MULTILINE))


def number(pattern: str, text: str) -> int:
    """The greatest number that the pattern's group matches, or 0."""
    return max(map(int, re.findall(pattern, text, re.MULTILINE)), default=0)


def run(command: list[str | Path], **variables: str) -> str:
    done = subprocess.run(
        command,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        check=False,
        timeout=LONGEST_BUILD,
    )
    # Panfrost's shim cannot upload a table of constants, which it tries once the kernel is built.
    is_built = "SHADER-DB" in done.stdout and "MESA: error: export failed" in done.stdout
    if done.returncode != 0 and not is_built:
        raise RuntimeError(done.stdout[-2000:])
    return done.stdout


def with_ocloc(device: str, _tools: Path, source: Path) -> Counts:
    with tempfile.TemporaryDirectory() as dump:
        command = ["ocloc", "compile", "-device", device, "-options", "-cl-std=CL1.2 -w"]
        log = run(
            [*command, "-out_dir", dump, "-file", source],
            IGC_ShaderDumpEnable="1",
            IGC_DumpToCustomDir=dump,
        )
        # A call to a function that the compiler lacks builds too, and leaves a table of symbols.
        if "INVALID" in log or any(Path(dump).glob("*Symbol_Table*")):
            raise RuntimeError(f"it calls a function that the compiler lacks\n{log}")
        # After a spill the compiler tries again, and keeps the better one.
        tries = [file.read_text() for file in Path(dump).glob("*.asm")]
    text = min(tries, key=partial(number, r"^//\.spill size (\d+)"))
    code = re.sub(r"^//.*", "", text, flags=re.MULTILINE)
    return Counts(
        registers=len(set(re.findall(r"\br(\d+)\b", code))),
        spills=number(r"^//\.(?:spill|private memory) size (\d+)", text) // 32,
        barriers=count(r"\bsync\.bar\b", code),
        matrix=count(r"\bdpas", code),
    )


def with_clang(processor: str, tools: Path, source: Path) -> Counts:
    command = ["clang-19", "-x", "cl", "-cl-std=CL1.2", "-w", "-O3", "-S", "-o", "-"]
    libraries = f"--rocm-device-lib-path={tools}/rocm/lib/amdgcn/bitcode"
    text = run([*command, "-target", "amdgcn-amd-amdhsa", f"-mcpu={processor}", libraries, source])
    return Counts(
        registers=number(r"\.vgpr_count: +(\d+)", text),
        spills=count(r"^\tscratch_", text),
        barriers=count(r"^\ts_barrier", text),
        matrix=count(r"^\tv_(wmma|mfma)", text),
    )


def run_mesa(driver: str, tools: Path, source: Path, **variables: str) -> str:
    """Mesa builds these two drivers only for Arm. A shim stands in for the kernel's driver."""
    shim = f"LD_PRELOAD=lib{driver}_noop_drm_shim.so"
    command = ["qemu-aarch64", "-cpu", "cortex-a72", "-L", f"{tools}/mesa", "-E", shim]
    return run(
        [*command, tools / "build_with_mesa", source],
        OCL_ICD_VENDORS="libRusticlOpenCL.so.1",
        RUSTICL_ENABLE=f"{driver},msm",
        RUSTICL_FEATURES="fp16",
        MESA_SHADER_CACHE_DISABLE="true",
        **variables,
    )


def with_panfrost(tools: Path, source: Path) -> Counts:
    log = run_mesa(
        "panfrost", tools, source, PAN_GPU_ID="a867", BIFROST_MESA_DEBUG="shaders,shaderdb"
    )
    # CLBlast builds several kernels, of which the product has the most arithmetic.
    kernels = re.findall(r"(?s).*?SHADER-DB[^\n]*", log)
    text = max(kernels, key=partial(count, r"^   FMA"))
    code = "\n".join(re.findall(r"^   ([A-Z].*)", text, re.MULTILINE))
    return Counts(
        registers=number(r"\br(\d+)", code) + 1,
        spills=count(r"thread_local_pointer", code),
        barriers=count(r"^BARRIER", code),
    )


def with_freedreno(tools: Path, source: Path) -> Counts:
    log = run_mesa("freedreno", tools, source, FD_GPU_ID="740", IR3_SHADER_DEBUG="cs")
    kernels = re.findall(r"(?s)Native code for.*?sstall[^\n]*", log)
    text = max(kernels, key=partial(count, r"\bmad\.f32"))
    return Counts(
        registers=4 * number(r"(\d+) full", text),
        spills=count(r"\b(ldp|stp)\.", text),
        barriers=count(r"\bbar\b", text),
    )


COMPILERS: dict[str, dict[str, Callable[[Path, Path], Counts]]] = {
    "intel": {"intel-arc": partial(with_ocloc, "dg2"), "intel-pvc": partial(with_ocloc, "pvc")},
    "amd": {
        "amd-rdna3": partial(with_clang, "gfx1100"),
        "amd-cdna3": partial(with_clang, "gfx942"),
    },
    "mali": {"mali-g710": with_panfrost},
    "adreno": {"adreno-740": with_freedreno},
}
PHONES = ("mali", "adreno")
CLBLAST = Path("clblast")


def find_fault(counts: Counts, source: Path) -> str:
    report = source.with_suffix(".txt").read_text()
    if counts.spills > 0:
        return "it spills"
    if passed_over := re.search(r"not (XMX|WMMA|MFMA): .*", report):
        return passed_over.group()
    is_missing = re.search("uses (XMX|WMMA|MFMA)", report) and not counts.matrix
    return "the assembly has no matrix instruction" if is_missing else ""


def check(compiler: Callable[[Path], Counts], source: Path) -> tuple[str, bool]:
    """Gives a line of the table, and whether the kernel is as it should be."""
    try:
        counts = compiler(source)
    except (RuntimeError, subprocess.TimeoutExpired) as error:
        return f"{source.stem:36} FAILED: {error}", False
    is_ours = source != CLBLAST
    fault = find_fault(counts, source) if is_ours else ""
    line = f"{source.stem if is_ours else 'the SGEMM of CLBlast':36}"
    line += "".join(f"{each:10}" for each in vars(counts).values())
    return line + (f"  FAILED: {fault}" if fault else ""), not fault


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("writer", type=Path, help="the program vendor-sources")
    parser.add_argument("tools", type=Path, help="the folder that `./dev vendors` fills")
    parser.add_argument("sources", type=Path, help="a folder for the sources and their reports")
    parser.add_argument("vendors", nargs="+", choices=COMPILERS)
    parser.add_argument("--only", default="", help="a regular expression for kernels' names")
    arguments = parser.parse_args()

    results = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for vendor in arguments.vendors:
            for target, compiler in COMPILERS[vendor].items():
                folder = arguments.sources / target
                run([arguments.writer, folder, target, *(["plain"] if vendor in PHONES else [])])
                sources = sorted(folder.glob("*.cl")) + ([CLBLAST] if vendor in PHONES else [])
                sources = [each for each in sources if re.search(arguments.only, each.stem)]
                print(f"\n{target:36} registers    spills  barriers    matrix")
                checked = partial(check, partial(compiler, arguments.tools))
                for line, is_right in pool.map(checked, sources):
                    print(line, flush=True)
                    results.append(is_right)
    print(f"\n{sum(results)} kernels are as they should be, and {results.count(False)} are not")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
