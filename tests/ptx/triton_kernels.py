"""Small products in Triton and in Gluon, its dialect with explicit layouts."""

import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import blackwell as bw
from triton.experimental.gluon.language.nvidia.hopper import fence_async_shared, mbarrier

Const = tl.constexpr
PAIR_ROWS = Const(gl.BlockedLayout([1, 8], [4, 8], [4, 1], [1, 0], cga_layout=[[1, 0]]))
PAIR_OPERAND = Const(gl.NVMMASharedLayout(128, 16, rank=2, cga_layout=[[1, 0]]))
PAIR_BARRIER = Const(mbarrier.MBarrierLayout(cga_layout=[[0]]))


@triton.jit
def product(
    a, b, c, x, y, M: Const, N: Const, K: Const, BK: Const, A_MN: Const, B_MN: Const, CHAIN: Const
):
    m, n, k = tl.arange(0, M), tl.arange(0, N), tl.arange(0, BK)
    sums = tl.zeros((M, N), c.dtype.element_ty)
    for step in range(0, K, BK):
        ks = step + k
        left = tl.load(a + (m[:, None] + ks[None, :] * M if A_MN else m[:, None] * K + ks[None, :]))
        right = tl.load(
            b + (ks[:, None] * N + n[None, :] if B_MN else ks[:, None] + n[None, :] * K)
        )
        sums = tl.dot(left, right, sums, out_dtype=c.dtype.element_ty)
    if CHAIN:
        sums = tl.dot(sums.to(x.dtype.element_ty), tl.load(x + n[:, None] * N + n[None, :]))
    tl.store(c + m[:, None] * N + n[None, :], sums)


@triton.jit
def load_scales(p, step, ROWS: Const, K: Const, BK: Const, VEC: Const, BLOCKED: Const):
    if BLOCKED:  # 512-byte pieces of 128 rows by 4 scales
        r, g, i = (
            tl.arange(0, ROWS // 128),
            step // VEC // 4 + tl.arange(0, BK // VEC // 4),
            tl.arange(0, 4),
        )
        at = (
            r[:, None, None, None, None] * (K // VEC // 4) * 512
            + g[None, :, None, None, None] * 512
        )
        at += tl.arange(0, 32)[None, None, :, None, None] * 16 + i[None, None, None, :, None] * 4
        scales = (
            tl.load(p + at + i[None, None, None, None, :])
            .trans(0, 3, 2, 1, 4)
            .reshape(ROWS, BK // VEC)
        )
    else:
        scales = tl.load(
            p
            + tl.arange(0, ROWS)[:, None] * (K // VEC)
            + step // VEC
            + tl.arange(0, BK // VEC)[None, :]
        )
    return scales


@triton.jit
def scaled(
    a,
    b,
    c,
    x,
    y,
    M: Const,
    N: Const,
    K: Const,
    BK: Const,
    FORMAT: Const,
    PACK: Const,
    VEC: Const,
    BLOCKED: Const,
):
    m, n, k = tl.arange(0, M), tl.arange(0, N), tl.arange(0, BK // PACK)
    sums = tl.zeros((M, N), tl.float32)
    for step in range(0, K, BK):
        ks = step // PACK + k
        left = tl.load(a + m[:, None] * (K // PACK) + ks[None, :])
        right = tl.load(b + ks[:, None] + n[None, :] * (K // PACK))
        left_scales = load_scales(x, step, M, K, BK, VEC, BLOCKED)
        right_scales = load_scales(y, step, N, K, BK, VEC, BLOCKED)
        sums = tl.dot_scaled(left, left_scales, FORMAT, right, right_scales, FORMAT, sums)
    tl.store(c + m[:, None] * N + n[None, :], sums)


@gluon.jit
def by_hand(
    a, b, c, x, y, M: Const, N: Const, K: Const, SWIZZLE: Const, SHAPE: Const, A_TMEM: Const
):
    plain: Const = gl.BlockedLayout([1, 8], [4, 8], [4, 1], [1, 0])
    m, n = gl.arange(0, M, gl.SliceLayout(1, plain)), gl.arange(0, N, gl.SliceLayout(1, plain))
    k = gl.arange(0, K, gl.SliceLayout(0, plain))
    left, right = gl.load(a + m[:, None] * K + k[None, :]), gl.load(b + n[:, None] * K + k[None, :])
    operand: Const = gl.NVMMASharedLayout(SWIZZLE, 16, rank=2)
    if A_TMEM:
        packed: Const = bw.TensorMemoryLayout((M, K), col_stride=1)
        left = gl.convert_layout(
            left, bw.get_tmem_reg_layout(gl.bfloat16, (M, K), packed, 4, SHAPE)
        )
        first = bw.allocate_tensor_memory(gl.bfloat16, [M, K], packed, left)
    else:
        first = gl.allocate_shared_memory(gl.bfloat16, [M, K], operand, left)
    second = gl.allocate_shared_memory(gl.bfloat16, [N, K], operand, right)
    layout: Const = bw.TensorMemoryLayout((M, N), col_stride=1)
    sums = bw.allocate_tensor_memory(gl.float32, [M, N], layout)
    done = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(done, count=1)
    fence_async_shared()
    bw.tcgen05_mma(first, second.permute((1, 0)), sums, use_acc=False, mbarriers=[done])
    mbarrier.wait(done, 0)
    result = sums.load(
        bw.get_tmem_reg_layout(gl.float32, (M, N), layout, 4, "32x32b" if A_TMEM else SHAPE)
    )
    columns = gl.arange(0, N, gl.SliceLayout(0, plain))
    gl.store(c + m[:, None] * N + columns[None, :], gl.convert_layout(result, plain))


@gluon.jit
def pair(a, b, c, x, y, M: Const, N: Const, K: Const):
    plain: Const = PAIR_ROWS
    m, n = gl.arange(0, M, gl.SliceLayout(1, plain)), gl.arange(0, N, gl.SliceLayout(1, plain))
    k = gl.arange(0, K, gl.SliceLayout(0, plain))
    operand: Const = PAIR_OPERAND
    first = gl.allocate_shared_memory(
        gl.bfloat16, [M, K], operand, gl.load(a + m[:, None] * K + k[None, :])
    )
    second = gl.allocate_shared_memory(
        gl.bfloat16, [N, K], operand, gl.load(b + n[:, None] * K + k[None, :])
    )
    layout: Const = bw.TensorMemoryLayout(
        (M // 2, N), col_stride=1, cta_split_num=(2, 1), two_ctas=True
    )
    sums = bw.allocate_tensor_memory(gl.float32, [M, N], layout)
    done = gl.allocate_shared_memory(gl.int64, [1], PAIR_BARRIER)
    mbarrier.init(done, count=1)
    fence_async_shared(cluster=True)
    bw.tcgen05_mma(first, second.permute((1, 0)), sums, use_acc=False, mbarriers=[done])
    mbarrier.wait(done, 0)
    result = sums.load(bw.get_tmem_reg_layout(gl.float32, (M, N), layout, 4, cga_layout=((1, 0),)))
    columns = gl.arange(0, N, gl.SliceLayout(0, plain))
    gl.store(c + m[:, None] * N + columns[None, :], gl.convert_layout(result, plain))
