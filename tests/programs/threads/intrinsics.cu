// CUDA's scalar, packed and cache intrinsics give the same values on the CPU as on a GPU: in an ordinary kernel, in a
// map and in a per_thread. Exact results are held by checksums over all rows of operands. To find what differs on a
// line, run the program with that line's number on both machines, and compare what it prints.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include <climits>
#include <map>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

constexpr int kRows = 256, kMostResults = 800;

struct Operands {
  unsigned u, v, w;
  long long l;
  float x, y, z;
  double d, e, f;
  // From 0.01 to 0.99.
  double p;
};

struct Result {
  int line;
  unsigned checksum;
  unsigned long long bits;
};

// The checksum of a condition, whose results must all be true.
constexpr unsigned kHolds = 0;

// NaNs may differ in their payloads.
template <class T>
__device__ unsigned long long bits_of(T value) {
  if constexpr (std::is_integral_v<T>) {
    return value;
  } else if constexpr (requires { value.y; }) {
    return bits_of(float(value.x)) << 32 | bits_of(float(value.y));
  } else if constexpr (std::is_same_v<T, double>) {
    return value != value ? ~0ULL : __double_as_longlong(value);
  } else {
    return float(value) != float(value) ? ~0U : __float_as_uint(float(value));
  }
}

struct Results {
  Result* next;

  __device__ __attribute__((noinline)) void add_bits(int line, unsigned checksum, unsigned long long bits) {
    *next++ = {line, checksum, bits};
  }

  template <class... Values>
  __device__ void add(int line, unsigned checksum, Values... values) {
    (add_bits(line, checksum, bits_of(values)), ...);
  }
};

#define EXACT(checksum, ...) out.add(__LINE__, checksum, __VA_ARGS__)
#define HOLDS(...) out.add(__LINE__, kHolds, __VA_ARGS__)
#define WIDTHS(name, ...) name##2(__VA_ARGS__), name##4(__VA_ARGS__)
#define SIGNS(name) WIDTHS(name##s, u, v), WIDTHS(name##u, u, v)
#define DIRECTED(name, ...) name##_rz(__VA_ARGS__), name##_ru(__VA_ARGS__), name##_rd(__VA_ARGS__)
#define MODES(name, ...) name##_rn(__VA_ARGS__), DIRECTED(name, __VA_ARGS__)

__device__ bool near(double value, double wanted, double tolerance) {
  return fabs(value - wanted) <= tolerance * fmax(fabs(wanted), 1.0);
}

__device__ void integers(Operands in, Results& out) {
  const unsigned u = in.u, v = in.v, w = in.w;
  const int i = int(u), j = int(v);
  const long long l = in.l, k = l ^ i;
  EXACT(0xA1536C0A, __popc(u), __popcll(l), __ffs(i), __ffsll(l), __clz(i), __clzll(l), __brev(u), __brevll(l));
  EXACT(0xC5362A18, __mulhi(i, j), __umulhi(u, v), __mul64hi(l, k), __umul64hi(l, k), __mul24(i, j), __umul24(u, v));
  EXACT(0x39741802, __hadd(i, j), __rhadd(i, j), __uhadd(u, v), __urhadd(u, v), __sad(i, j, w), __usad(u, v, w));
  EXACT(0x6DD9D19B, __funnelshift_l(u, v, w), __funnelshift_r(u, v, w), __byte_perm(u, v, w));
  EXACT(0x535279CC, __funnelshift_lc(u, v, w % 40), __funnelshift_rc(u, v, w % 40), __fns(u, v % 32, int(w % 9) - 4));
  EXACT(0x7D656321, __nv_bswap16(static_cast<unsigned short>(u)), __nv_bswap32(u), __nv_bswap64(l));
  EXACT(0xCEED3FAE, umin(u, v), umax(u, v), llmin(l, k), llmax(l, k), ullmin(l, k), ullmax(l, k), min(u, j), max(i, v));
  HOLDS(__mul24(0x1FFFFFF, 3) == -3, __hadd(INT_MAX, 3) == 0x40000001, __rhadd(-4, 1) == -1, __sad(-2, 3, 1) == 6);
  HOLDS(__fns(0xAAAAAAAA, 3, 2) == 5, __fns(0xAAAAAAAA, 2, -1) == 1, __funnelshift_lc(1, 2, 50) == 1);
}

