// The instruction wrappers, and the few that are written once on top of others.
// device/ptx describes each one; emulator/wrappers.h has the same set for the CPU.
#pragma once

#include <tile2cu/device/types.h>

#ifdef TILE2CU_ON_CPU
#include <tile2cu/emulator/wrappers.h>
#else
#include <tile2cu/device/ptx/matrix.h>
#include <tile2cu/device/ptx/memory.h>
#include <tile2cu/device/ptx/sync.h>
#include <tile2cu/device/ptx/tma.h>
#include <tile2cu/device/ptx/wgmma.h>
#endif

namespace tile2cu::runtime {

namespace detail {

template <Shuffle Mode, class T>
TILE2CU_WRAPPER T shuffle_any(T value, int argument) {
  using Word = Bits<sizeof(T)>;
  const Word bits = detail::reinterpret<Word>(value);
  if constexpr (sizeof(T) == 8) {
    const uint64_t low = shuffle_word<Mode>(static_cast<uint32_t>(bits), argument);
    const uint64_t high = shuffle_word<Mode>(static_cast<uint32_t>(bits >> 32), argument);
    return detail::reinterpret<T>(high << 32 | low);
  } else {
    return detail::reinterpret<T>(static_cast<Word>(shuffle_word<Mode>(bits, argument)));
  }
}

}  // namespace detail

// Shuffles take the whole warp, and do not order memory.
template <class T>
TILE2CU_WRAPPER T shuffle(T value, int lane) {
  return detail::shuffle_any<detail::Shuffle::index>(value, lane);
}

template <class T>
TILE2CU_WRAPPER T shuffle_xor(T value, int mask) {
  return detail::shuffle_any<detail::Shuffle::butterfly>(value, mask);
}

// The first `delta` lanes keep their own value.
template <class T>
TILE2CU_WRAPPER T shuffle_up(T value, int delta) {
  return detail::shuffle_any<detail::Shuffle::up>(value, delta);
}

// The last `delta` lanes keep their own value.
template <class T>
TILE2CU_WRAPPER T shuffle_down(T value, int delta) {
  return detail::shuffle_any<detail::Shuffle::down>(value, delta);
}

// Lane 0's value. Shows ptxas that a branch on it does not split the warp.
TILE2CU_WRAPPER int warp_uniform(int value) { return shuffle(value, 0); }

namespace detail {

// Tells tx::sync_threads, wherever in the user's code a warp comes to it, which threads it joins. ptxas reserves all 16
// named barriers if the number of one is read at run time, so threads that are not the whole block use an mbarrier.
struct JoinTable {
  static constexpr int kBarriers = 112, kWholeBlock = -1;

  int choices[32];
  Mbarrier barriers[kBarriers];
};
// The block's buffers follow it, and with separable compilation the linker does not align them.
static_assert(sizeof(JoinTable) == 1024);

}  // namespace detail

// One thread does this for each group of threads that is not the whole block. A barrier must follow.
TILE2CU_WRAPPER void init_thread_group(int group, int threads) {
  detail::block_variable<detail::JoinTable>().barriers[group].init(threads);
}

// Says which threads sync_joined_threads joins from here on.
TILE2CU_WRAPPER void join_thread_group(int group) {
  sync_warp();
  if (threadIdx.x % 32 == 0) detail::block_variable<detail::JoinTable>().choices[threadIdx.x / 32] = group;
  sync_warp();
}

TILE2CU_WRAPPER void join_whole_block() { join_thread_group(detail::JoinTable::kWholeBlock); }

// The lanes of a warp may come to different calls.
TILE2CU_WRAPPER void sync_joined_threads() {
  auto& table = detail::block_variable<detail::JoinTable>();
  const int group = table.choices[threadIdx.x / 32];
  if (group == detail::JoinTable::kWholeBlock) return sync_diverged_block();
  table.barriers[group].arrive_and_wait();
}

// N values as 32-bit fragments, earlier values in the low bits.
template <int N, class T>
TILE2CU_WRAPPER void pack(uint32_t* fragments, const T* values) {
  constexpr int kPerWord = 4 / sizeof(T);
  static_assert(N % kPerWord == 0, "the values must fill whole words");
  TILE2CU_UNROLLED
  for (int i = 0; i < N / kPerWord; ++i) {
    uint32_t word;
    __builtin_memcpy(&word, static_cast<const void*>(values + i * kPerWord), sizeof(word));
    fragments[i] = word;
  }
}

// sum += the dot product of four 8-bit integers of `a` and four of `b`, which lie that many elements apart.
template <int StepA = 1, int StepB = 1, class A, class B>
TILE2CU_WRAPPER void dp4a(int& sum, const A* a, const B* b) {
  const A left[] = {a[0], a[StepA], a[2 * StepA], a[3 * StepA]};
  const B right[] = {b[0], b[StepB], b[2 * StepB], b[3 * StepB]};
  uint32_t words[2];
  runtime::pack<4>(words, left);
  runtime::pack<4>(words + 1, right);
  sum = detail::dot_words<std::is_signed_v<A>, std::is_signed_v<B>>(words[0], words[1], sum);
}

// `Count` scales of a byte each as a word, the first lowest. They are aligned to `Piece` bytes.
template <int Count, int Piece = Count, class T>
TILE2CU_WRAPPER uint32_t read_scales(const T* first) {
  uint32_t word = 0;
  TILE2CU_UNROLLED
  for (int i = 0; i < Count; i += Piece)
    word |= uint32_t{*reinterpret_cast<const detail::Bits<Piece>*>(first + i)} << 8 * i;
  return word;
}

// load_matrices, for 2 * Count 16-bit values in each lane.
template <int Count, class T>
TILE2CU_WRAPPER void load_values(T* values, const void* row) {
  uint32_t fragments[Count];
  runtime::load_matrices<Count>(fragments, row);
  __builtin_memcpy(static_cast<void*>(values), fragments, sizeof(fragments));
}

// stmatrix: the inverse of load_matrices, for 2 * Count 16-bit values in each lane.
template <int Count, bool Transposed = false, class T>
TILE2CU_WRAPPER void store_matrices(void* row, const T* values) {
  static_assert(Count == 1 || Count == 2 || Count == 4);
  uint32_t fragments[Count];
  runtime::pack<Count * 4 / sizeof(T)>(fragments, values);
  detail::store_fragments<Count, Transposed>(row, fragments);
}

}  // namespace tile2cu::runtime
