#!/usr/bin/env python3
"""usage: build.py BUILD-FOLDER

Builds the manual and the lessons with MkDocs, and the API reference with Doxygen, into
BUILD-FOLDER/site. A broken link or an undocumented public name is an error.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = Path(sys.argv[1]).resolve() / "site-pages"
LINK = re.compile(r"(?<=\]\()(?!\w+:)([^)#\s]+)(?=[)#])")
LANGUAGES = {".c": "c", ".cpp": "cpp", ".hpp": "cpp", ".py": "python", ".ini": "ini"}


def page_for(source: Path) -> Path:
    """Links to code work in the repository, so each such file and folder gets a page."""
    page = PAGES / source.relative_to(ROOT)
    if source.is_dir():
        return page / "README.md"
    return page if source.suffix in {".md", ".svg"} else page.with_name(page.name + ".md")


def text_for(source: Path) -> str:
    title = f"# {source.relative_to(ROOT)}\n\n"
    if source.is_dir():
        return title + "".join(
            f"- [{file.name}]({file.name})\n" for file in sorted(source.iterdir())
        )
    text = source.read_text(encoding="utf-8")
    if source.suffix in {".md", ".svg"}:
        return text
    return f"{title}````{LANGUAGES.get(source.suffix, 'text')}\n{text}````\n"


def stage(source: Path) -> None:
    page = page_for(source)
    if page.exists():
        return
    page.parent.mkdir(parents=True, exist_ok=True)
    page.touch()

    def follow(link: re.Match[str]) -> str:
        target = ((source if source.is_dir() else source.parent) / link[1]).resolve()
        if not target.exists():
            sys.exit(f"{source}: the link to {link[1]} is broken")
        stage(target)
        return os.path.relpath(page_for(target), page.parent)

    # Every second part is code.
    parts = re.split(r"(?ms)(^````.*?^````$|^```.*?^```$|`[^`\n]*`)", text_for(source))
    parts[::2] = [LINK.sub(follow, part) for part in parts[::2]]
    page.write_text("".join(parts), encoding="utf-8")


shutil.rmtree(PAGES, ignore_errors=True)
for start in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
    stage(start)
# The sources have lines of 100 letters.
(PAGES / "wide.css").write_text(".md-grid { max-width: 80rem; }\n")
settings = os.environ | {"TILEWRIGHT_PAGES": str(PAGES)}
site = PAGES.with_name("site")
mkdocs = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", str(site)]
for command in (["doxygen", "docs/site/Doxyfile"], [*mkdocs, "-f", "docs/site/mkdocs.yml"]):
    if subprocess.call(command, cwd=ROOT, env=settings) != 0:
        sys.exit(1)
print(f"Open {site}/index.html")
