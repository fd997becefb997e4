// One attention kernel in six forms. Each overlaps the second product with the next softmax.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;

constexpr int TM = 128, TN = 128, D = 64;
using In = const __half* __restrict__;
using Out = __half* __restrict__;
template <int... N>
using Floats = ct::tile<float, ct::shape<N...>>;

enum class Form { Tiles, Elements, Store, ThirdProduct, PlusSum, Dequantised };

template <Form F>
__tile__ void attend(const __half* q, const __half* k, const __half* v, const int8_t* v8, const __half* r, __half* out,
                     float* log, int length) {
  const ct::extents size{length, ct::integral_constant<D>{}};
  const auto rows = [&](auto* array, int first) {
    return tx::load_at<ct::shape<TN, D>>(ct::tensor_span{array, size}, first, 0);
  };
  const int first_query = ct::bid().x * TM;
  auto queries = rows(q, first_query);
  auto peak = ct::full<Floats<TM, 1>>(-INFINITY);
  auto total = ct::zeros<Floats<TM, 1>>();
  auto acc = ct::zeros<Floats<TM, D>>();
  const auto step = [&](int first) {
    auto scores = ct::mma(queries, ct::transpose(rows(k, first)), ct::zeros<Floats<TM, TN>>());
    if constexpr (F == Form::ThirdProduct) scores = ct::mma(queries, ct::transpose(rows(r, first)), scores);
    auto new_peak = ct::max(peak, ct::reduce_max<1>(scores));
    auto weights = ct::exp2(scores - new_peak);
    auto decay = ct::exp2(peak - new_peak);
    total = total * decay + ct::sum<1>(weights);
    if constexpr (F == Form::Store) ct::store(log + first / TN * length + tx::arange<TM, 0, 2>(first_query), new_peak);
    if constexpr (F == Form::PlusSum) {
      acc = acc * decay + ct::mma(ct::element_cast<__half>(weights), rows(v, first), ct::zeros<Floats<TM, D>>());
    } else if constexpr (F == Form::Dequantised) {
      acc = ct::mma(ct::element_cast<__half>(weights), ct::element_cast<__half>(rows(v8, first)), acc * decay);
    } else {
      acc = ct::mma(ct::element_cast<__half>(weights), rows(v, first), acc * decay);
    }
    peak = new_peak;
  };
  if constexpr (F == Form::Elements) {
    for (int first : ct::irange(0, length, TN)) step(first);
  } else {
    for (int j : ct::irange(0, ct::ceildiv(length, TN))) step(j * TN);
  }
  tx::store_at(ct::tensor_span{out, size}, ct::element_cast<__half>(acc / total), first_query, 0);
}

#define KERNEL(name, form)                                                                                           \
  __tile_global__ void name(In q, In k, In v, const int8_t* __restrict__ v8, In r, Out out, float* __restrict__ log, \
                            int length) {                                                                            \
    attend<Form::form>(q, k, v, v8, r, out, log, length);                                                            \
  }
KERNEL(counts_tiles, Tiles)
KERNEL(counts_elements, Elements)
KERNEL(stores_in_loop, Store)
KERNEL(third_product, ThirdProduct)
KERNEL(adds_afterwards, PlusSum)
KERNEL(int8_values, Dequantised)
