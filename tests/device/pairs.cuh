// Instructions on words of several narrow numbers.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp4.h>
#include <cuda_fp8.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "harness.cuh"

namespace test {

template <class To, class From>
__global__ void saturate_eight(const From* from, To* to) {
  To words[8];
  saturate_words<8>(words, from + 8 * threadIdx.x);
  store<8>(to + 8 * threadIdx.x, words);
}

template <class To, class From>
void test_saturation() {
  const auto value = [](int i) { return static_cast<From>(small(i) * (i % 3 == 0 ? 20000.0 : 70.5)); };
  const Buffer<From> from(256, value);
  const Buffer<To> to(256);
  start_kernel<saturate_eight<To, From>>({1, 32}, nullptr, from.data(), to.data());
  to.expect("saturate_words", [&](int i) {
    return std::clamp<double>(std::nearbyint(value(i)), std::numeric_limits<To>::min(), std::numeric_limits<To>::max());
  });
}

template <class T>
__global__ void compute_pairs(const T* values, T* results) {
  const uint32_t a = pair_at(values, 2 * static_cast<int>(threadIdx.x)), b = twice(values[threadIdx.x]);
  const uint32_t sum = add_pairs<T>(mul_pairs<T>(a, b), abs_pairs<T>(min_pairs<T>(a, b)));
  const uint32_t result = fma_pairs<T>(sub_pairs<T>(sum, b), negate_pairs<T>(a), max_pairs<T>(a, b));
  store<1>(reinterpret_cast<uint32_t*>(results) + threadIdx.x, &result);
}

template <class T>
void test_float_pairs() {
  const Buffer<T> values(64, [](int i) { return static_cast<float>(small(i)); }), results(64, [](int) { return 0.0F; });
  start_kernel<compute_pairs<T>>({1, 32}, nullptr, values.data(), results.data());
  results.expect("pairs of floats", [](int i) {
    const int a = small(i), b = small(i / 2);
    return (a * b + std::abs(std::min(a, b)) - b) * -a + std::max(a, b);
  });
}

__global__ void mask_top_bits(const uint32_t* words, uint32_t* masks, uint8_t* flags) {
  masks[threadIdx.x] = top_bit_mask(words[threadIdx.x]);
  uint8_t bits[4], packed[4];
  for (int i = 0; i < 4; ++i) bits[i] = threadIdx.x >> i & 1;
  pack_flags<4>(packed, bits);
  store<4>(flags + 4 * threadIdx.x, packed);
}

__global__ void take_nibbles(const uint32_t* words, uint32_t* pairs) {
  const int byte = static_cast<int>(threadIdx.x % 4);
  pairs[threadIdx.x] = mask_and_flip(nibbles_of(words[threadIdx.x], byte), twice(15), twice(0x4308));
}

template <class To, class From>
__global__ void widen_bytes(To* results) {
  const auto number = [](unsigned bits) { return bit_cast<From>(static_cast<uint8_t>(bits)); };
  const uint32_t pair = widen_pair<To>(number(2 * threadIdx.x), number(2 * threadIdx.x + 1));
  for (const int half : {0, 1})
    results[2 * threadIdx.x + half] = bit_cast<To>(static_cast<uint16_t>(pair >> 16 * half));
}

// The first `count` patterns of bits, none of which is NaN.
template <class To, class From>
void test_widening(int count) {
  const Buffer<To> results(count, [](int) { return 0.0F; });
  start_kernel<widen_bytes<To, From>>({1, count / 2}, nullptr, results.data());
  results.expect("widen_pair", [](int i) { return convert<float>(bit_cast<From>(static_cast<uint8_t>(i))); });
}

inline void test_pairs() {
  test_widening<f16, e2m1>(16);
  test_widening<bf16, e2m1>(16);
  test_widening<f16, e5m2>(124);
  test_widening<bf16, e4m3>(126);
  test_saturation<uint8_t, float>();
  test_saturation<int8_t, float>();
  test_saturation<int8_t, int>();
  test_saturation<uint16_t, int>();
  test_float_pairs<f16>();
  test_float_pairs<bf16>();

  const auto word = [](int i) { return static_cast<uint32_t>(i) * 2654435761U; };
  const Buffer<uint32_t> words(32, word), masks(32);
  const Buffer<uint8_t> flags(128);
  start_kernel<mask_top_bits>({1, 32}, nullptr, words.data(), masks.data(), flags.data());
  masks.expect("top_bit_mask",
               [&](int i) { return (word(i) >> 31 ? 0xFFFF0000U : 0U) + (word(i) & 0x8000 ? 0xFFFFU : 0U); });
  flags.expect("pack_flags", [](int i) { return i / 4 >> i % 4 & 1; });
  start_kernel<take_nibbles>({1, 32}, nullptr, words.data(), masks.data());
  masks.expect("nibbles_of", [&](int i) {
    const uint32_t byte = word(i) >> i % 4 * 8;
    return (byte % 16 + (byte / 16 % 16 << 16)) ^ 0x43084308U;
  });
}

}  // namespace test