__device__ void packed(Operands in, Results& out) {
  const unsigned u = in.u, v = in.v, w = in.w;
  const int i = int(u), j = int(v), k = int(w);
  EXACT(0x3D23FEC6, WIDTHS(__vabs, u), WIDTHS(__vabsss, u), WIDTHS(__vneg, u), WIDTHS(__vnegss, u));
  EXACT(0xFE727072, WIDTHS(__vadd, u, v), WIDTHS(__vaddss, u, v), WIDTHS(__vaddus, u, v));
  EXACT(0x01C3750F, WIDTHS(__vsub, u, v), WIDTHS(__vsubss, u, v), WIDTHS(__vsubus, u, v));
  EXACT(0xB632CD6A, SIGNS(__vavg), WIDTHS(__vhaddu, u, v));
  EXACT(0xE25E6F63, SIGNS(__vabsdiff), SIGNS(__vsad), SIGNS(__vmax), SIGNS(__vmin));
  EXACT(0xC04A7D06, WIDTHS(__vcmpeq, u, v), WIDTHS(__vcmpne, u, v), WIDTHS(__vseteq, u, v), WIDTHS(__vsetne, u, v));
  EXACT(0xA794685D, SIGNS(__vcmpge), SIGNS(__vcmpgt), SIGNS(__vcmple), SIGNS(__vcmplt));
  EXACT(0xE6F5E1FF, SIGNS(__vsetge), SIGNS(__vsetgt), SIGNS(__vsetle), SIGNS(__vsetlt));
  EXACT(0x3A1254B0, __dp4a(u, v, w), __dp2a_lo(u, v, w), __dp2a_hi(u, v, w), __dp4a(i, j, k), __dp2a_lo(i, j, k),
        __dp2a_hi(i, j, k));
  HOLDS(__vaddus4(0x01F00304, 0x02200105) == 0x03FF0409, __vsadu4(0x01F00304, 0x02200105) == 212);
  HOLDS(__vavgs4(0xFF01FD00, 0) == 0xFF01FE00, __vabsss2(0x8000FFFF) == 0x7FFF0001, __vsads4(0x80, 0x7F) == 255);
  HOLDS(__dp4a(make_char4(1, -2, 3, -4), make_char4(5, 6, 7, 8), 100) == 82);
  HOLDS(__dp4a(make_uchar4(1, 2, 3, 250), make_uchar4(5, 6, 7, 8), 0U) == 2038);
  HOLDS(__dp2a_lo(make_short2(-300, 2), make_char4(5, 6, 7, 8), 0) == -1488);
  HOLDS(__dp2a_hi(make_ushort2(40000, 2), make_uchar4(5, 6, 7, 200), 0U) == 280400);

#define OF_THREE(name)                                                                                              \
  name##_s32(i, j, k), name##_u32(u, v, w), name##_s16x2(u, v, w), name##_u16x2(u, v, w), name##_s32_relu(i, j, k), \
      name##_s16x2_relu(u, v, w)
  EXACT(0xCEA6E985, OF_THREE(__vimax3), OF_THREE(__vimin3));
  EXACT(0x6E239872, OF_THREE(__viaddmax), OF_THREE(__viaddmin));
  EXACT(0xE957A220, __vimax_s32_relu(i, j), __vimin_s32_relu(i, j), __vimax_s16x2_relu(u, v), __vimin_s16x2_relu(u, v));
  bool flags[12];
  EXACT(0x01F68DD1, __vibmax_s32(i, j, flags), __vibmin_s32(i, j, flags + 1), __vibmax_u32(u, v, flags + 2),
        __vibmin_u32(u, v, flags + 3));
  EXACT(0xCAC650F7, __vibmax_s16x2(u, v, flags + 4, flags + 5), __vibmin_s16x2(u, v, flags + 6, flags + 7));
  EXACT(0xA85034EB, __vibmax_u16x2(u, v, flags + 8, flags + 9), __vibmin_u16x2(u, v, flags + 10, flags + 11));
  for (const bool flag : flags) EXACT(0xDC16623D, flag);
}

