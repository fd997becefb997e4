"""Triton's Blackwell kernels are exact on the emulator, and planted misreadings fail them.

RUN_KERNEL names the program that interprets them.
"""

import functools
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import ml_dtypes
import numpy as np

from tests.ptx.triton_cases import CASES, compile_case

TYPES = {
    "bf16": ml_dtypes.bfloat16,
    "fp16": np.float16,
    "fp32": np.float32,
    "fp8e4nv": ml_dtypes.float8_e4m3fn,
    "fp8e5": ml_dtypes.float8_e5m2,
    "i8": np.int8,
    "i32": np.int32,
}

# Each with a kernel that it must fail.
MISREADINGS = {
    "32x32b": "ld_32x32b",
    "16x32bx2": "bf16_m64",
    "16x64b": "ld_16x64b",
    "16x128b": "st_16x128b",
    "16x256b": "ld_16x256b",
    "swizzle_codes": "bf16",
    "mn_strides": "f16_mn_major",
    "format": "e4m3_by_e5m2",
    "major_bits": "f16_mn_major_n32",
    "half_sums": "f16_sums_f16",
    "scale_bytes": "mxfp8",
    "scale_type": "nvfp4",
    "m64_lanes": "bf16_m64",
    "pair_halves": "pair_m128",
    "pair_b": "pair_m256",
    "a_halves": "chain",
    "scale_rows": "mxfp4",
    "sm120_rows": "mxfp8_sm120",
    "sm120_columns": "nvfp4_sm120",
}


def operand(random, case, element, rows, is_mn_major):
    """Its values, its array and its scales, if any. All are small, so every sum is exact."""
    depth, block = case.constants["K"], case.constants.get("VEC")
    if case.constants.get("PACK") == 2:
        codes = random.integers(0, 16, (rows, depth), np.uint8)
        values, stored = (
            codes.view(ml_dtypes.float4_e2m1fn).astype(float),
            codes[:, ::2] | codes[:, 1::2] << 4,
        )
    else:
        values = random.integers(-2, 3, (rows, depth)).astype(float)
        stored = (values.T if is_mn_major else values).astype(TYPES[element])
    if not block:
        return values, stored, []
    powers = random.integers(-1, 2, (rows, depth // block))
    scales = (powers + 127 if block == 32 else powers + 7 << 3).astype(np.uint8)
    if case.constants["BLOCKED"]:
        scales = scales.reshape(rows // 128, 4, 32, -1, 4).transpose(0, 3, 2, 1, 4)
    return values * np.repeat(2.0**powers, block, 1), stored, [scales]


def problem_of(case):
    """The kernel's arrays, and what the third must hold afterwards."""
    random, constants = np.random.default_rng(1), case.constants
    a, stored_a, a_scales = operand(random, case, case.a, constants["M"], constants.get("A_MN"))
    b, stored_b, b_scales = operand(random, case, case.b, constants["N"], constants.get("B_MN"))
    expected, extras = a @ b.T, a_scales + b_scales
    if constants.get("CHAIN"):
        extras = [random.integers(-2, 3, (constants["N"],) * 2).astype(TYPES[case.extra])]
        expected = expected @ extras[0].astype(float)
    expected = expected.astype(TYPES[case.sums])
    return [stored_a, stored_b, np.zeros_like(expected), *extras], expected


@functools.cache
def compiled(name):
    return compile_case(CASES[name])


def failure_of(name, misreading="-"):
    """What went wrong; empty if the kernel is exact."""
    text, threads, shared_bytes = compiled(name)
    arrays, expected = problem_of(CASES[name])
    with tempfile.TemporaryDirectory() as folder:
        ptx, *files = (Path(folder, str(i)) for i in range(len(arrays) + 1))
        ptx.write_text(text)
        for file, array in zip(files, arrays, strict=True):
            file.write_bytes(array.tobytes())
        launch = [str(number) for number in (CASES[name].blocks, threads, shared_bytes)]
        command = [os.environ["RUN_KERNEL"], ptx, *launch, misreading, *files]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
        assert done.returncode in (0, 1), f"{name} ends with {done.returncode}: {done.stderr}"
        wrong = np.count_nonzero(np.fromfile(files[2], expected.dtype) != expected.ravel())
    return done.stderr or (f"{wrong} of {expected.size} are wrong" if wrong else "")


class Oracles(unittest.TestCase):
    def test_kernels_are_exact(self):
        self.assertEqual(len(CASES), 34)
        for name in CASES:
            with self.subTest(name):
                self.assertEqual(failure_of(name), "")

    def test_misreadings_fail(self):
        for misreading, name in MISREADINGS.items():
            with self.subTest(misreading):
                self.assertNotEqual(failure_of(name, misreading), "")
