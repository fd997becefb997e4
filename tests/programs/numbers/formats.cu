// The 4- and 8-bit element types, conversions with modes, and integers of 4 bits.
// nvcc compiles this cleanly
#include <cuda_fp4.h>
#include <cuda_fp8.h>
#include <tile2cu/tile.h>

#include "pitfalls/expect.h"

namespace tx = tile2cu;
using e2m1 = __nv_fp4_e2m1;
using e8m0 = __nv_fp8_e8m0;
using ue5m3 = __nv_fp8_ue5m3;
using expect::Buffer;

template <class T>
__tile__ void put(double*& out, T values) {
  constexpr int kCount = ct::tile_size_v<T>;
  ct::store(out + tx::arange<kCount>(), ct::element_cast<double>(ct::reshape<ct::shape<kCount>>(values)));
  out += kCount;
}

// Each type goes through memory, and comes back padded.
__tile_global__ void small_types(const float* in, e2m1* fp4, e8m0* powers, ue5m3* scales, double* out) {
  const auto at = tx::arange<8>();
  const auto x = ct::load(in + at);
  ct::store(fp4 + at, ct::element_cast<e2m1>(x));
  ct::store(powers + at, ct::element_cast<e8m0>(x));
  ct::store(scales + at, ct::element_cast<ue5m3>(x));
  const auto seven = [](auto* data) {
    return ct::partition_view{ct::tensor_span{data, ct::extents{7}}, ct::shape<8>{}};
  };
  put(out, seven(fp4).load_masked(0));
  put(out, seven(powers).load_masked(0));
  put(out, ct::element_cast<__nv_bfloat16>(seven(scales).load_masked<ct::view_padding::nan>(0)));
  put(out, ct::element_cast<e8m0>(x, ct::round_toward_zero_t{}));
  put(out, tx::sort<0>(ct::select(x < 1.0F, ct::load(fp4 + at), ct::ones<ct::tile<e2m1, ct::shape<8>>>())));
  put(out, tx::top_k<2, 0>(ct::load(scales + at)).first);
  put(out, ct::cat<0>(ct::tile({1.0F}) * float(e8m0(0)), ct::tile({1.0F}) * float(e2m1(in[1]))));
}

void test_small_types() {
  const Buffer<float> in({0, -0.75, 2.5, -5.25, 1e6, 0x1.2p-16, NAN, 3});
  const Buffer<e2m1> fp4(8);
  const Buffer<e8m0> powers(8);
  const Buffer<ue5m3> scales(8);
  const Buffer<double> out(44);
  small_types<<<1, 1>>>(in.data(), fp4.data(), powers.data(), scales.data(), out.data());
  expect::equal("small types", out, {0,        -1,     2,        -6, 6,      0,       6,   0,         // e2m1
                                     0x1p-127, 1,      4,        8,  0x1p20, 0x1p-15, NAN, 0x1p-127,  // e8m0
                                     0,        0.75,   2.5,      5,  114688, 0x1p-16, NAN, NAN,       // ue5m3
                                     0x1p-127, 0.5,    2,        4,  0x1p19, 0x1p-16, NAN, 2,  // e8m0, toward zero
                                     -6,       -1,     0,        0,  1,      1,       1,   1,  // sorted
                                     NAN,      114688, 0x1p-127, -1});
}

__tile_global__ void modes(const double* in, double* out) {
  const auto wide = ct::load(in + tx::arange<4>());
  const auto x = ct::element_cast<float>(wide);
  put(out, ct::element_cast<float>(wide, ct::round_toward_zero_t{}));
  put(out, ct::element_cast<float>(wide, ct::round_toward_negative_t{}));
  put(out, ct::element_cast<float>(wide, ct::round_toward_positive_t{}));
  put(out, ct::element_cast<__nv_tf32>(x, ct::round_ties_to_away_t{}));
  put(out, ct::element_cast<__nv_tf32>(wide, ct::round_toward_zero_t{}));
  put(out, ct::element_cast<__half>(x, ct::round_toward_zero_t{}) * __half(1));
  put(out, ct::element_cast<__nv_bfloat16>(wide, ct::round_toward_zero_t{}));
  put(out, ct::element_cast<signed char>(x * 100.5F, ct::saturate_finite_t{}));
  put(out, ct::element_cast<unsigned>(wide, ct::saturate_finite_t{}));
}