__device__ void rounded(Operands in, Results& out) {
  const float x = in.x, y = in.y, z = in.z;
  const double d = in.d, e = in.e, f = in.f;
  EXACT(0xEDB76294, MODES(__fadd, x, y), MODES(__fsub, x, y), MODES(__fmul, x, y), MODES(__fdiv, x, y));
  EXACT(0x06FFAA07, MODES(__frcp, x), MODES(__fsqrt, x), __frsqrt_rn(x), __fadd_rn(__saturatef(x), 0));
  EXACT(0x5E7788A9, MODES(__fmaf, x, y, z), MODES(__fmaf_ieee, x, y, z), MODES(__fma, d, e, f));
  EXACT(0x926C1A45, MODES(__dadd, d, e), MODES(__dsub, d, e), MODES(__dmul, d, e), MODES(__ddiv, d, e));
  EXACT(0xD9344A31, MODES(__drcp, d), MODES(__dsqrt, d), MODES(__double2float, d));
  EXACT(0xE09E156B, MODES(__float2int, x), MODES(__float2uint, x), MODES(__float2ll, x), MODES(__float2ull, x));
  EXACT(0x46263B28, MODES(__double2int, d), MODES(__double2uint, d), MODES(__double2ll, d), MODES(__double2ull, d));
  EXACT(0xFC24C52B, MODES(__int2float, in.u), MODES(__uint2float, in.u), MODES(__ll2float, in.l),
        MODES(__ull2float, in.l));
  EXACT(0x32AEBE31, __int2double_rn(in.u), __uint2double_rn(in.u), MODES(__ll2double, in.l), MODES(__ull2double, in.l));
  EXACT(0x06FEF5B6, __double2hiint(in.p), __double2loint(in.p), __hiloint2double(in.u, in.v),
        __longlong_as_double(in.l));
  EXACT(0x6688E936, __int_as_float(in.u), __uint_as_float(in.v), __float_as_int(float(in.p)));
  HOLDS(dadd(1, 0x1p-60, cudaRoundPosInf) > 1, dsub(1, 0x1p-60, cudaRoundMinInf) < 1, dmul(3, 4, cudaRoundZero) == 12);
  HOLDS(double2int(-2.7, cudaRoundZero) == -2, ull2double(ULLONG_MAX, cudaRoundMinInf) < 0x1p64);
  HOLDS(__fadd_ru(1, 0x1p-30F) == 0x1.000002p0F, __fadd_rd(1, -0x1p-30F) == 0x1.fffffep-1F,
        __fmul_rz(1e30F, 1e30F) < INFINITY);
  HOLDS(__float2int_rn(2.5F) == 2, __float2int_ru(-2.5F) == -2, __float2uint_rd(-1) == 0,
        __float2ll_rz(1e30F) == LLONG_MAX);
  HOLDS(__int2float_rz(INT_MAX) == 0x1.fffffep30F, __ull2double_rd(ULLONG_MAX) == 0x1.fffffffffffffp63);
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 1000
  const float2 ones{1, -1}, small{0x1p-30F, 0x1p-30F};
  HOLDS(__fadd2_ru(ones, small).y > -1, __fmul2_rn(ones, small).y == -0x1p-30F, __ffma2_rd(ones, small, ones).y < -1);
#endif
}

