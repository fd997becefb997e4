"""For MkDocs: adds the README, the reference and every file outside docs/ that a page links to."""

import os
import re
import sys
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File

sys.path.append(str(Path(__file__).parents[2]))
from docs.site import reference

ROOT = reference.ROOT
_LINK = re.compile(r"(?<=\]\()(?!\w+:|#)[^)#\s]+")
_LANGUAGES = {".py": "python", ".json": "json", ".txt": "cmake", ".c": "c"}


def _page_for(path: Path) -> str:
    """Return where a file of the checkout is within the site's pages."""
    if path == ROOT / "README.md":
        return "index.md"
    if path.is_relative_to(ROOT / "docs") and path.suffix in (".md", ".svg"):
        return str(path.relative_to(ROOT / "docs"))
    return f"source/{path.relative_to(ROOT)}" + ".md" * (path.suffix != ".md")


def _markdown_of(path: Path) -> str:
    name = path.relative_to(ROOT)
    if path.suffix == ".md":
        return path.read_text()
    # The pages of the manual should come first in a search.
    head = f"---\nsearch:\n  exclude: true\n---\n# {name}\n\n"
    if path.is_dir():
        return head + "".join(
            f"- [{each.name}]({path.name}/{each.name})\n" for each in sorted(path.glob("*.*"))
        )
    return f"{head}````{_LANGUAGES.get(path.suffix, 'cpp')}\n{path.read_text()}````\n"


def _linked(path: Path, found: list[Path]) -> str:
    """Return its Markdown, with links that lead to the site's pages. Add their files to `found`."""

    def redirect(link: re.Match[str]) -> str:
        target = Path(os.path.normpath(path.parent / link[0]))
        if not target.exists():
            return link[0]
        if target not in found and target.suffix != ".svg":
            found.append(target)
        return os.path.relpath(_page_for(target), os.path.dirname(_page_for(path)) or ".")

    text = _markdown_of(path)
    return _LINK.sub(redirect, text) if path.suffix == ".md" or path.is_dir() else text


def on_files(files: Any, config: Any) -> Any:
    """Replace each page by one with redirected links."""
    found = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    entries = reference.read_entries()
    pages = {f"reference/{prefix}.md": reference.page(prefix, entries) for prefix in ("ct", "tx")}
    for path in found:
        pages[_page_for(path)] = _linked(path, found)
    for name, text in pages.items():
        if written := files.get_file_from_path(name):
            files.remove(written)
        files.append(File.generated(config, name, content=text))
    return files
