"""Runs the commands and programs of the manual. CONTRIBUTING.md has the rules."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^(<!-- not run: .+ -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# Runs each text that it is sent, and ends its output with a null character.
INTERPRETER = """
import json, sys
names = {"__name__": "__main__"}
for line in sys.stdin:
    exec(json.loads(line), names)
    print("\\0", flush=True)
"""


@dataclass
class Block:
    is_skipped: bool
    language: str
    text: str


def blocks_of(page):
    return [Block(bool(skip), *rest) for skip, *rest in BLOCK.findall(page.read_text())]


class Reader:
    """Follows one page in an empty folder."""

    def __init__(self, folder):
        self.folder, self.python = folder, None
        tools = Path(os.environ["TILE2CU"]).parent, Path(os.environ["CUDA_HOME"], "bin")
        self.variables = os.environ | {"PATH": ":".join([*map(str, tools), os.environ["PATH"]])}
        self.variables["PREFIX"] = str(tools[0].parent)

    def sh(self, text):
        # The page that tells how to get the examples starts without them.
        if "--examples-dir" not in text and not (self.folder / "examples").exists():
            shutil.copytree(ROOT / "examples", self.folder / "examples")
        result = subprocess.run(
            ["bash", "-ec", text],
            cwd=self.folder,
            env=self.variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert result.returncode == 0, f"{text}failed:\n{result.stdout[-4000:]}"
        return result.stdout

    def interpret(self, text):
        self.python = self.python or subprocess.Popen(
            [sys.executable, "-c", INTERPRETER],
            cwd=self.folder,
            env=self.variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        print(json.dumps(text), file=self.python.stdin, flush=True)
        output = ""
        for line in self.python.stdout:
            if line == "\0\n":
                return output
            output += line
        raise AssertionError(f"{text}failed")

    def follow(self, blocks):
        output = ""
        for block in blocks:
            if block.language in ("cpp", "c") and (
                name := re.match(r"// (\w+\.cu?)\n", block.text)
            ):
                (self.folder / name[1]).write_text(block.text)
            elif block.language in ("sh", "python") and not block.is_skipped:
                output = (self.sh if block.language == "sh" else self.interpret)(block.text)
            elif block.language == "text":
                for line in block.text.splitlines():
                    assert line.strip() in output, f"'{line}' is not in:\n{output}"

    def close(self):
        if self.python:
            self.python.communicate()


class Pages(unittest.TestCase):
    def test_each_page_can_be_followed(self):
        for page in PAGES:
            if not re.search(os.environ.get("PAGES", ""), str(page.relative_to(ROOT))):
                continue
            with self.subTest(page=page.relative_to(ROOT)), tempfile.TemporaryDirectory() as folder:
                reader = Reader(Path(folder))
                try:
                    reader.follow(blocks_of(page))
                finally:
                    reader.close()

    def test_commands_that_are_not_run_name_what_exists(self):
        usage = subprocess.check_output([os.environ["TILE2CU"], "--help"], text=True)
        texts = [block.text for page in PAGES for block in blocks_of(page) if block.is_skipped]
        for line in (line.partition("#")[0] for text in texts for line in text.splitlines()):
            command = re.search(
                r"(?:^|python3 )(scripts/\S+|\.ci/run)|-m ([\w.]+)(?: (tests\S+))?", line
            )
            if line.startswith("tile2cu"):
                known = usage
            elif command:
                path = ROOT / (command[1] or (command[3] or command[2]).replace(".", "/"))
                files = [path, path.with_suffix(".py"), path / "__main__.py"]
                self.assertTrue(any(each.is_file() for each in files), line)
                known = "".join(each.read_text() for each in files if each.is_file())
                line = line[command.end() :]
            else:
                continue
            for option in re.findall(r" (--[\w-]+)", line.partition(" -- ")[0]):
                self.assertIn(option, known, line)
