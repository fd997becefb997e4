// Tiles in Blackwell's tensor memory, and products into them.
#pragma once

#include <tile2cu/device/instructions.h>

#ifdef TILE2CU_ON_CPU
#include <tile2cu/emulator/tensor_wrappers.h>
#else
#include <tile2cu/device/ptx/tcgen05.h>
#endif

namespace tile2cu::runtime {

struct TensorAddress {
  uint32_t bits;
};

// The scales of 32 rows start at this byte of a column, and those of the next 32 in the next column.
struct ScaleAddress {
  uint32_t bits, byte;
};

// A matrix with `Words` words of 32 bits in a row. Each *band* of 64 rows takes 16 of the 32 lanes that a warp reaches,
// and two bands share their columns. A product of 128 rows fills two bands, with 32 neighbouring rows for each warp.
template <int Rows, int Words>
struct TensorTile {
  uint32_t address;

  // Of a tile with several stages.
  TILE2CU_WRAPPER TensorTile operator[](int stage) const { return {address + stage * ((Rows + 127) / 128 * Words)}; }

  TILE2CU_WRAPPER TensorAddress at(int band, int word) const {
    return {address + (band % 2 * 16 << 16) + band / 2 * Words + word};
  }

  // The warp's 16 rows of that band, from `word` on, as mma.sync holds them. They arrive by tensor_wait_loads.
  template <int Count>
  TILE2CU_WRAPPER void load(float* sums, int band, int word) const {
    detail::converge();
    load_pieces<Count / 2>(sums, of_warp(band, word));
  }

  // Sums, or the words of a first operand. They have landed after tensor_wait_stores.
  template <int Count, class T>
  TILE2CU_WRAPPER void store(int band, int word, const T* registers) const {
    detail::converge();
    store_pieces<Count / 2>(of_warp(band, word), registers);
  }

  // Each lane stores its own words in its own row. The tensor cores need the same from each of four warps.
  template <int Count>
  TILE2CU_WRAPPER void store_scales(int word, const uint32_t* words) const {
    detail::converge();
    TILE2CU_UNROLLED
    for (int i = 0; i < Count; i += 4) detail::store_row(of_warp(0, word + i), words + i);
  }

  TILE2CU_WRAPPER ScaleAddress scales(int word, unsigned byte) const { return {address + word, byte}; }

 private:
  TILE2CU_WRAPPER uint32_t of_warp(int band, int word) const {
    return at(band, word).bits + (threadIdx.x / 32 % 4 * 32 << 16);
  }

  template <int Registers>
  static constexpr int kPiece = Registers >= 32   ? 32
                                : Registers >= 16 ? 16
                                                  : 4;

  template <int Registers>
  static TILE2CU_WRAPPER void load_pieces(float* registers, uint32_t first) {
    constexpr int kNow = kPiece<Registers>;
    detail::load_sums<kNow>(registers, first);
    if constexpr (Registers > kNow) load_pieces<Registers - kNow>(registers + kNow, first + 2 * kNow);
  }

  template <int Registers, class T>
  static TILE2CU_WRAPPER void store_pieces(uint32_t first, const T* registers) {
    constexpr int kNow = kPiece<Registers>;
    detail::store_words<kNow>(first, registers);
    if constexpr (Registers > kNow) store_pieces<Registers - kNow>(first + 2 * kNow, registers + kNow);
  }
};

// A block's columns. This lies in shared memory; one warp allocates them before a barrier, and frees them after one.
template <int Columns, int Blocks = 1>
struct TensorMemory {
  uint32_t address;

  TILE2CU_WRAPPER void allocate() { detail::allocate_columns<Blocks>(&address, Columns); }
  TILE2CU_WRAPPER void release() const { detail::free_columns<Blocks>(address, Columns); }
};

// The mbarriers on which a team learns that the products which one of its threads has issued are done.
struct ProductBarriers {
  static constexpr unsigned kCount = 4;

  Mbarrier done[kCount];

  TILE2CU_WRAPPER void init() {
    for (Mbarrier& barrier : done) barrier.init(1);
  }
};

// Counts groups of products in each thread of that team.
class ProductGroups {
 public:
  TILE2CU_WRAPPER explicit ProductGroups(ProductBarriers& barriers) : barriers_(barriers) {}

