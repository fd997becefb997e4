"""The reference of `ct::` and `tx::`, from what Doxygen finds in the headers.

A name takes its text from the comment before it. A name without one takes that of a comment whose
example uses it, so that a family shares one.
"""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element, parse

ROOT = Path(__file__).resolve().parents[2]
PREFIXES = {"cuda::tiles": "ct", "tile2cu": "tx"}

SETTING = """\
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_tf32.h>
#include <tile2cu/fft.h>
#include <tile2cu/solvers.h>

namespace tx = tile2cu;
using Shape = ct::shape<4, 8>;
using Floats = ct::tile<float, Shape>;
using Ints = ct::tile<int, Shape>;

[[tile2cu::cluster(2)]]
__tile_global__ void example(float* data, int* counts, int n, tx::scan_state<int> state) {
  tx::span<float, 2> matrix{data, 100, n};
  auto pointers = data + ct::iota<Ints>();
  Floats x = ct::load(pointers), y = ct::load(pointers + 32);
  Ints i = ct::load(counts + ct::iota<Ints>()), j = i + 1;
  auto mask = i < n;
  auto z = tx::make_complex(x, y);
  // The example stands here.
}
"""


@dataclass
class Comment:
    text: str
    example: str


@dataclass
class Entry:
    """One name, such as `ct::exp`, with all its overloads."""

    name: str
    header: str
    signatures: list[str] = field(default_factory=list)
    comment: Comment | None = None


def _text(element: Element | None) -> str:
    """Return it as Markdown, without its listings."""
    if element is None or element.tag == "programlisting":
        return ""
    inner = (element.text or "") + "".join(_text(each) + (each.tail or "") for each in element)
    return {"computeroutput": f"`{inner}`", "sp": " "}.get(element.tag, inner)


def _comment(element: Element) -> Comment | None:
    parts = [
        part for kind in ("brief", "detailed") for part in element.findall(f"{kind}description")
    ]
    lines = [_text(line) for part in parts for line in part.iter("codeline")]
    text = " ".join(" ".join(map(_text, parts)).split())
    return Comment(text, "\n".join(lines).strip()) if lines else None


def _tidied(signature: str) -> str:
    spaced = re.sub(
        r"< | >| ?([&*]) ?(?=\w)|(?<=[\w>])=",
        lambda at: {"< ": "<", " >": ">", "=": " = "}.get(at[0], f"{at[1]} "),
        signature,
    )
    return re.sub(r"\b(detail|language)::", "", spaced).strip()


def _signature(element: Element, name: str) -> str:
    def parameter(each: Element) -> str:
        default = _text(each.find("defval"))
        return (
            f"{_text(each.find('type'))} {_text(each.find('declname'))}".strip()
            + f" = {default}" * bool(default)
        )

    parameters = [parameter(each) for each in element.findall("templateparamlist/param")]
    head = f"template <{', '.join(parameters)}>\n" if parameters else ""
    kind, spelled = element.get("kind"), _text(element.find("type"))
    if kind == "function":
        body = f"{spelled} {name}{_text(element.find('argsstring'))}"
    elif kind == "enum":
        values = ", ".join(_text(each) for each in element.findall("enumvalue/name"))
        body = f"enum class {name} {{ {values} }}"
    else:
        keyword = {"typedef": "using", "variable": f"constexpr {spelled}"}.get(kind or "", kind)
        body = f"{keyword} {name}"
    members = [
        each for each in element.findall("sectiondef/memberdef") if each.get("kind") == "function"
    ]
    public = [
        _signature(each, _text(each.find("name")))
        for each in members
        if each.get("prot") == "public"
    ]
    inner = "".join(f"\n  {line}" for each in public for line in each.splitlines())
    return _tidied(head + body) + (f" {{{inner}\n}};" if inner else ";")


def _declarations(folder: Path) -> Iterator[tuple[str, str, Element]]:
    """Yield the namespace, the name and the element of each."""
    for file in sorted(folder.glob("*.xml")):
        for compound in parse(file).findall("compounddef"):
            name = _text(compound.find("compoundname"))
            if compound.get("kind") == "namespace":
                for member in compound.findall("sectiondef/memberdef"):
                    yield name, _text(member.find("name")), member
            elif compound.get("kind") in ("struct", "class", "concept") and "<" not in name:
                yield name.rpartition("::")[0], name.rpartition("::")[2], compound


def read_entries() -> list[Entry]:
    """Return them by name. Operators are left to the entry of `ct::tile`."""
    entries: dict[str, Entry] = {}
    with tempfile.TemporaryDirectory() as folder:
        settings = (
            Path(__file__).with_name("Doxyfile").read_text() + f'OUTPUT_DIRECTORY = "{folder}"'
        )
        subprocess.run(
            ["doxygen", "-"], input=settings, text=True, cwd=ROOT, capture_output=True, check=True
        )
        for scope, name, element in _declarations(Path(folder, "xml")):
            if scope not in PREFIXES or not name.isidentifier():
                continue
            file = element.findall("location")[0].get("file", "")
            entry = entries.setdefault(
                f"{PREFIXES[scope]}::{name}", Entry(f"{PREFIXES[scope]}::{name}", file)
            )
            if (signature := _signature(element, name)) not in entry.signatures:
                entry.signatures.append(signature)
            if not entry.comment and (comment := _comment(element)):
                entry.comment, entry.header = comment, file
    owners = [entry for entry in entries.values() if entry.comment]
    for entry in entries.values():
        using = (
            each
            for each in owners
            if each.comment and re.search(rf"{entry.name}\b", each.comment.example)
        )
        # Of its own header, if there is one.
        family = sorted(using, key=lambda each: each.header != entry.header)
        entry.comment = entry.comment or next((each.comment for each in family), None)
    return sorted(entries.values(), key=lambda entry: entry.name)


def page(prefix: str, entries: list[Entry]) -> str:
    """Return the Markdown for the names of one namespace."""
    [scope] = (name for name, short in PREFIXES.items() if short == prefix)
    parts = [
        f"# `{prefix}::` names",
        f"`{prefix}` is `{scope}`. [The language](../language.md) has the rules.",
        "Each example may stand in this kernel:",
        f"```cpp\n{SETTING}```",
    ]
    for entry in entries:
        if entry.name.startswith(prefix) and entry.comment:
            parts += [
                f"## `{entry.name}`",
                entry.comment.text,
                "```cpp\n" + "\n".join(entry.signatures) + "\n```",
            ]
            parts += ["Example:", f"```cpp\n{entry.comment.example}\n```"]
    return "\n\n".join(parts) + "\n"
