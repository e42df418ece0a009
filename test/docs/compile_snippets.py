#!/usr/bin/env python3
"""usage: compile_snippets.py SOURCE-ROOT BUILD-FOLDER

Compiles every block that the README and the manual fence as `cpp`, as one file. Errors name the
page's own lines.

A page becomes a namespace, in which context.cpp declares whatever its blocks take for granted.
Functions and types go into that namespace. Statements go into one function, where each block sees
the variables of the page's earlier ones, and may declare their names again.
"""

import json
import re
import shlex
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

FENCED = re.compile(r"^ *```(\S*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
COMMENT_OR_STRING = re.compile(r'//.*|/\*.*?\*/|"(\\.|[^"\\])*"')
DECLARATION = re.compile(r"(struct|class|enum|template|namespace|using|constexpr|extern)\b")
CONTROL = re.compile(r"(if|else|for|while|switch|try|catch)\b|\{")
ADAPT = "BOOST_HANA_ADAPT_STRUCT("


@dataclass
class Piece:
    """A directive, a definition or a statement."""

    text: str
    code: str = ""  # Without its comments and strings.

    def is_definition(self) -> bool:
        is_function = self.code.endswith("}") and not CONTROL.match(self.code)
        return is_function or bool(DECLARATION.match(self.code))


def pieces_of(block: str, page: Path, first_line: int) -> Iterator[Piece]:
    piece = None
    for number, line in enumerate(textwrap.dedent(block).splitlines(), first_line):
        piece = piece or Piece(f'#line {number} "{page}"\n')
        piece.text += line + "\n"
        piece.code = (piece.code + " " + COMMENT_OR_STRING.sub("", line)).strip()
        is_closed = sum(map(piece.code.count, "({")) == sum(map(piece.code.count, ")}"))
        if piece.code.startswith("#") or (is_closed and piece.code.endswith((";", "}"))):
            yield piece
            piece = None
    if piece and piece.code:
        sys.exit(f"{page}:{first_line}: this block ends inside a statement or a definition")


def blocks_of(page: Path) -> Iterator[list[Piece]]:
    text = page.read_text(encoding="utf-8")
    for match in FENCED.finditer(text):
        language, block = match.groups()
        line = text.count("\n", 0, match.start(2)) + 1
        if language == "cpp":
            yield list(pieces_of(block, page, line))
        elif language in {"", "c", "c++", "cc", "cxx"} and "tw::" in block:
            sys.exit(f"{page}:{line}: fence this block as cpp, or as the language that it is in")


def translate(blocks: list[list[Piece]], namespace: str) -> str:
    definitions = statements = ""
    for block in blocks:
        statements += "{\n"
        for piece in block:
            if piece.code.startswith("#"):
                definitions += piece.text
            elif piece.code.startswith(ADAPT):  # It works only in the global namespace.
                definitions += piece.text.replace(ADAPT, f"{ADAPT}{namespace}::")
            elif piece.is_definition():
                definitions += f"namespace {namespace} {{\n{piece.text}}}\n"
            else:
                statements += piece.text
    statements += "}" * len(blocks)
    return f"{definitions}namespace {namespace} {{ void statements() {{\n{statements} }} }}\n"


def main() -> int:
    root, build = (Path(argument).resolve() for argument in sys.argv[1:])
    context = root / "test/docs/context.cpp"
    source = f'#include "{context}"\n'
    count = 0
    for page in [root / "README.md", root / "examples/README.md", *sorted(root.glob("docs/*.md"))]:
        if blocks := list(blocks_of(page)):
            source += translate(blocks, re.sub(r"\W", "_", page.stem.lower()) + "_page")
            count += len(blocks)
    snippets = build / "test/docs/snippets.cpp"
    snippets.write_text(source, encoding="utf-8")

    entries = json.loads((build / "compile_commands.json").read_text())
    command = next(e["command"] for e in entries if (build / e["file"]).resolve() == context)
    compiler = shlex.split(command.partition(" -MD ")[0])
    # A snippet may stop at the variable that it set out to show, and its `main` is in a namespace.
    leniency = ["-Wno-unused", "-Wno-unused-parameter", "-Wno-return-type"]
    status = subprocess.call([*compiler, *leniency, "-fsyntax-only", snippets], cwd=build)
    print(f"{count} blocks;", "see also test/docs/context.cpp" if status else "all compile")
    return status or count == 0


if __name__ == "__main__":
    sys.exit(main())