void test_modes() {
  constexpr double kTie = 1 + 0x1p-11, kLargest = 0x1.fffffep127;
  const Buffer<double> in({kTie + 0x1p-30, -2 + 0x1p-30, 1e300, NAN}), out(36);
  modes<<<1, 1>>>(in.data(), out.data());
  expect::equal("modes", out,
                {kTie,
                 -2 + 0x1p-23,
                 kLargest,
                 NAN,  // float, toward zero
                 kTie,
                 -2,
                 kLargest,
                 NAN,  // down
                 kTie + 0x1p-23,
                 -2 + 0x1p-23,
                 INFINITY,
                 NAN,  // up
                 1 + 0x1p-10,
                 -2,
                 INFINITY,
                 NAN,  // tf32, ties away
                 1,
                 -2 + 0x1p-10,
                 0x1.ffcp127,
                 NAN,  // toward zero
                 1,
                 -2,
                 INFINITY,
                 NAN,  // half
                 1,
                 -2 + 0x1p-7,
                 0x1.fep127,
                 NAN,  // bfloat16
                 100,
                 -128,
                 127,
                 0,  // saturated
                 1,
                 0,
                 4294967295,
                 0});
}

constexpr int kRows = 6, kBytes = 24;

// The same bytes as 4-bit numbers of each kind, and packed again. The last fp4 elements have other bits above theirs.
__tile_global__ void nibbles(const unsigned char* in, double* out) {
  const auto bytes = tx::load_at<ct::shape<kRows, kBytes>>(tx::span<const unsigned char, 2>{in, kRows, kBytes}, 0, 0);
  const auto words = ct::repack<unsigned, 1>(bytes);
  const auto fp4 = ct::repack<e2m1, 1>(words);
  const auto numbers = tx::unpack_int4<signed char, 1>(bytes);
  put(out, ct::element_cast<__half>(fp4));
  put(out, numbers);
  put(out, tx::unpack_int4<__nv_bfloat16, 1>(words));
  put(out, tx::unpack_uint4<float, 1>(ct::repack<long long, 1>(bytes)));
  put(out, tx::unpack_uint4<int, 0>(ct::element_bitcast<signed char>(bytes)));
  put(out, ct::repack<unsigned char, 1>(fp4));
  put(out, ct::repack<unsigned char, 1>(tx::pack_int4<short, 1>(numbers)));
  put(out, ct::repack<unsigned char, 0>(ct::load(reinterpret_cast<const e2m1*>(in) + tx::arange<kBytes>())));
}

void test_nibbles() {
  const std::vector<double> bytes = expect::integers(kRows * kBytes, 1, 0, 255);
  const auto nibble = [&](int position) { return int(bytes[position / 2]) >> position % 2 * 4 & 15; };
  std::vector<double> wanted;
  const auto add = [&](int count, auto number) {
    for (int i = 0; i < count; ++i) wanted.push_back(number(i));
  };
  constexpr double kFp4[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
  constexpr int kCount = 2 * kRows * kBytes;
  add(kCount, [&](int i) { return kFp4[nibble(i) % 8] * (nibble(i) < 8 ? 1 : -1); });
  add(2 * kCount, [&](int i) { return nibble(i % kCount) - (nibble(i % kCount) < 8 ? 0 : 16); });
  add(kCount, nibble);
  add(kCount, [&](int i) { return nibble((i / kBytes / 2 * kBytes + i % kBytes) * 2 + i / kBytes % 2); });
  add(kCount, [&](int i) { return bytes[i % bytes.size()]; });
  add(kBytes / 2, [&](int i) { return nibble(4 * i) + 16 * nibble(4 * i + 2); });
  const Buffer<unsigned char> in(bytes);
  const Buffer<double> out(int(wanted.size()));
  nibbles<<<1, 1>>>(in.data(), out.data());
  expect::equal("nibbles", out, wanted);
}

int main() {
  test_small_types();
  test_modes();
  test_nibbles();
  return expect::finish("formats");
}
