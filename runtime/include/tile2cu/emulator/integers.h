// CUDA's integer intrinsics, on the CPU.
#pragma once

#include <cstdint>

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline int __mulhi(int x, int y) { return static_cast<int>(int64_t{x} * y >> 32); }
inline unsigned __umulhi(unsigned x, unsigned y) { return static_cast<unsigned>(uint64_t{x} * y >> 32); }
inline long long __mul64hi(long long x, long long y) { return static_cast<long long>(__int128_t{x} * y >> 64); }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return static_cast<unsigned long long>(__uint128_t{x} * y >> 64);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((uint64_t{high} << 32 | low) << shift % 32 >> 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((uint64_t{high} << 32 | low) >> shift % 32);
}
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return shift < 32 ? __funnelshift_l(low, high, shift) : low;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return shift < 32 ? __funnelshift_r(low, high, shift) : high;
}

inline unsigned __umul24(unsigned x, unsigned y) { return (x & 0xFFFFFFU) * (y & 0xFFFFFFU); }
inline int __mul24(int x, int y) { return static_cast<int>(int64_t{x << 8 >> 8} * (y << 8 >> 8)); }
inline int __hadd(int x, int y) { return static_cast<int>((int64_t{x} + y) >> 1); }
inline int __rhadd(int x, int y) { return static_cast<int>((int64_t{x} + y + 1) >> 1); }
inline unsigned __uhadd(unsigned x, unsigned y) { return static_cast<unsigned>((uint64_t{x} + y) >> 1); }
inline unsigned __urhadd(unsigned x, unsigned y) { return static_cast<unsigned>((uint64_t{x} + y + 1) >> 1); }
inline unsigned __usad(unsigned x, unsigned y, unsigned sum) { return sum + (x < y ? y - x : x - y); }
inline unsigned __sad(int x, int y, unsigned sum) {
  return sum + static_cast<unsigned>(x < y ? int64_t{y} - x : int64_t{x} - y);
}

inline unsigned short __nv_bswap16(unsigned short x) { return __builtin_bswap16(x); }
inline unsigned __nv_bswap32(unsigned x) { return __builtin_bswap32(x); }
inline unsigned long long __nv_bswap64(unsigned long long x) { return __builtin_bswap64(x); }

// The position of the set bit that is the offset-th from `base` up or down, or all ones.
inline unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return base < 32 && (mask >> base & 1) != 0 ? base : ~0U;
  const int step = offset > 0 ? 1 : -1;
  for (unsigned bit = base; bit < 32; bit += step) {
    if ((mask >> bit & 1) != 0) offset -= step;
    if (offset == 0) return bit;
  }
  return ~0U;
}

inline unsigned __brev(unsigned x) {
  unsigned reversed = 0;
  for (int bit = 0; bit < 32; ++bit) reversed |= (x >> bit & 1) << (31 - bit);
  return reversed;
}

inline unsigned long long __brevll(unsigned long long x) {
  return uint64_t{__brev(static_cast<unsigned>(x))} << 32 | __brev(static_cast<unsigned>(x >> 32));
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= static_cast<unsigned>(bytes >> 8 * (selectors >> 4 * i & 7) & 0xFF) << 8 * i;
  return result;
}

// Plain functions, as in CUDA, so that they win over std::min and std::max after `using namespace std`.
#define TILE2CU_EXTREMES(Result, X, Y)                                                            \
  inline Result min(X x, Y y) { return static_cast<Result>(x) < static_cast<Result>(y) ? x : y; } \
  inline Result max(X x, Y y) { return static_cast<Result>(x) > static_cast<Result>(y) ? x : y; }
#define TILE2CU_INTEGER_EXTREMES(T)                    \
  TILE2CU_EXTREMES(T, T, T)                            \
  TILE2CU_EXTREMES(unsigned T, unsigned T, unsigned T) \
  TILE2CU_EXTREMES(unsigned T, T, unsigned T)          \
  TILE2CU_EXTREMES(unsigned T, unsigned T, T)
TILE2CU_INTEGER_EXTREMES(int)
TILE2CU_INTEGER_EXTREMES(long)
TILE2CU_INTEGER_EXTREMES(long long)
#undef TILE2CU_INTEGER_EXTREMES
#undef TILE2CU_EXTREMES

// Templates, so that a program's own function of such a name wins.
#define TILE2CU_NAMED_EXTREMES(prefix, T) \
  template <class = void>                 \
  T prefix##min(T x, T y) {               \
    return min(x, y);                     \
  }                                       \
  template <class = void>                 \
  T prefix##max(T x, T y) {               \
    return max(x, y);                     \
  }
TILE2CU_NAMED_EXTREMES(u, unsigned)
TILE2CU_NAMED_EXTREMES(ll, long long)
TILE2CU_NAMED_EXTREMES(ull, unsigned long long)
#undef TILE2CU_NAMED_EXTREMES