// Each against the C library, or undone by it.
__device__ void approximate(Operands in, Results& out) {
  constexpr double kFast = 1e-5, kFloat = 2e-6, kDouble = 1e-14, kPi = 3.141592653589793;
  const auto x = float(in.p);
  const double d = x;
  HOLDS(near(__expf(x), exp(d), kFast), near(__exp10f(x), pow(10.0, d), kFast),
        near(__powf(x, 1.5F), pow(d, 1.5), kFast));
  HOLDS(near(__logf(x), log(d), kFast), near(__log2f(x), log2(d), kFast), near(__log10f(x), log10(d), kFast));
  HOLDS(near(__sinf(x), sin(d), kFast), near(__cosf(x), cos(d), kFast), near(__tanf(x), tan(d), kFast));
  HOLDS(near(__tanhf(x), tanh(d), 1e-3));
  HOLDS(near(__fdividef(1, x), 1 / d, kFast), isnan(__powf(-x, x)));
  HOLDS(near(erf(erfinv(2 * d - 1)), 2 * d - 1, kDouble), near(erf(double(erfinvf(x))), d, kFloat));
  HOLDS(near(erfc(erfcinv(2 * d)), 2 * d, kDouble), near(erfc(erfcinv(d * 1e-200)) * 1e200, d, 1e-12));
  HOLDS(near(erfcx(d), exp(d * d) * erfc(d), kDouble), near(erfcx(100.0), 0.005641613782989433, kDouble));
  HOLDS(near(normcdf(normcdfinv(d)), d, kDouble), near(normcdff(normcdfinvf(x)), d, kFloat));
  HOLDS(near(erfcinvf(x), erfcinv(d), kFloat), near(erfcxf(x), erfcx(d), kFloat), near(rcbrtf(x), 1 / cbrt(d), kFloat));
  HOLDS(isinf(erfinv(1.0)), isnan(erfinv(1 + d)), isinf(erfcinv(0.0)), erfcx(double(INFINITY)) == 0);
  HOLDS(near(cyl_bessel_i0(-1.0), 1.2660658777520084, kDouble), near(cyl_bessel_i1f(-1), -0.565159103992485, kFloat));
  HOLDS(near(sinpi(7 * d), sin(7 * d * kPi), kDouble), near(cospif(x), cos(d * kPi), kFloat), sinpi(3.0) == 0,
        cospi(2.5F) == 0);
  float sine = 0, cosine = 0;
  sincospif(x, &sine, &cosine);
  HOLDS(near(sine, sinpi(d), kFloat), near(cosine, cospi(d), kFloat));
  __sincosf(x, &sine, &cosine);
  HOLDS(near(sine, sin(d), kFast), near(cosine, cos(d), kFast));
  const double sides[] = {d, 2 * d, 2 * d, 4 * d};
  HOLDS(near(norm(4, sides), 5 * d, kDouble), near(rnorm(3, sides), 1 / (3 * d), kDouble),
        near(rhypotf(3, 4), 0.2, kFloat));
  HOLDS(near(norm3df(x, 2 * x, 2 * x), 3 * d, kFloat), near(rnorm4d(1e200, 2e200, 2e200, 4e200) * 1e200, 0.2, kDouble));
  HOLDS(near(rsqrt(d), 1 / sqrt(d), kDouble), near(rsqrtf(x), 1 / sqrt(d), kFloat), sizeof(exp10(x)) == sizeof(x));
}

template <class One, class Two>
__device__ void halves(Operands in, Results& out, unsigned fused, unsigned whole, double tolerance) {
  const One x(in.x), y(in.y), z(in.z), p(float(in.p)), zero(0.0F);
  const Two a(x, y), b(y, p), c(z, x), zeros(zero, zero), pair(p, p);
  // Adding zero gives a clamped zero one sign.
  EXACT(fused, __hfma(x, y, z), __hadd(__hfma_sat(x, y, z), zero), __hadd(__hfma_relu(x, y, z), zero), __hfma2(a, b, c),
        __hadd2(__hfma2_sat(a, b, c), zeros), __hadd2(__hfma2_relu(a, b, c), zeros), __hcmadd(a, b, c));
  EXACT(whole, htrunc(x), hceil(x), hfloor(x), hrint(x), h2trunc(a), h2ceil(a), h2floor(a), h2rint(a));
  const double d = float(p);
#define NEAR(name, wanted) near(float(h##name(p)), wanted, tolerance), near(float(h2##name(pair).y), wanted, tolerance)
  HOLDS(NEAR(sqrt, sqrt(d)), NEAR(rsqrt, 1 / sqrt(d)), NEAR(rcp, 1 / d), NEAR(sin, sin(d)), NEAR(cos, cos(d)));
  HOLDS(NEAR(log, log(d)), NEAR(log2, log2(d)), NEAR(log10, log10(d)), NEAR(tanh, tanh(d)), NEAR(tanh_approx, tanh(d)));
  HOLDS(NEAR(exp, exp(d)), NEAR(exp2, exp2(d)), NEAR(exp10, pow(10.0, d)));
}

