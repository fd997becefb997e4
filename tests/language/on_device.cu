// nvcc must compile the headers without a warning: tile helpers stay in a translated file as device functions, and
// generated code calls the scalar functions.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <tile2cu/tile.h>

#include <cuda/std/utility>

namespace ct = cuda::tiles;
namespace tx = tile2cu;
namespace rt = tile2cu::runtime;
using namespace ct::literals;

__device__ float helper(tx::span<float, 2> span, const __half* halves, unsigned* counts) {
  constexpr ct::memory_order_relaxed_t kRelaxed;
  const ct::partition_view view{span, ct::shape{2_ic, 2_ic}};
  const ct::tensor_span padded{halves, ct::layout_left_padded_mapping{ct::extents{ct::bid().x, 4_ic}, 8}};
  const auto rows = ct::gather_scatter_view{padded, ct::shape<2, 2>{}, 0_ic}.load_masked(tx::arange<2>(), 0);
  auto x = view.load_masked<ct::view_padding::nan>(0, 1) + tx::load_at<ct::shape<2>, tx::border::mirror>(span, 0, -1);
  for (const unsigned i : ct::irange(0U, ct::num_blocks().x)) x += ct::mma(rows, ct::transpose(rows), x) * i;
  x = tx::with_window(x, ct::exp(ct::extract(x, ct::shape<1, 2>{}, 1, 0)), 0, 0) +
      tx::random_normal(1, tx::arange<2>());
  const auto [low, high] = tx::scan<0>([](float a, float b, float c, float d) { return tx::pair{a + c, b * d}; }, x, x);
  view.atomic_add(tx::mma_tf32x3(low, high, x), kRelaxed, ct::thread_scope_device_t{}, 0, 0);
  const auto positions = ct::cat<0>(ct::max_element<1>(x), ct::ceildiv(ct::min_element<1>(x), 2U) >> 1);
  ct::atomic_store(ct::assume_aligned<16>(counts) + positions, tx::saturate_cast<unsigned>(ct::sum(x)), kRelaxed);
  tx::store_at(span, ct::select(x > 0, ct::partial_sum<0>(x), 0), 1, 1);
  tx::print("positions", positions);
  return float(ct::partition_view{ct::tensor_span{halves, ct::shape<>{}}, ct::shape<>{}}.load_masked());
}

template <rt::Rounding R, bool Flush, class T>
__device__ T rounded(T a, T b) {
  a = rt::fma<R, Flush>(rt::add<R, Flush>(a, b), rt::sub<R, Flush>(a, b),
                        rt::div<R, Flush>(rt::mul<R, Flush>(a, b), b));
  return rt::tanh<R, Flush>(rt::exp<R, Flush>(rt::exp2<R, Flush>(rt::rsqrt<R, Flush>(rt::sqrt<R, Flush>(a)))));
}

template <class T>
__device__ void floating(T* x) {
  x[0] = rounded<rt::Rounding::nearest, false>(x[0], x[1]);
  x[2] = rounded<rt::Rounding::down, true>(x[2], x[3]);
  x[4] = rounded<rt::Rounding::approximate, true>(x[4], x[5]);
  x[6] = rt::div<rt::Rounding::full>(rt::max(x[6], x[7]), rt::min_propagating_nan(rt::abs(x[6]), rt::rint(x[7])));
  x[8] = rt::isnan(x[8]) || rt::isinf(x[8]) ? rt::remainder(x[8], x[9]) : rt::log2(rt::flush_subnormal(x[9]));
  x[10] = rt::convert<T>(rt::convert<rt::e4m3>(rt::convert<rt::e5m2>(rt::convert<rt::tf32>(x[10]))));
  x[11] = rt::convert<T>(rt::convert<long long>(x[11]));
}

template <class T>
__device__ void integer(T* x) {
  x[0] = rt::mulhi(rt::floordiv(x[0], x[1]), rt::ceildiv(rt::abs(x[2]), rt::max(x[3], x[4])));
  x[1] = rt::convert<T>(rt::convert<rt::bf16>(x[1]));
}

__global__ void scalars(void* data) {
  floating(static_cast<float*>(data));
  floating(static_cast<double*>(data));
  floating(static_cast<rt::f16*>(data));
  floating(static_cast<rt::bf16*>(data));
  integer(static_cast<bool*>(data));
  integer(static_cast<int8_t*>(data));
  integer(static_cast<unsigned*>(data));
  integer(static_cast<long long*>(data));
}

long long on_host(float* data, int rows) { return ct::ceildiv(tx::span<float, 2>{data, rows, 4}.extent(0), 8); }
