#!/usr/bin/env python3
"""usage: must_not_compile.py BUILD-FOLDER SOURCE

SOURCE is part of the build, which shows that it compiles as it stands. Each of its lines
`#if MISTAKE == N  // message` guards a mistake, whose first error, with its notes, must hold
that message.
"""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

build, source = (Path(argument).resolve() for argument in sys.argv[1:])
entries = json.loads((build / "compile_commands.json").read_text())


def compiles_source(file: Path) -> bool:
    """In a unity build, a generated file includes it."""
    included = re.findall(r"#include ?<(.+)>", file.read_text()) if "-unity" in file.name else []
    return source in {file.resolve(), *((build / name).resolve() for name in included)}


command = next(shlex.split(e["command"]) for e in entries if compiles_source(build / e["file"]))
# What follows these flags names the build's own outputs.
command = command[: command.index("-MD")]
command += ["-fsyntax-only", "-fdiagnostics-color=never", str(source)]

mistakes = re.findall(r"if MISTAKE == (\d+) +// (.+)", source.read_text())
failed = not mistakes
for number, message in mistakes:
    result = subprocess.run(
        [*command, f"-DMISTAKE={number}"], cwd=build, capture_output=True, text=True, check=False
    )
    errors = result.stderr.split(": error: ")[1:]
    if not errors or message not in errors[0]:
        print(f"mistake {number} should give: {message}\nbut gave: {result.stderr or 'no error'}")
        failed = True
sys.exit(failed)