__device__ void narrow_conversions(Operands in, Results& out) {
  const __half h(in.x);
  const __nv_bfloat16 b(in.x);
  const auto s = static_cast<short>(in.u);
  EXACT(0xCAB6B236, MODES(__half2short, h), MODES(__half2ushort, h), MODES(__half2int, h), MODES(__half2uint, h));
  EXACT(0xAEB481E0, MODES(__half2ll, h), MODES(__half2ull, h), MODES(__bfloat162ll, b), MODES(__bfloat162ull, b));
  EXACT(0x38BFC40D, MODES(__bfloat162short, b), MODES(__bfloat162ushort, b), MODES(__bfloat162int, b),
        MODES(__bfloat162uint, b));
  EXACT(0x34D217EF, DIRECTED(__short2bfloat16, s), DIRECTED(__ushort2bfloat16, s), DIRECTED(__int2bfloat16, in.u));
  EXACT(0x18AD5AC1, DIRECTED(__uint2bfloat16, in.u), DIRECTED(__ll2bfloat16, in.l), DIRECTED(__ull2bfloat16, in.l));
  // 1 + 2^-11 is a tie, which the small addend breaks only if the product is not rounded first.
  HOLDS(float(__hfma(__half(683.0F / 2048), __half(3.0F), __half(0x1p-24F))) == 1 + 0x1p-10F);
}

struct alignas(16) Cached {
  int4 words;
  double real;
  __half2 pair;
  char letter;
};

__device__ void cached(const Operands* in, Cached* own, Results& out) {
  HOLDS(__ldg(&in->u) == in->u, __ldca(&in->v) == in->v, __ldcg(&in->l) == in->l, __isGlobal(in) != 0,
        __isShared(in) == 0);
  __stcs(&own->words, make_int4(1, 2, 3, int(in->u)));
  __stcg(&own->real, in->p);
  __stwb(&own->pair, __floats2half2_rn(1, 2));
  __stwt(&own->letter, 'c');
  // CUDA's hinted loads do not tell the compiler that they read memory.
  __threadfence();
  HOLDS(__ldcs(&own->words).w == int(in->u), __ldcv(&own->real) == in->p, __high2float(__ldcv(&own->pair)) == 2,
        __ldlu(&own->letter) == 'c');
}

struct Table {
  const Operands* operands;
  Cached* cached;
  Result* results;
};

__device__ __attribute__((noinline)) void evaluate(Table table, int row) {
  const Operands in = table.operands[row];
  Results out{table.results + row * kMostResults};
  integers(in, out);
  packed(in, out);
  rounded(in, out);
  approximate(in, out);
  halves<__half, __half2>(in, out, 0x61734158, 0x44287A93, 2e-3);
  halves<__nv_bfloat16, __nv_bfloat162>(in, out, 0xAD0A0D5A, 0x5FC9D45F, 2e-2);
  narrow_conversions(in, out);
  cached(table.operands + row, table.cached + row, out);
}

__global__ void in_kernel(Table table) { evaluate(table, int(threadIdx.x)); }

__tile_global__ void in_map(Table table) {
  tx::map([table](int row) { evaluate(table, row); }, tx::arange<kRows>());
}

