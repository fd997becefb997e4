"""Runs examples/defects.cu, built as the program that the variable DEFECTS names."""

import math
import os
import re
import subprocess
import tempfile
import unittest
from itertools import product
from pathlib import Path

from tests.examples import png

DEFECTS = os.path.abspath(os.environ["DEFECTS"])
FILES = ("good.png", "part.png", "marked.png")
RED = (255, 0, 0)


def scene(height, width, down=0, right=0, spots=()):
    """A smooth pattern, moved; each spot is the centre of a white square of 5 x 5 pixels."""

    def level(y, x):
        if any(abs(y - v) <= 2 and abs(x - u) <= 2 for v, u in spots):
            return 255
        y, x = y - down, x - right
        return round(90 + 45 * math.sin(y * 0.37) + 40 * math.sin(x * 0.3 + x * x * 0.0005))

    return [[level(y, x) for x in range(width)] for y in range(height)]


def expected_picture(good, part, shift, threshold):
    """Exact, since the shift is in sixteenths of a pixel and so are the blur's weights."""
    height, width = len(good), len(good[0])
    aligned, difference = {}, {}
    for y, x in product(range(height), range(width)):
        v, u = y + shift[0], x + shift[1]
        aligned[y, x] = sum(
            (1 - abs(v - row))
            * (1 - abs(u - column))
            * part[min(max(row, 0), height - 1)][min(max(column, 0), width - 1)]
            for row in (math.floor(v), math.floor(v) + 1)
            for column in (math.floor(u), math.floor(u) + 1)
        )
        if 0 <= v <= height - 1 and 0 <= u <= width - 1:
            difference[y, x] = aligned[y, x] - good[y][x]

    def color(y, x):
        smooth = sum(
            math.comb(4, dy) * math.comb(4, dx) / 256 * difference.get((y + dy - 2, x + dx - 2), 0)
            for dy, dx in product(range(5), repeat=2)
        )
        is_defect = (y, x) in difference and abs(smooth) > threshold
        return RED if is_defect else (round(aligned[y, x]),) * 3

    return [[color(y, x) for x in range(width)] for y in range(height)]


class DefectsTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def write(self, good, part):
        for name, image in zip(FILES, (good, part), strict=False):
            (self.folder / name).write_bytes(png.encode(image) if type(image) is list else image)

    def call(self, *arguments, status=0):
        result = subprocess.run(
            [DEFECTS, *arguments], cwd=self.folder, capture_output=True, text=True
        )
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result

    def inspect(self, good, part, *threshold):
        """The shift, the count and the picture."""
        self.write(good, part)
        report = self.call(*FILES, *threshold).stdout
        found = re.search(r"shift: (\S+) down, (\S+) right\ndefective pixels: (\d+)\n", report)
        picture = png.decode_rgb((self.folder / "marked.png").read_bytes())
        return (float(found[1]), float(found[2])), int(found[3]), picture


class Results(DefectsTest):
    def check(self, height, width, down, right, spots, threshold=None):
        good, part = scene(height, width), scene(height, width, down, right, spots)
        shift, count, picture = self.inspect(good, part, *([str(threshold)] if threshold else []))
        self.assertLess(math.dist(shift, (down, right)), 0.3, shift)
        for y, row in enumerate(expected_picture(good, part, shift, threshold or 30)):
            self.assertEqual(picture[y], row, f"row {y}")
        self.assertEqual(count, sum(row.count(RED) for row in picture))
        for y, x in spots:
            self.assertEqual(picture[round(y - down)][round(x - right)], RED)

    def test_a_spot_on_the_corner_of_four_tiles(self):
        self.check(47, 141, 2.3, -4.6, [(34, 123)])

    def test_the_largest_shift_with_spots_at_the_edges_and_a_threshold(self):
        self.check(48, 144, -7, 7, [(0, 143), (40, 7)], threshold=12)

    def test_equal_images_have_no_defect_at_any_threshold(self):
        for image in scene(17, 17), [[80] * 30] * 20:
            self.assertEqual(self.inspect(image, image, "0")[:2], ((0, 0), 0))


class Files(DefectsTest):
    def refused(self, message, *arguments, status=1):
        result = self.call(*(arguments or FILES), status=status)
        self.assertIn(message, result.stderr)
        self.assertEqual(result.stdout, "")
        self.assertFalse((self.folder / "marked.png").exists())

    def test_colour_and_16_bits_are_read_as_gray(self):
        good, part = scene(40, 60), scene(40, 60, 1, 2, [(20, 30)])
        expected = self.inspect(good, part)
        self.assertGreater(expected[1], 0)
        other = self.inspect(png.encode(good, color=png.RGB), png.encode(part, depth=16))
        self.assertEqual(other, expected)

    def test_a_bad_file_is_named_with_the_reason(self):
        image = scene(20, 20)
        whole = png.encode(image)
        one_bit_flipped = whole[:200] + bytes([whole[200] ^ 1]) + whole[201:]
        for contents, reason in [
            (b"", "it is not a PNG file"),
            (b"a shopping list\n", "it is not a PNG file"),
            (whole[:6], "it is damaged or cut short"),
            (whole[:200], "it is damaged or cut short"),
            (whole[:-12], "it is damaged or cut short"),
            (one_bit_flipped, "it is damaged or cut short"),
            (png.encode(image, size=(20, 21)), "Corrupt PNG"),
            (png.encode(image, size=(0, 20)), "Corrupt PNG"),
            (png.encode(image, size=(20, 100_000)), "Very large image"),
        ]:
            with self.subTest(reason=reason, length=len(contents)):
                self.write(contents, image)
                self.refused(f"cannot read good.png: {reason}")
                self.write(image, contents)
                self.refused(f"cannot read part.png: {reason}")

    def test_paths_that_cannot_be_read_or_written(self):
        self.write(scene(20, 20), scene(20, 20))
        self.refused("cannot read absent.png: No such file", "good.png", "absent.png", "marked.png")
        self.refused("cannot read .: Is a directory", ".", "part.png", "marked.png")
        self.refused("cannot write absent/a.png: No such file", *FILES[:2], "absent/a.png")
        self.refused("cannot write /dev/full: No space left", *FILES[:2], "/dev/full")
        self.refused("will not overwrite part.png", *FILES[:2], "./part.png")
        self.assertEqual((self.folder / "part.png").read_bytes(), png.encode(scene(20, 20)))

    def test_images_that_cannot_be_aligned(self):
        self.write(scene(20, 30), scene(30, 20))
        self.refused("the reference is 30 x 20 pixels, but the sample 20 x 30")
        self.write(scene(16, 30), scene(16, 30))
        self.refused("aligning needs at least 17 each way")
        self.write(scene(40, 60), scene(40, 60, 0, 9))
        self.refused("shifted by at most 7 pixels")

    def test_wrong_calls(self):
        self.write(scene(20, 20), scene(20, 20))
        thresholds = [(*FILES, text) for text in ("", "-1", "256", "3x")]
        for arguments in [("--help",), FILES[:2], (*FILES, "30", "more"), *thresholds]:
            with self.subTest(arguments=arguments):
                self.refused("usage: defects", *arguments, status=2)
