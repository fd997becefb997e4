// Tables of every kind, static locals, the byte functions, and packed and volatile objects in memory.
// nvcc compiles this cleanly.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <cuda/std/cstring>

#include "pitfalls/expect.h"

namespace tx = tile2cu;

constexpr int kLength = 256;

constexpr int entry(int i) { return (i * 37 + 11) % 101; }

template <class T, int Length = kLength>
constexpr std::array<T, Length> entries() {
  std::array<T, Length> table{};
  for (int i = 0; i < Length; ++i) table[i] = static_cast<T>(entry(i));
  return table;
}

struct Table {
  int* out;
  short bias;
  float at[kLength];
};
struct Colour {
  char name;
  float weights[2];
};

constexpr auto kBytes = entries<unsigned char>();
constexpr auto kLarge = entries<short, 20000>();
constexpr double kRows[2][4] = {{0.5, 1, 2, 3}, {4, 5, 6, -7e30}};
constexpr Colour kColours[2] = {{'r', {1, 2}}, {'g', {3, 4}}};
__constant__ float in_constant_bank[kLength];
__device__ int in_global_memory[kLength];
__constant__ const int kInBank[4] = {9, 8, 7, 6};

template <class Pointer, class Positions>
__tile__ auto look_up(Pointer table, Positions positions) {
  return ct::element_cast<int>(ct::load(table + positions));
}

__tile__ auto from_copy(Table copy, ct::tile<int, ct::shape<64>> codes) { return look_up(copy.at, codes); }

__tile_global__ void tables(const int* input, Table table, std::array<int, kLength> changed, int row) {
  const auto at = tx::arange<64>();
  const auto codes = ct::load(input + at);
  int* out = table.out;
  const auto put = [&](auto tile) { ct::store(out + at, tile), out += 64; };
  put(look_up(kBytes.data(), codes));
  put(look_up(kLarge.data() + 101 * 150, codes));
  put(look_up(in_constant_bank, codes));
  put(look_up(in_global_memory, codes));
  put(look_up(table.at, codes) + table.bias - static_cast<int>(table.at[0]));
  put(from_copy(table, codes));
  put(tx::load_gather(tx::span<const unsigned char, 1>{kBytes.data(), kLength}, codes) + at - at);
  put(look_up(row ? table.at : in_constant_bank, codes));
  changed[row] = -1;
  put(look_up(changed.data(), codes));

  static const int kStatic[4] = {1, 2, 3, 4};
  int unchanged[4] = {10, 20, 30, 40}, computed[4] = {row, 2 * row, 3 * row, 4 * row};
  put(look_up(kStatic, codes % 4) + look_up(unchanged, codes % 4) + look_up(computed, codes % 4));
  put(look_up(kRows[row], codes % 3) + look_up(kColours[row].weights, codes % 2) + look_up(kInBank, codes % 4));
  put(look_up("0123456789abcdef", codes % 16));

  // A tile of pointers sees what is written after it was made, and can write.
  int scratch[64] = {};
  const auto mirrored = scratch + (63 - at);
  ct::store(scratch + at, codes);
  scratch[row] = 1000;
  put(ct::load(mirrored));

  const int code = input[row];
  put(at - at + kBytes[code] + kLarge[code] + static_cast<int>(table.at[code] + in_constant_bank[code]));
  put(tx::scan<0>([&](int a, int b) { return ct::max(a, b) + kBytes[a] - static_cast<int>(table.at[a]); }, codes));
}

void test_tables() {
  const std::vector<double> codes = expect::integers(64, 1, 0, kLength - 1);
  expect::Buffer<int> input(codes), out(15 * 64);
  Table table{out.data(), entry(0), {}};
  memcpy(table.at, entries<float>().data(), sizeof table.at);
  expect::success("constant", cudaMemcpyToSymbol(in_constant_bank, table.at, sizeof table.at));
  expect::success("global", cudaMemcpyToSymbol(in_global_memory, entries<int>().data(), sizeof in_global_memory));
  tables<<<1, 1>>>(input.data(), table, entries<int>(), 1);
  expect::equal("tables", out, 64, [&](int row, int i) -> double {
    const int code = static_cast<int>(codes[i]);
    if (row < 9) return row == 8 && code == 1 ? -1 : entry(code);
    if (row == 9) return 12 * (code % 4 + 1);
    if (row == 10) return 4 + code % 3 + 3 + code % 2 + 9 - code % 4;
    if (row == 11) return "0123456789abcdef"[code % 16];
    if (row == 12) return i == 62 ? 1000 : codes[63 - i];
    return row == 13 ? 4 * entry(static_cast<int>(codes[1])) : *std::max_element(codes.begin(), codes.begin() + i + 1);
  });
}