__tile_global__ void in_per_thread(Table table) {
  tx::per_thread<kRows>([table](int row) { evaluate(table, row); });
}

// Numbers at the edges of their ranges, mixed with any.
class Source {
 public:
  unsigned long long any() {
    state_ = state_ * 6364136223846793005ULL + 1442695040888963407ULL;
    return state_ ^ state_ >> 32;
  }

  unsigned word() {
    constexpr unsigned kEdges[] = {0, 1, 0x7F, 0x80, 0xFF, 0x7FFF, 0x8000, 0x8080, 0xFF00, 0xFFFF};
    const auto half = [&] { return any() % 2 == 0 ? kEdges[any() % std::size(kEdges)] : unsigned(any() % 0x10000); };
    const unsigned high = half();
    return high << 16 | half();
  }

  double real() {
    constexpr double kEdges[] = {0,      0.5,    1,      2.5,    0x1p-140, 0x1p-20,  65504,
                                 0x1p31, 0x1p32, 0x1p63, 0x1p64, 3e38,     INFINITY, NAN};
    const double sign = any() % 2 == 0 ? 1 : -1, fraction = double(any() >> 11) * 0x1p-53;
    const int exponent = any() % 4 == 0 ? int(any() % 70) : int(any() % 12) - 4;
    return sign * (any() % 4 == 0 ? kEdges[any() % std::size(kEdges)] : std::ldexp(fraction, exponent));
  }

  Operands operands(int row) {
    Operands all{word(),
                 word(),
                 word(),
                 0,
                 float(real()),
                 float(real()),
                 float(real()),
                 real(),
                 real(),
                 real(),
                 double(row % 99 + 1) / 100};
    all.l = static_cast<long long>(any()) >> row % 64;
    if (row % 16 == 0) all.v = all.u;
    return all;
  }

 private:
  unsigned long long state_ = 1;
};

template <class T>
T* managed(int count) {
  T* memory = nullptr;
  expect::success("cudaMallocManaged", cudaMallocManaged(&memory, count * sizeof(T)));
  std::memset(static_cast<void*>(memory), 0, count * sizeof(T));
  return memory;
}

void check(const char* place, Result* results, int shown_line) {
  expect::success(place, cudaGetLastError());
  expect::success(place, cudaDeviceSynchronize());
  std::map<std::pair<int, unsigned>, unsigned> sums;
  for (int i = 0; i < kRows * kMostResults; ++i) {
    const auto [line, checksum, bits] = std::exchange(results[i], {});
    if (line == 0) continue;
    if (line == shown_line)
      std::printf("%s, row %d, result %d: %llx\n", place, i / kMostResults, i % kMostResults, bits);
    unsigned& sum = sums[{line, checksum}];
    sum = checksum == kHolds ? sum + (bits == 0 ? 1 : 0)
                             : unsigned(((sum ^ bits ^ bits >> 31) + 1) * 0x9E3779B97F4A7C15ULL >> 32);
  }
  expect::that(expect::label("%s: too few results", place), sums.size() > 70);
  for (const auto& [key, sum] : sums)
    expect::that(expect::label("%s: line %d gives 0x%08X, not 0x%08X", place, key.first, sum, key.second),
                 sum == key.second);
}

__global__ void vote(int* out) {
  const int lane = int(threadIdx.x);
  int are_equal = 0, differ = 1;
  const bool matches = __match_all_sync(~0U, 2.5F, &are_equal) == ~0U;
  const bool mismatches = __match_all_sync(~0U, lane / 31, &differ) == 0;
  const int uniform = __uni_sync(~0U, 0), mixed = __uni_sync(~0U, lane);
  const __half2 next = __shfl_down_sync(~0U, __floats2half2_rn(0, float(lane)), 1);
  out[lane] =
      matches && are_equal != 0 && mismatches && differ == 0 && uniform != 0 && mixed == 0 ? __half2int_rn(next.y) : -1;
}

constexpr float kSmallest = 0x1p-126F, kSubnormal = 0x1p-130F;

