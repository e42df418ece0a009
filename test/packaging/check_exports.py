#!/usr/bin/env python3
"""usage: check_exports.py PREFIX

The installed shared libraries must export every function that the installed headers declare and
do not define, and nothing that those do not name. Clang reads the headers.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Node = dict[str, Any]
FUNCTIONS = {
    "FunctionDecl",
    "CXXMethodDecl",
    "CXXConstructorDecl",
    "CXXDestructorDecl",
    "CXXConversionDecl",
}
SCOPES = {"NamespaceDecl", "CXXRecordDecl", "FriendDecl"}


def run(*command: str | Path, given: str = "") -> str:
    return subprocess.run(
        command, input=given, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def public_declarations(include: Path) -> Iterator[Node]:
    """Everything in the namespace tw that is not inside a template or a function."""
    source = "".join(f"#include <{header}>\n" for header in sorted(include.rglob("*.hpp")))
    dump = ["-Xclang", "-ast-dump=json", "-Xclang", "-ast-dump-filter=tw"]
    flags = ["-std=c++20", "-w", "-fsyntax-only", f"-I{include}", *dump]
    text = run("clang++-19", *flags, "-xc++", "-", given=source)
    pending = json.loads("[" + text.replace("}\n{", "},{") + "]")
    pending = [node for node in pending if node.get("name") == "tw"]
    while pending:
        node = pending.pop()
        yield node
        if node["kind"] in SCOPES:
            pending += node.get("inner", [])


def is_defined(function: Node) -> bool:
    has_body = any(
        part["kind"] in {"CompoundStmt", "CXXTryStmt"} for part in function.get("inner", [])
    )
    marks = {"isImplicit", "explicitlyDefaulted", "explicitlyDeleted", "pure"}
    return has_body or bool(marks & function.keys())


def demangle(names: set[str]) -> set[str]:
    """This also makes one of a constructor's several symbols."""
    return set(run("c++filt", given="\n".join(names)).splitlines())


def symbols(library: Path, *options: str) -> set[str]:
    lines = run("nm", "--defined-only", "--extern-only", *options, library).splitlines()
    return demangle({line.split()[2] for line in lines if len(line.split()) == 3})


prefix = Path(sys.argv[1]).resolve()
nodes = list(public_declarations(prefix / "include"))
functions = [node for node in nodes if node["kind"] in FUNCTIONS and "mangledName" in node]
declared = demangle({node["mangledName"] for node in functions if not is_defined(node)})
declared -= demangle({node["mangledName"] for node in functions if is_defined(node)})
# Of these the libraries may hold copies, which the user's program shares.
classes = {node.get("name") for node in nodes if node.get("completeDefinition")}
templates = {node["name"] for node in nodes if node["kind"].endswith("TemplateDecl")}
constants = {node["name"] for node in nodes if node["kind"] == "VarDecl"}


def is_public(symbol: str) -> bool:
    if match := re.fullmatch(r"(?:vtable|typeinfo|typeinfo name) for tw::(\w+)", symbol):
        return match[1] in classes
    if match := re.fullmatch(r"tw::(?:\w+::)*(\w+)", symbol):
        return match[1] in constants
    match = re.match(r"(?:[^(]*? )??tw::(?:\w+::)*(\w+)<", symbol)
    return symbol in declared or (match is not None and match[1] in templates)


problems = []
in_core = symbols(prefix / "lib/libtilewright-core.a")
for name, wanted in {
    "libtilewright.so": declared,
    "libtilewright-core.so": declared & in_core,
}.items():
    exported = symbols(prefix / "lib" / name, "--dynamic")
    wanted = wanted | {"typeinfo for tw::Error"}
    problems += [f"{name} lacks {symbol}" for symbol in sorted(wanted - exported)]
    problems += [f"{name} exports {symbol}" for symbol in sorted(exported) if not is_public(symbol)]
    print(f"{name} exports {len(exported)} symbols, and needs {len(wanted)}")
sys.exit("\n".join(problems) or None)
