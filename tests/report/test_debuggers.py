"""Debuggers see the tile source: gdb on the reference, and NVIDIA's tools by the line table."""

import re
import shutil
import subprocess
import unittest
from pathlib import Path

from tests.driver.support import DriverTest

SOURCE = Path(__file__).with_name("faulty.cu")


def line_of(text):
    return SOURCE.read_text().partition(text)[0].count("\n") + 1


class Debuggers(DriverTest):
    @unittest.skipUnless(shutil.which("gdb"), "gdb is not installed")
    def test_gdb_steps_through_the_reference(self):
        self.tile2cu("build", SOURCE, "--on=reference", "-g", "-o", "program")
        script = f"""skip -gfi */tile2cu/*/*.h
            break faulty.cu:{line_of("auto values")}
            run
            print factor
            next
            print values.reference_elements[0]
            step
            next
            print scaled.reference_elements[0]
            continue
            print index.reference_elements[1]
            continue"""
        self.write("script", script)
        command = ["gdb", "-batch", "-nx", "-x", "script", "./program"]
        output = subprocess.run(command, cwd=self.folder, capture_output=True, text=True).stdout
        self.assertEqual(
            re.findall(r"^\$\d = (.*)", output, re.M), ["2.5", "3", "7.5", "513"], output
        )
        stops = [int(line) for line in re.findall(r"^(\d+)\t", output, re.M)]
        expected = [
            "auto values",
            "auto scaled",
            "return tile * factor",
            "ct::store",
            "auto values",
        ]
        self.assertEqual(stops, [line_of(text) for text in expected], output)
        self.assertIn("exited normally", output)

    def test_every_instruction_has_a_line_of_the_kernel(self):
        self.tile2cu("build", SOURCE, "--line-directives", "-Xnvcc", "-ptx", "-o", "program.ptx")
        ptx = (self.folder / "program.ptx").read_text()
        own = re.search(rf'\.file\s+(\d+) "{re.escape(str(SOURCE))}"', ptx)[1]
        lines_of, callers, line = {}, {}, None
        for text in ptx.splitlines():
            # An inlined wrapper counts for the line that calls it.
            if place := re.match(r"\s*\.loc\s+((\d+) (\d+) \d+)(?:.*inlined_at (.*))?", text):
                is_own = place[2] == own
                line = callers[place[1]] = int(place[3]) if is_own else callers.get(place[4])
            elif instruction := re.match(r"\s*(?:@\S+ )?([a-z]+\.[\w.]+)", text):
                lines_of.setdefault(instruction[1], set()).add(line)

        def lines(prefix):
            return set().union(
                *(found for name, found in lines_of.items() if name.startswith(prefix))
            )

        self.assertEqual(lines("ld.global"), {line_of("auto values")})
        self.assertEqual(lines("mul.f32"), {line_of("return tile * factor")})
        self.assertEqual(lines("st.global"), {line_of("ct::store")})
        kernel = range(line_of("return tile * factor"), line_of("int main"))
        self.assertLessEqual(lines("") - {None, 0}, set(kernel))
