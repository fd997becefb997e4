"""The kernels that stand in for a card, and their compilation to PTX, which needs no GPU."""

from dataclasses import dataclass

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.experimental.gluon._runtime import GluonASTSource

from tests.ptx import triton_kernels as kernels


@dataclass
class Case:
    kernel: object
    constants: dict
    a: str = "bf16"
    b: str = ""
    sums: str = "fp32"
    # Of the scales, or of a chained product's operand.
    extra: str = ""
    arch: int = 100
    blocks: int = 1

    def __post_init__(self):
        self.b, self.extra = self.b or self.a, self.extra or self.a


def dot(a="bf16", b="", sums="fp32", **changes):
    constants = {
        "M": 128,
        "N": 128,
        "K": 256,
        "BK": 64,
        "A_MN": False,
        "B_MN": False,
        "CHAIN": False,
    }
    return Case(kernels.product, constants | changes, a, b, sums)


def scaled_cases():
    formats = {
        "mxfp8": ("fp8e4nv", "u8", "e4m3", 1, 32),
        "mxfp4": ("u8", "u8", "e2m1", 2, 32),
        "nvfp4": ("u8", "fp8e4nv", "e2m1", 2, 16),
    }
    for name, (element, scale, form, pack, vec) in formats.items():
        for suffix, n, blocked, arch in (
            ("", 128, False, 100),
            ("_n256", 256, True, 100),
            ("_sm120", 128, False, 120),
        ):
            shape = {"M": 128, "N": n, "K": 512, "BK": 128 * pack}
            constants = shape | {"FORMAT": form, "PACK": pack, "VEC": vec, "BLOCKED": blocked}
            yield name + suffix, Case(kernels.scaled, constants, element, extra=scale, arch=arch)


def transfer_cases():
    for shape in "32x32b", "16x64b", "16x128b", "16x256b":
        for verb in "ld", "st":
            constants = {
                "M": 128,
                "N": 64,
                "K": 64,
                "SWIZZLE": 128,
                "SHAPE": shape,
                "A_TMEM": verb == "st",
            }
            yield f"{verb}_{shape}", Case(kernels.by_hand, constants)


CASES = {
    "bf16": dot(),
    "bf16_m64": dot(M=64),
    "bf16_m64_n256": dot(M=64, N=256),
    "bf16_swizzle64": dot(BK=32),
    "bf16_swizzle32": dot(BK=16),
    "f16_mn_major": dot("fp16", A_MN=True, B_MN=True),
    "f16_mn_major_n32": dot("fp16", B_MN=True, N=32),
    "f16_sums_f16": dot("fp16", sums="fp16"),
    "tf32": dot("fp32", BK=32),
    "e4m3": dot("fp8e4nv", BK=128),
    "e5m2_mn_major": dot("fp8e5", BK=128, A_MN=True, B_MN=True),
    "e4m3_by_e5m2": dot("fp8e4nv", "fp8e5", BK=128),
    "s8": dot("i8", sums="i32", BK=128),
    "chain": dot(CHAIN=True, K=64),
    "chain_m64": dot(CHAIN=True, K=64, M=64, N=64),
    **dict(scaled_cases()),
    **dict(transfer_cases()),
    **{f"pair_m{m}": Case(kernels.pair, {"M": m, "N": 128, "K": 64}, blocks=2) for m in (256, 128)},
}


def skip_assembler(_backend, stages, *_rest):
    stages["cubin"] = lambda *_: b""


def compile_case(case):
    """Gives the PTX, the threads of a block, and its shared memory."""
    triton.knobs.runtime.add_stages_inspection_hook = skip_assembler
    types = {"a": case.a, "b": case.b, "c": case.sums, "x": case.extra, "y": case.extra}
    signature = {key: "*" + value for key, value in types.items()} | dict.fromkeys(
        case.constants, "constexpr"
    )
    aligned = {(i,): [["tt.divisibility", 16]] for i in range(len(types))}
    source = GluonASTSource if case.kernel.is_gluon() else ASTSource
    built = triton.compile(
        source(case.kernel, signature, case.constants, aligned),
        target=GPUTarget("cuda", case.arch, 32),
        options={"num_warps": 4, "num_stages": 2, "num_ctas": case.blocks},
    )
    return built.asm["ptx"], 32 * built.metadata.num_warps, built.metadata.shared
