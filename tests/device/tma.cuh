// Tensor maps and TMA.
#pragma once

#include <array>
#include <utility>

#include "harness.cuh"

namespace test {

template <class T, int Swizzle>
struct Slabs {
  static constexpr int kBoxColumns = (Swizzle == 0 ? 48 : Swizzle) / sizeof(T);
  static constexpr int kRows = 12, kSlabs = Swizzle == 0 ? 1 : 2, kColumns = kSlabs * kBoxColumns;

  SharedTile<T, kRows, kColumns, Swizzle> tile;
  Mbarrier full;
};

// Loads a tile as boxes of `rows` rows, reads it through `at`, doubles it and stores it.
template <class T, int Swizzle>
__global__ void through_tile(const __grid_constant__ TensorMap from, const __grid_constant__ TensorMap to, long long x,
                             int y, int rows, T* seen) {
  using Shared = Slabs<T, Swizzle>;
  auto& shared = shared_memory<Shared>();
  if (threadIdx.x == 0) {
    prefetch_tensor_map(from);
    shared.full.init(1);
    fence_barrier_init();
    shared.full.arrive_expecting(Shared::kRows * Shared::kColumns * sizeof(T));
    for (int column = 0; column < Shared::kColumns; column += Shared::kBoxColumns) {
      for (int row = 0; row < Shared::kRows; row += rows)
        tma_load(shared.tile.start(row, column), from, shared.full, x + column, y + row);
    }
  }
  sync_block();
  shared.full.wait(0);
  for (int i = threadIdx.x; i < Shared::kRows * Shared::kColumns; i += 32) {
    T& element = *shared.tile.at(i / Shared::kColumns, i % Shared::kColumns);
    seen[i] = element;
    element *= 2;
  }
  fence_async_proxy();
  sync_block();
  if (threadIdx.x != 0) return;
  for (unsigned column = 0; column < Shared::kColumns; column += Shared::kBoxColumns) {
    tma_store(to, shared.tile.start(0, column), column, 1);
  }
  tma_store_commit();
  tma_store_wait<0>();
}

struct Row {
  SharedTile<uint32_t, 1, 32> bits;
  Mbarrier full;
};

// Loads 32 words that lie `units` times 16 bytes from the map's base, and keeps what tensor cores read of them.
__global__ void load_row(const __grid_constant__ TensorMap from, long long units, uint32_t* seen) {
  auto& shared = shared_memory<Row>();
  if (threadIdx.x == 0) {
    shared.full.init(1);
    fence_barrier_init();
    shared.full.arrive_expecting(sizeof(shared.bits));
    tma_load(shared.bits.start(0, 0), from, shared.full, 0, units & 0x3FFFFFFF, units >> 30 & 0x3FFFFFFF);
  }
  sync_block();
  shared.full.wait(0);
  const uint32_t kept = shared.bits(0, threadIdx.x) & 0xFFFFE000;
  seen[threadIdx.x] = (kept & 0x7FFFFFFF) > 0x7F800000 ? 0x7FFFE000 : kept;
}

// Ties, subnormal numbers, overflow and NaNs, from before the map's base.
inline void test_rounding_load() {
  constexpr uint32_t kBits[] = {0x3F801000, 0x3F803000, 0x3F801001, 0x3FFFFFFF, 0x00001800, 0x00003000,
                                0x007FFFFF, 0x7F7FFFFF, 0x7F800000, 0x7F800001, 0x7FC00000, 0x7FFFFFFF,
                                0x00000000, 0x3F800FFF, 0x00001000, 0x7F7FEFFF};
  const auto bits = [&](int i) { return kBits[i % 16] | static_cast<uint32_t>(i / 16 % 2) << 31; };
  const Buffer<uint32_t> in(64, bits), seen(32);
  TensorMap map;
  expect("encoding", encode_tensor_map<tf32>(map, reinterpret_cast<const float*>(in.data()) + 32,
                                             {32, 1 << 30, 1 << 30}, {4, int64_t{4} << 30}, {32, 1, 1}, 0));
  start_kernel<load_row>({1, 32, sizeof(Row)}, nullptr, map, -8LL, seen.data());
  seen.expect("TMA load as tf32", [&](int i) { return tf32_bits(bit_cast<float>(bits(i))); });
}

// The tensor has 9 rows, and its columns end inside a chunk. The store overhangs its own on two sides.
template <class T, int Swizzle>
void test_tile_copies(long long x, int y, int rows = 12) {
  using Shared = Slabs<T, Swizzle>;
  constexpr int kChunk = 16 / sizeof(T), kPitch = 20 * kChunk, kWidth = 2 * kChunk + 1,
                kStored = Shared::kColumns - kChunk;
  const auto value = [](long long i) { return i % 59 + 1; };
  const Buffer<T> in(9 * kPitch, value), out(14 * kPitch), seen(Shared::kRows * Shared::kColumns);
  TensorMap from, to;
  expect("encoding",
         encode_tensor_map(from, in.data(), {kWidth, 9}, {kPitch}, {Shared::kBoxColumns, rows}, Swizzle) &&
             encode_tensor_map(to, out.data(), {kStored, 10}, {kPitch}, {Shared::kBoxColumns, 12}, Swizzle));
  start_kernel<through_tile<T, Swizzle>>({1, 32, sizeof(Shared)}, nullptr, from, to, x, y, rows, seen.data());
  const auto loaded = [&](int row, int column) {
    const bool inside = y + row >= 0 && y + row < 9 && x + column >= 0 && x + column < kWidth;
    return inside ? value((y + row) * kPitch + x + column) : 0;
  };
  seen.expect("TMA load", [&](int i) { return loaded(i / Shared::kColumns, i % Shared::kColumns); });
  out.expect("TMA store", [&](int i) {
    const int row = i / kPitch, column = i % kPitch;
    return row >= 1 && row < 10 && column < kStored ? 2 * loaded(row - 1, column) : 0;
  });
}

struct Box {
  alignas(128) int values[64];
  Mbarrier full;
};

// Block 1 multicasts a box of 4 x 2 x 2... to both blocks, and each stores it to a tensor of its own.
template <int... Axes>
__global__ void copy_box(const __grid_constant__ TensorMap from, const __grid_constant__ TensorMap to_first,
                         const __grid_constant__ TensorMap to_second, bool multicast) {
  auto& box = shared_memory<Box>();
  box.full.init(1);
  fence_barrier_init();
  box.full.arrive_expecting(16 << sizeof...(Axes));
  sync_cluster();
  if (!multicast) {
    tma_load(box.values, from, box.full, 4, Axes % 2 + 1 ...);
  } else if (cluster_rank() == 1) {
    tma_multicast(box.values, from, box.full, 0b11, 4, Axes % 2 + 1 ...);
  }
  box.full.wait(0);
  tma_store(cluster_rank() == 0 ? to_first : to_second, box.values, 4, Axes % 2 + 1 ...);
  tma_store_commit();
  // The second store goes over the first, which it may only once that has been written.
  tma_store_finish();
  tma_store(cluster_rank() == 0 ? to_first : to_second, box.values, 4, Axes % 2 + 1 ...);
  tma_store_commit();
  tma_store_wait<0>();
  sync_cluster();
}

template <int... Axes>
void test_rank() {
  constexpr int kSize = 8 << 2 * sizeof...(Axes);
  for (const bool multicast : {false, true}) {
    const Buffer<int> in(kSize, [](int i) { return i + 1; }), first(kSize), second(kSize);
    TensorMap maps[3];
    const int* tensors[] = {in.data(), first.data(), second.data()};
    for (int i = 0; i < 3; ++i) {
      expect("encoding", encode_tensor_map(maps[i], tensors[i], {8, 0 * Axes + 4 ...}, {8 << 2 * Axes...},
                                           {4, 0 * Axes + 2 ...}, 0));
    }
    start_kernel<copy_box<Axes...>>({2, 1, sizeof(Box), 2}, nullptr, maps[0], maps[1], maps[2], multicast);
    const auto wanted = [](int i) {
      const bool inside =
          ((i % 8 >= 4) && ... && (static_cast<unsigned>((i >> (3 + 2 * Axes)) % 4 - Axes % 2 - 1) < 2));
      return inside ? i + 1 : 0;
    };
    first.expect("TMA of each rank", wanted);
    second.expect("TMA of each rank", wanted);
  }
}

inline void test_refused_tensors() {
  const Buffer<float> tensor(64);
  const float* base = tensor.data();
  TensorMap map;
  expect("a misaligned base", !encode_tensor_map(map, base + 1, {8, 4}, {8}, {8, 4}, 0));
  expect("a misaligned stride", !encode_tensor_map(map, base, {8, 4}, {9}, {8, 4}, 0));
  expect("a stride of zero", !encode_tensor_map(map, base, {8, 4}, {0}, {8, 4}, 0));
  expect("a negative stride", !encode_tensor_map(map, base, {8, 4}, {-8}, {8, 4}, 0));
  expect("a stride that wraps", !encode_tensor_map(map, base, {8, 4}, {(int64_t{1} << 62) + 8}, {8, 4}, 0));
  expect("an empty tensor", !encode_tensor_map(map, base, {8, 0}, {8}, {8, 4}, 0));
  expect("a huge extent", !encode_tensor_map(map, base, {8, int64_t{1} << 31}, {8}, {8, 4}, 0));
  expect("a tall box", !encode_tensor_map(map, base, {8, 4}, {8}, {8, 257}, 0));
  expect("a box wider than its swizzle", !encode_tensor_map(map, base, {8, 4}, {8}, {16, 4}, 32));
  expect("rows that overlap", encode_tensor_map(map, base, {8, 4}, {4}, {8, 4}, 0));
  expect("no error from refusals", cudaGetLastError() == cudaSuccess);
}

inline void test_tma() {
  test_tile_copies<float, 0>(-4, -2);
  test_tile_copies<uint8_t, 32>(16, 3);
  test_tile_copies<uint16_t, 64>(-8, -1);
  test_tile_copies<uint16_t, 64>(0, -1, 2);  // boxes that start inside the swizzle's pattern
  test_tile_copies<float, 128>(0, 0, 1);
  test_tile_copies<double, 128>(-2, 0);
  test_tile_copies<float, 128>(1LL << 32, 0);  // would wrap to 0
  test_rank<>();
  test_rank<0>();
  test_rank<0, 1>();
  test_rank<0, 1, 2>();
  test_rank<0, 1, 2, 3>();
  test_rounding_load();
  test_refused_tensors();
}

}  // namespace test