struct Sums {
  float4 four;
  double wide;
  float operand, held, result, seen, in_shared, of_tile, of_array;
  __half2 halves;
  __nv_bfloat162 bfloats;
};

__global__ void add_subnormals(Sums* sums) {
  __shared__ float shared;
  shared = kSubnormal;
  atomicAdd(&shared, kSubnormal);
  sums->in_shared = shared;
  atomicAdd(&sums->operand, kSubnormal);
  sums->seen = atomicAdd(&sums->held, kSmallest);
  atomicAdd(&sums->result, kSmallest);
  atomicAdd(&sums->wide, 0x1p-1070);
  atomicAdd(&sums->halves, __floats2half2_rn(0x1p-24F, 2));
  atomicAdd(&sums->bfloats, __floats2bfloat162_rn(3, 4));
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
  sums->four = make_float4(1, 2, 3, 0);
#else
  atomicAdd(&sums->four, make_float4(1, 2, 3, kSubnormal));
#endif
}

__tile_global__ void add_subnormals_of_tiles(float* global, float* from_shared, float subnormal) {
  ct::atomic_add<ct::memory_order::relaxed>(global, subnormal);
  tx::shared<float, ct::shape<1>> array;
  array.store(ct::zeros<ct::tile<float, ct::shape<1>>>());
  ct::atomic_add<ct::memory_order::relaxed>(array.data(), subnormal);
  *from_shared = *array.data();
}

// Only floats in global memory are flushed.
void check_subnormal_atomics() {
  const Sums start{.operand = kSmallest, .held = kSubnormal, .result = -kSmallest - kSubnormal};
  Sums* device = nullptr;
  Sums sums{};
  expect::success("cudaMalloc", cudaMalloc(&device, sizeof(Sums)));
  expect::success("upload", cudaMemcpy(device, &start, sizeof(Sums), cudaMemcpyHostToDevice));
  add_subnormals<<<1, 1>>>(device);
  add_subnormals_of_tiles<<<1>>>(&device->of_tile, &device->of_array, kSubnormal);
  expect::success("download", cudaMemcpy(&sums, device, sizeof(Sums), cudaMemcpyDeviceToHost));
  expect::that("operands are flushed", sums.operand == kSmallest && sums.held == kSmallest && sums.of_tile == 0);
  expect::that("the old value is returned as it was", sums.seen == kSubnormal);
  expect::that("the result is flushed, with its sign", sums.result == 0 && std::signbit(sums.result));
  expect::that("shared memory keeps subnormals", sums.in_shared == 2 * kSubnormal && sums.of_array == kSubnormal);
  expect::that("other types keep them", sums.wide == 0x1p-1070 && __low2float(sums.halves) == 0x1p-24F);
  expect::that("pairs",
               __high2float(sums.halves) == 2 && __low2float(sums.bfloats) == 3 && __high2float(sums.bfloats) == 4);
  expect::that("float4", sums.four.x == 1 && sums.four.y == 2 && sums.four.z == 3 && sums.four.w == 0);
  cudaFree(device);
}

int main(int argc, char** argv) {
  const int shown_line = argc > 1 ? int(std::strtol(argv[1], nullptr, 10)) : 0;
  auto* operands = managed<Operands>(kRows);
  Source source;
  for (int row = 0; row < kRows; ++row) operands[row] = source.operands(row);
  const Table table{operands, managed<Cached>(kRows), managed<Result>(kRows * kMostResults)};
  in_kernel<<<1, kRows>>>(table);
  check("an ordinary kernel", table.results, shown_line);
  in_map<<<1>>>(table);
  check("map", table.results, 0);
  in_per_thread<<<1>>>(table);
  check("per_thread", table.results, 0);

  const expect::Buffer<int> lanes(32);
  vote<<<1, 32>>>(lanes.data());
  expect::equal("votes and shuffles", lanes, 32, [](int, int lane) { return std::min(lane + 1, 31); });
  check_subnormal_atomics();
  return expect::finish("intrinsics");
}
