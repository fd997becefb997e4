// What the hand-written image kernels share.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;

// Pixels become floats, and floats pixels, by way of 2^23.
__device__ inline float byte_as_float(u32 w, int i) {
  return __uint_as_float(__byte_perm(w, 0x4B000000, 0x7440 + i)) - 8388608.f;
}
__device__ inline float half_as_float(u32 w, int i) {
  return __uint_as_float(__byte_perm(w, 0x4B000000, i ? 0x7432 : 0x7410)) - 8388608.f;
}
__device__ inline u32 rounded(float x) { return __float_as_uint(fminf(fmaxf(x, 0.f), 65535.f) + 8388608.f); }
__device__ inline u32 pack_halves(u32 a, u32 b) { return __byte_perm(a, b, 0x5410); }
__device__ inline u32 pack_bytes(u32 a, u32 b, u32 c, u32 d) {
  return pack_halves(__byte_perm(a, b, 0x40), __byte_perm(c, d, 0x40));
}
__device__ inline int clamped(int i, int n) { return min(max(i, 0), n - 1); }
__device__ inline int mirrored(int i, int n) { return min(abs(i), 2 * n - 2 - i); }