  // Comes before the barrier after which a group is issued.
  TILE2CU_WRAPPER void open() {
    leave_pending(ProductBarriers::kCount - 1);
    ++opened_;
    tensor_fence_before();
  }

  // No other group that is in flight has the open one's.
  TILE2CU_WRAPPER int stage() const { return static_cast<int>((opened_ - 1) % ProductBarriers::kCount); }

  // The thread that has issued it closes it.
  TILE2CU_WRAPPER void commit() { tensor_commit(barriers_.done[stage()]); }

  // Returns when all but the `Pending` newest groups are done.
  template <int Pending>
  TILE2CU_WRAPPER void wait() {
    leave_pending(Pending);
  }

 private:
  TILE2CU_WRAPPER void leave_pending(unsigned groups) {
    for (; opened_ - awaited_ > groups; ++awaited_)
      barriers_.done[awaited_ % ProductBarriers::kCount].wait(static_cast<int>(awaited_ / ProductBarriers::kCount % 2));
    tensor_fence_after();
  }

  ProductBarriers& barriers_;
  unsigned opened_ = 0, awaited_ = 0;
};

namespace detail {

__host__ __device__ constexpr uint32_t format_code(Operand type) {
  if (type == Operand::tf32) return 2;
  return type == Operand::bf16 || type == Operand::e5m2 ? 1 : 0;
}

// SharedTile gives wgmma's descriptors, from which these differ in one bit.
TILE2CU_WRAPPER uint64_t operand_bits(uint64_t descriptor) { return descriptor | uint64_t{1} << 46; }
TILE2CU_WRAPPER uint32_t operand_bits(TensorAddress address) { return address.bits; }

}  // namespace detail

// sums = a * b, plus the sums if `accumulate`, over 32 bytes of k. One thread issues it. `a` is a descriptor from
// SharedTile or lies in tensor memory. With M = 256 it is a pair's: each block has its own 128 rows, and half of `b`.
template <int M, int N, class A, class B = A, Major MajorA = Major::k, Major MajorB = Major::k, class First>
TILE2CU_WRAPPER void tensor_mma(TensorAddress sums, First a, uint64_t b, bool accumulate = true) {
  using Types = detail::Product<A, B, float>;
  static_assert((M == 64 || M == 128 || M == 256) && N <= 256 && N % (M == 256 ? 32 : 16) == 0);
  constexpr uint32_t kFloatSums = 1 << 4;
  constexpr uint32_t kInstruction = kFloatSums | detail::format_code(Types::a) << 7 |
                                    detail::format_code(Types::b) << 10 | (MajorA == Major::mn ? 1 << 15 : 0) |
                                    (MajorB == Major::mn ? 1 << 16 : 0) | N / 8 << 17 | M / 16 << 24;
  detail::issue_product<M == 256 ? 2 : 1, detail::bytes_of(Types::a)>(
      sums.bits, detail::operand_bits(a), detail::operand_bits(b), kInstruction, accumulate);
}

// The same with a scale for each block of k. Two e2m1 share a byte.
template <int M, int N, class A, class B, class Scale>
TILE2CU_WRAPPER void scaled_tensor_mma(TensorAddress sums, uint64_t a, uint64_t b, ScaleAddress a_scales,
                                       ScaleAddress b_scales, bool accumulate = true) {
  using Types = detail::ScaledProduct<A, B, Scale>;
  static_assert(M == 128 && (N == 128 || N == 256));
  constexpr uint32_t kFormats =
      Types::kIsFp4 ? 1 << 7 | 1 << 10 : detail::format_code(Types::a) << 7 | detail::format_code(Types::b) << 10;
  constexpr uint32_t kInstruction = kFormats | N / 8 << 17 | (Types::kHasPowers ? 1 << 23 : 0) | M / 16 << 24;
  detail::issue_scaled_product<Types::kScales>(sums.bits, detail::operand_bits(a), detail::operand_bits(b),
                                               kInstruction | b_scales.byte << 4 | a_scales.byte << 29, a_scales.bits,
                                               b_scales.bits, accumulate);
}

}  // namespace tile2cu::runtime