// A pipeline may not copy these with cp.async, which reads only global memory.
__constant__ float factors[64][16];

__tile_global__ void weigh(std::array<float, 16 * 64> weights, float* out, int steps) {
  using Square = ct::shape<16, 16>;
  auto sum = ct::zeros<ct::tile<float, Square>>();
  for (int k = 0; k < steps; ++k) {
    sum = ct::mma(tx::load_at<Square>(tx::span<const float, 2>{weights.data(), 16, 64}, 0, 16 * k),
                  tx::load_at<Square>(tx::span<const float, 2>{factors[0], 64, 16}, 16 * k, 0), sum);
  }
  tx::store_at(tx::span<float, 2>{out, 16, 16}, sum, 0, 0);
}

void test_tables_in_products() {
  const auto numbers = entries<float, 16 * 64>();
  expect::success("factors", cudaMemcpyToSymbol(factors, numbers.data(), sizeof factors));
  expect::Buffer<float> out(16 * 16);
  weigh<<<1, 1>>>(numbers, out.data(), 4);
  expect::equal("product", out, 16, [](int i, int j) {
    return expect::sum(0, 64, [&](int k) { return entry(64 * i + k) * entry(16 * k + j); });
  });
}

template <int Step>
__tile__ int next() {
  static int count = 100;
  return count += Step;
}

__tile_global__ void count(int* out) {
  static struct {
    char launches = 0;
    float sum = 0.5F;
  } state;
  static int history[32];
  state.sum += ++state.launches;
  const auto at = tx::arange<32>();
  ct::store(history + at, ct::load(history + at) + at);
  out[0] = static_cast<int>(2 * state.sum) + history[31];
  out[1] = next<1>();
}

__tile_global__ void count_elsewhere(int* out) { out[2] = next<1>(), out[3] = next<5>(); }

void test_static_locals() {
  expect::Buffer<int> out(4);
  for (int i = 0; i < 3; ++i) count<<<1, 1>>>(out.data());
  count_elsewhere<<<1, 1>>>(out.data());
  expect::equal("static locals", out, {13 + 93, 103, 104, 105});
}

struct Large {
  int numbers[40];
  char last;
};

__host__ __tile__ void move_bytes(int* words, int length) {
  auto* bytes = reinterpret_cast<unsigned char*>(words);
  cuda::std::memmove(words + 3, words, length * sizeof(int));
  cuda::std::memmove(bytes + 1, bytes + 6, length);
  std::memset(bytes + 4001, length, length / 2);
  memset(words + 7, 0x11, 2 * sizeof(int));
  void* untyped = words + 3000;
  std::memcpy(untyped, bytes + 3, length);
  memcpy(words + 20, words, 0);
  float unaligned = 0;
  memcpy(&unaligned, static_cast<void*>(bytes + 41), sizeof unaligned);
  memcpy(words + 30, &unaligned, 3);
  auto* large = reinterpret_cast<Large*>(words + 4000);
  large[0].numbers[1] = large[2].numbers[2];
  memcpy(large + 1, large, sizeof(Large));
}

__tile_global__ void byte_functions(int* words, int length) { move_bytes(words, length); }

void test_byte_functions() {
  for (const int length : {0, 5, 2500}) {
    const std::vector<double> start = expect::integers(4200, 2, 0, 60000);
    std::vector<int> wanted(start.begin(), start.end());
    move_bytes(wanted.data(), length);
    expect::Buffer<int> words(start);
    byte_functions<<<1, 1>>>(words.data(), length);
    expect::equal(expect::label("bytes of length %d", length), words, {wanted.begin(), wanted.end()});
  }
}

