// The instruction wrappers of device/ptx, for the CPU.
#pragma once

#include <tile2cu/emulator/calls.h>

namespace tile2cu::runtime {

namespace detail {

TILE2CU_WRAPPER uint32_t shared_address(const void* pointer) { return emulator::shared_address(pointer); }

template <Shuffle Mode>
TILE2CU_WRAPPER uint32_t shuffle_word(uint32_t value, int argument) {
  return static_cast<uint32_t>(emulator::shuffle(~0U, value, Mode, argument, 32));
}

template <Update U, class T>
TILE2CU_WRAPPER T reduce_words(T value) {
  uint64_t values[32];
  emulator::exchange(~0U, static_cast<uint32_t>(value), values);
  auto total = static_cast<T>(values[0]);
  for (int lane = 1; lane < 32; ++lane) total = updated<U>(total, static_cast<T>(values[lane]));
  return total;
}

template <bool SignedA, bool SignedB>
TILE2CU_WRAPPER int dot_words(uint32_t a, uint32_t b, int sum) {
  auto total = static_cast<uint32_t>(sum);
  for (int shift = 0; shift < 32; shift += 8) {
    total += static_cast<std::conditional_t<SignedA, int8_t, uint8_t>>(a >> shift) *
             static_cast<std::conditional_t<SignedB, int8_t, uint8_t>>(b >> shift);
  }
  return static_cast<int>(total);
}

template <bool SignedA, bool SignedB, bool High>
TILE2CU_WRAPPER int dot_halves(uint32_t a, uint32_t b, int sum) {
  auto total = static_cast<uint32_t>(sum);
  for (int i = 0; i < 2; ++i) {
    total += static_cast<std::conditional_t<SignedA, int16_t, uint16_t>>(a >> 16 * i) *
             static_cast<std::conditional_t<SignedB, int8_t, uint8_t>>(b >> 8 * (High ? i + 2 : i));
  }
  return static_cast<int>(total);
}

TILE2CU_WRAPPER int add_byte_distances(uint32_t a, uint32_t b, int sum) {
  auto total = static_cast<uint32_t>(sum);
  for (int shift = 0; shift < 32; shift += 8) {
    const uint8_t x = a >> shift, y = b >> shift;
    total += x > y ? x - y : y - x;
  }
  return static_cast<int>(total);
}

template <size_t Bytes, class T>
TILE2CU_WRAPPER void load_vector(T* registers, const T* from) {
  emulator::load_vector(static_cast<void*>(registers), static_cast<const void*>(from), Bytes);
}

template <size_t Bytes, class T>
TILE2CU_WRAPPER void load_vector_if(T* registers, const T* from, bool inside) {
  if (inside) load_vector<Bytes>(registers, from);
}

template <size_t Bytes, Evict>
TILE2CU_WRAPPER void load_evicting(void* registers, const void* from, bool inside) {
  if (!inside) return;
  emulator::check_cache_hint(from, Bytes);
  emulator::load_vector(registers, from, Bytes);
}

template <size_t Bytes, Evict>
TILE2CU_WRAPPER void store_evicting(void* to, const void* registers) {
  emulator::check_cache_hint(to, Bytes);
  emulator::store_vector(to, registers, Bytes);
}

template <int N, class T>
TILE2CU_WRAPPER void separate_bytes(T* /*bytes*/) {}

template <int N>
TILE2CU_WRAPPER void keep_together(uint32_t* /*words*/) {}

template <size_t Bytes, class T>
TILE2CU_WRAPPER void store_vector(T* to, const T* registers) {
  emulator::store_vector(static_cast<void*>(to), static_cast<const void*>(registers), Bytes);
}

template <int Count, bool Transposed>
TILE2CU_WRAPPER void store_fragments(void* row, const uint32_t* fragments) {
  emulator::store_matrices(row, fragments, Count, Transposed);
}

template <class... I>
TILE2CU_WRAPPER emulator::Coordinates coordinates(I... values) {
  static_assert(sizeof...(I) >= 1 && sizeof...(I) <= 5);
  return {sizeof...(I), {coordinate(values)...}};
}

template <class T>
TILE2CU_WRAPPER T& block_variable() {
  static const char key = 0;
  return *static_cast<T*>(emulator::static_shared_bytes(&key, sizeof(T), alignof(T)));
}

template <int Count>
constexpr bool kIsRegisterCount = Count >= 24 && Count <= 256 && Count % 8 == 0;

}  // namespace detail

TILE2CU_WRAPPER void sync_block(std::source_location place = std::source_location::current()) {
  emulator::sync_block(false, place);
}
TILE2CU_WRAPPER void pause_before_polling() { emulator::yield(); }
TILE2CU_WRAPPER void sync_diverged_block() { emulator::sync_diverged_block(); }
TILE2CU_WRAPPER void sync_warp() { emulator::sync_warp(~0U); }
TILE2CU_WRAPPER void sync_threads(int barrier, int threads,
                                  std::source_location place = std::source_location::current()) {
  emulator::sync_threads(barrier, threads, place);
}
TILE2CU_WRAPPER void arrive_threads(int barrier, int threads,
                                    std::source_location place = std::source_location::current()) {
  emulator::arrive_threads(barrier, threads, place);
}
TILE2CU_WRAPPER void sync_cluster() { emulator::sync_cluster(); }
TILE2CU_WRAPPER int cluster_rank() { return emulator::cluster_rank(); }
// Kernels run one after another here.
TILE2CU_WRAPPER void allow_next_kernel() {}
TILE2CU_WRAPPER void wait_for_previous_kernel() {}
TILE2CU_WRAPPER uint32_t ballot(bool vote) { return __ballot_sync(~0U, vote ? 1 : 0); }
TILE2CU_WRAPPER uint32_t lanes_with_same_bit(uint32_t word, uint32_t bit) {
  return ballot((word & bit) != 0) ^ ((word & bit) != 0 ? 0U : ~0U);
}
TILE2CU_WRAPPER void trap() { emulator::trap(); }

struct Mbarrier {
  uint64_t state;

