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


def painted(image, lines):
    """Each line is the first and last row and column of a white rectangle."""
    for top, bottom, left, right in lines:
        for y, x in product(range(top, bottom + 1), range(left, right + 1)):
            image[y][x] = 255
    return image


def in_16_bits(image, level=lambda y, x, value: 257 * value):
    rows = [[level(y, x, value) for x, value in enumerate(row)] for y, row in enumerate(image)]
    return png.encode(rows, depth=16)


def boxes_of(pixels):
    """Top, bottom, left, right and size of each 4-connected part."""
    rest, boxes = set(pixels), []
    while rest:
        part = [rest.pop()]
        for y, x in part:
            found = rest & {(y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)}
            rest -= found
            part += found
        rows, columns = zip(*part, strict=True)
        boxes.append((min(rows), max(rows), min(columns), max(columns), len(part)))
    return sorted(boxes, key=lambda box: (box[0], box[2], box[1], box[3], box[4]))


def expected_findings(good, part, shift, threshold):
    """The boxes and the picture. They are exact, since the shift is in sixteenths of a pixel."""
    height, width = len(good), len(good[0])
    aligned, differing = {}, set()
    for y, x in product(range(height), range(width)):
        v, u = y + shift[0], x + shift[1]
        aligned[y, x] = sum(
            (1 - abs(v - row))
            * (1 - abs(u - column))
            * part[min(max(row, 0), height - 1)][min(max(column, 0), width - 1)]
            for row in (math.floor(v), math.floor(v) + 1)
            for column in (math.floor(u), math.floor(u) + 1)
        )
        is_inside = 0 <= v <= height - 1 and 0 <= u <= width - 1
        if is_inside and abs(aligned[y, x] - good[y][x]) > threshold:
            differing.add((y, x))
    squares = (set(product(range(y, y + 3), range(x, x + 3))) for y, x in differing)
    marked = set().union(*(square for square in squares if square <= differing))
    return boxes_of(marked), [
        [RED if (y, x) in marked else (round(aligned[y, x]),) * 3 for x in range(width)]
        for y in range(height)
    ]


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

    def inspect(self, good, part, *threshold, options=()):
        """The shift, the boxes and the picture."""
        self.write(good, part)
        self.report = self.call(*options, *FILES, *threshold).stdout
        found = re.search(r"shift: (\S+) down, (\S+) right\ndefects: (\d+)\n", self.report)
        boxes = re.findall(
            r"rows (\d+) to (\d+), columns (\d+) to (\d+): (\d+) pixels", self.report
        )
        self.assertEqual(len(boxes), min(int(found[3]), 1000))
        picture = png.decode_rgb((self.folder / "marked.png").read_bytes())
        return (float(found[1]), float(found[2])), [tuple(map(int, box)) for box in boxes], picture


class Results(DefectsTest):
    def check(self, height, width, down, right, spots, threshold=None, lines=()):
        good, part = scene(height, width), painted(scene(height, width, down, right, spots), lines)
        shift, boxes, picture = self.inspect(good, part, *([str(threshold)] if threshold else []))
        self.assertLess(math.dist(shift, (down, right)), 0.3, shift)
        wanted_boxes, wanted_picture = expected_findings(good, part, shift, threshold or 30)
        self.assertEqual(boxes, wanted_boxes)
        for y, row in enumerate(wanted_picture):
            self.assertEqual(picture[y], row, f"row {y}")
        for y, x in spots:
            self.assertEqual(picture[round(y - down)][round(x - right)], RED)
        return boxes

    def test_a_spot_on_the_corner_of_four_tiles(self):
        self.assertEqual(len(self.check(47, 141, 2.3, -4.6, [(34, 123)])), 1)

    def test_the_largest_shift_with_spots_at_the_edges_and_a_threshold(self):
        self.check(48, 144, -7, 7, [(0, 143), (40, 7)], threshold=12.5)

    def test_a_hook_across_tiles_is_one_defect_and_a_speck_is_none(self):
        hook = [(28, 37, 120, 122), (35, 37, 120, 135), (24, 37, 133, 135)]
        boxes = self.check(56, 200, 0, 0, [(28, 127)], lines=[*hook, (9, 9, 20, 20)])
        self.assertEqual(len(boxes), 2)

    def test_a_wide_image_is_aligned_by_some_of_its_patches(self):
        self.assertEqual(len(self.check(30, 560, -1.5, 3.25, [(15, 500)])), 1)

    def test_equal_images_have_no_defect_at_any_threshold(self):
        for image in scene(17, 17), [[80] * 30] * 20:
            self.assertEqual(self.inspect(image, image, "0")[:2], ((0, 0), []))

    def test_a_calibration_undoes_the_offsets_and_gains_of_a_12_bit_camera(self):
        def camera(y, x, value):
            return 100 + 300 * (x // 4 % 3) + value * (12 if y // 4 % 2 else 6)

        good, part = scene(48, 144), scene(48, 144, 2, -3, [(20, 30)])
        for name, level in ("dark.png", 0), ("flat.png", 200):
            (self.folder / name).write_bytes(in_16_bits([[level] * 144] * 48, camera))
        shift, boxes, _ = self.inspect(
            in_16_bits(good, camera),
            in_16_bits(part, camera),
            "1.05",
            options=("--calibration", "dark.png", "flat.png"),
        )
        self.assertLess(math.dist(shift, (2, -3)), 0.3, shift)
        self.assertEqual(boxes, expected_findings(good, part, shift, 30)[0])
        self.assertEqual(len(boxes), 1)


class Files(DefectsTest):
    def refused(self, message, *arguments, status=1):
        result = self.call(*(arguments or FILES), status=status)
        self.assertIn(message, result.stderr)
        self.assertEqual(result.stdout, "")
        self.assertFalse((self.folder / "marked.png").exists())

    def test_colour_and_16_bits_are_read_as_gray(self):
        good, part = scene(40, 60), scene(40, 60, 1, 2, [(20, 30)])
        expected = self.inspect(good, part)
        self.assertTrue(expected[1])
        other = self.inspect(png.encode(good, color=png.RGB), in_16_bits(part))
        self.assertEqual(other, expected)

    def test_a_long_list_says_what_it_leaves_out(self):
        dots = [(y, y + 2, x, x + 2) for y in range(0, 160, 5) for x in range(0, 160, 5)]
        blank = [[0] * 160 for _ in range(160)]
        self.inspect(png.encode(blank), painted(blank, dots))
        self.assertIn("defects: 1024\n", self.report)
        self.assertIn("and 24 more\n", self.report)

    def test_a_calibration_that_does_not_suit(self):
        self.write(scene(20, 20), scene(20, 20))
        (self.folder / "other.png").write_bytes(png.encode(scene(20, 21)))
        self.refused("but the flat frame 21 x 20", "--calibration", "good.png", "other.png", *FILES)
        self.refused("must be brighter", "--calibration", "good.png", "part.png", *FILES)
        self.refused("usage: defects", "--calibration", "good.png", *FILES, status=2)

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
        thresholds = [(*FILES, text) for text in ("", "-1", "256", "3x", "nan")]
        for arguments in [("--help",), FILES[:2], (*FILES, "30", "more"), *thresholds]:
            with self.subTest(arguments=arguments):
                self.refused("usage: defects", *arguments, status=2)