struct Inner {
  short small;
  double real;
};
#pragma pack(push, 1)
struct Packet {
  char kind;
  Inner inner;
  float samples[32];
  unsigned low : 5, high : 20;
  volatile int flag;
};
#pragma pack(2)
struct Halves {
  short first;
  int second;
};
#pragma pack(pop)

__tile_global__ void packets(Packet* all, Halves* halves, int* out) {
  Packet& packet = all[ct::bid().x];
  const auto at = tx::arange<32>();
  packet.inner.real *= packet.inner.small;
  packet.high += packet.low--;
  packet.flag = packet.flag + 1;
  for (int i = 0; i < packet.kind; ++i) packet.samples[i] += 100;
  ct::store(packet.samples + at, 2.0F * tx::load_at<ct::shape<32>>(tx::span<float, 1>{packet.samples, 30}, 0));
  const Halves copy = halves[1 + ct::bid().x];
  halves[1 + ct::bid().x] = {static_cast<short>(copy.second), copy.first};
  out[ct::bid().x] = copy.second;
}

void test_packed_structs() {
  Packet* all = nullptr;
  Halves* halves = nullptr;
  expect::success("packets", cudaMallocManaged(&all, 3 * sizeof(Packet)));
  expect::success("halves", cudaMallocManaged(&halves, 4 * sizeof(Halves)));
  for (int i = 0; i < 3; ++i) {
    all[i].kind = static_cast<char>(i), all[i].inner = {3, i + 0.1}, all[i].low = i, all[i].high = 70000;
    all[i].flag = i;
    for (int j = 0; j < 32; ++j) all[i].samples[j] = static_cast<float>(j);
    halves[1 + i] = {7, 70000 + i};
  }
  expect::Buffer<int> out(3);
  packets<<<3, 1>>>(all, halves, out.data());
  expect::equal("copies", out, {70000, 70001, 70002});
  for (int i = 0; i < 3; ++i) {
    bool holds = all[i].inner.real == (i + 0.1) * 3 && all[i].low == (i + 31U) % 32 && all[i].high == 70000U + i &&
                 all[i].flag == i + 1 && halves[1 + i].second == 7;
    for (int j = 0; j < 32; ++j) holds &= all[i].samples[j] == (j < 30 ? 2 * (j + (j < i ? 100 : 0)) : 0);
    expect::that("packet", holds);
  }
  expect::success("free", cudaFree(all));
  expect::success("free", cudaFree(halves));
}

// Each block waits for the one that started before it, as CUDA programs do with volatile flags.
__device__ volatile int turn;

__tile_global__ void take_turns(int* tickets, int* totals) {
  const int ticket = ct::atomic_add<ct::memory_order::relaxed>(tickets, 1);
  while (turn != ticket) {
  }
  const auto at = tx::arange<64>();
  ct::store(totals + at, ct::load(totals + 63 - at) + at * ticket);
  turn = ticket + 1;
}

struct Mailbox {
  volatile short count;
  int* volatile target;
  volatile __half half;
  volatile bool is_full;
};

__tile_global__ void post(Mailbox* box, int* out) {
  box->count = 3;
  box->target = out;
  const volatile __half& two = box->half = __half_raw{0x4000};
  box->is_full = true;
  *box->target = box->count + box->is_full + static_cast<int>(__half(static_cast<__half_raw>(two)));
}

void test_volatile() {
  expect::Buffer<long long> box(sizeof(Mailbox) / 8);
  expect::Buffer<int> out(1);
  post<<<1, 1>>>(reinterpret_cast<Mailbox*>(box.data()), out.data());
  expect::equal("members", out, {6});

  expect::Buffer<int> tickets(std::vector<double>{0}), totals(std::vector<double>(64, 0));
  take_turns<<<4, 1>>>(tickets.data(), totals.data());
  expect::equal("turns", totals, 64, [](int, int i) { return i + 2 * (63 - i) + 3 * i; });
}

int main() {
  test_tables();
  test_tables_in_products();
  test_static_locals();
  test_byte_functions();
  test_packed_structs();
  test_volatile();
  return expect::finish("variables");
}