  TILE2CU_WRAPPER void init(int arrivals) { emulator::mbarrier_init(this, arrivals); }
  TILE2CU_WRAPPER void arrive() { emulator::mbarrier_arrive(this, 0); }
  TILE2CU_WRAPPER void arrive_in_block(int rank) { emulator::mbarrier_arrive(emulator::in_block(this, rank), 0); }
  TILE2CU_WRAPPER void arrive_expecting(int bytes) { emulator::mbarrier_arrive(this, bytes); }
  TILE2CU_WRAPPER void await_copies() { emulator::mbarrier_await_copies(this); }
  TILE2CU_WRAPPER void wait(int parity) { emulator::mbarrier_wait(this, parity); }
  TILE2CU_WRAPPER void arrive_and_wait() { emulator::mbarrier_arrive_and_wait(this); }
};

TILE2CU_WRAPPER void fence_barrier_init() { emulator::fence_barrier_init(); }
TILE2CU_WRAPPER void fence_async_proxy() { emulator::fence_async_proxy(); }

template <int Count>
TILE2CU_WRAPPER void shrink_registers() {
  static_assert(detail::kIsRegisterCount<Count>);
  emulator::set_registers(Count, false);
}

template <int Count>
TILE2CU_WRAPPER void grow_registers() {
  static_assert(detail::kIsRegisterCount<Count>);
  emulator::set_registers(Count, true);
}

template <class T>
TILE2CU_WRAPPER T& shared_memory() {
  return *static_cast<T*>(emulator::dynamic_shared_bytes());
}

template <class T>
TILE2CU_WRAPPER T* in_block(T* shared, int rank) {
  return static_cast<T*>(emulator::in_block(shared, rank));
}

template <class T>
TILE2CU_WRAPPER T* peer(T* shared, int rank) {
  return rank >= 0 && rank < emulator::cluster_size() ? runtime::in_block(shared, rank) : nullptr;
}

template <int Bytes>
TILE2CU_WRAPPER void copy_async(void* shared, const void* global, int source_bytes = Bytes) {
  static_assert(Bytes == 4 || Bytes == 8 || Bytes == 16);
  emulator::copy_async(shared, global, Bytes, source_bytes);
}

TILE2CU_WRAPPER void copy_commit() { emulator::copy_commit(); }

template <int Pending>
TILE2CU_WRAPPER void copy_wait() {
  static_assert(Pending >= 0);
  emulator::copy_wait(Pending);
}

TILE2CU_WRAPPER void prefetch_tensor_map(const TensorMap& /*map*/) {}

template <Evict = Evict::normal, class... I>
TILE2CU_WRAPPER void tma_load(void* to, const TensorMap& map, Mbarrier& full, I... coordinates) {
  emulator::tma_load(to, map, &full, detail::coordinates(coordinates...));
}

template <class... I>
TILE2CU_WRAPPER void tma_multicast(void* to, const TensorMap& map, Mbarrier& full, uint16_t blocks, I... coordinates) {
  emulator::tma_multicast(to, map, &full, blocks, detail::coordinates(coordinates...));
}

template <class... I>
TILE2CU_WRAPPER void tma_store(const TensorMap& map, const void* from, I... coordinates) {
  emulator::tma_store(map, from, detail::coordinates(coordinates...));
}

template <class... I>
TILE2CU_WRAPPER void tma_add(const TensorMap& map, const void* from, I... coordinates) {
  emulator::tma_add(map, from, detail::coordinates(coordinates...));
}

TILE2CU_WRAPPER void tma_store_commit() { emulator::tma_store_commit(); }

template <int Pending>
TILE2CU_WRAPPER void tma_store_wait() {
  static_assert(Pending >= 0);
  emulator::tma_store_wait(Pending);
}

TILE2CU_WRAPPER void tma_store_finish() { emulator::tma_store_finish(); }

template <int Count, bool Transposed = false>
TILE2CU_WRAPPER void load_matrices(uint32_t* fragments, const void* row) {
  static_assert(Count == 1 || Count == 2 || Count == 4);
  emulator::load_matrices(fragments, row, Count, Transposed);
}

template <class A, class B = A, class Acc>
TILE2CU_WRAPPER void mma_sync(Acc* d, const uint32_t* a, const uint32_t* b) {
  using Types = detail::Product<A, B, Acc>;
  emulator::mma_sync(d, a, b, Types::a, Types::b);
}

template <class T>
TILE2CU_WRAPPER void mma_m8n8k4(T* d, const T* a, const T* b) {
  static_assert(std::is_same_v<T, double>);
  uint64_t left[32], right[32];
  const uint32_t lanes = emulator::exchange(~0U, detail::reinterpret<uint64_t>(*a), left);
  if ((lanes & emulator::exchange(~0U, detail::reinterpret<uint64_t>(*b), right)) != ~0U) emulator::trap();
  const unsigned lane = (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32;
  for (unsigned i = 0; i < 2; ++i) {
    for (unsigned k = 0; k < 4; ++k) {
      d[i] = __builtin_fma(detail::reinterpret<T>(left[lane / 4 * 4 + k]),
                           detail::reinterpret<T>(right[(lane % 4 * 2 + i) * 4 + k]), d[i]);
    }
  }
}

template <class T>
TILE2CU_WRAPPER void mma_m16n8k8(T* d, const T* a, const T* b) {
  for (int i = 0; i < 4; ++i) runtime::mma_m8n8k4(d + i % 2 * 2, a + i, b + i / 2);
}

template <int N, class A, class B = A, Major MajorA = Major::k, Major MajorB = Major::k, class Acc>
TILE2CU_WRAPPER void wgmma(Acc* d, uint64_t a, uint64_t b, bool accumulate = true) {
  using Types = detail::WarpgroupProduct<N, A, B, Acc, MajorA, MajorB>;
  static constexpr emulator::WgmmaForm kForm{N, Types::a, Types::b, MajorA, MajorB};
  emulator::wgmma(kForm, d, nullptr, a, b, accumulate);
}

template <int N, class A, class B = A, Major MajorA = Major::k, Major MajorB = Major::k, class Acc>
TILE2CU_WRAPPER void wgmma(Acc* d, const uint32_t* a, uint64_t b, bool accumulate = true) {
  static_assert(MajorA == Major::k, "an operand in registers cannot be transposed");
  using Types = detail::WarpgroupProduct<N, A, B, Acc, MajorA, MajorB>;
  static constexpr emulator::WgmmaForm kForm{N, Types::a, Types::b, MajorA, MajorB};
  emulator::wgmma(kForm, d, a, 0, b, accumulate);
}

TILE2CU_WRAPPER void wgmma_fence() { emulator::wgmma_fence(); }
TILE2CU_WRAPPER void wgmma_commit() { emulator::wgmma_commit(); }

template <int Pending>
TILE2CU_WRAPPER void wgmma_wait() {
  static_assert(Pending >= 0);
  emulator::wgmma_wait(Pending);
}

// Tells the host compiler that the emulator may reach the array from here on.
template <class T, int Size>
TILE2CU_WRAPPER void pin(T (&registers)[Size]) {
  asm volatile("" ::"r"(&registers) : "memory");
}

}  // namespace tile2cu::runtime
