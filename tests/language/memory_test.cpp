#include <numeric>

#include "support.h"

namespace {

constexpr ct::memory_order_relaxed_t kRelaxed;
constexpr ct::thread_scope_device_t kDevice;

template <class E = int>
std::vector<E> numbered(size_t count) {
  std::vector<E> result(count);
  std::iota(result.begin(), result.end(), E{0});
  return result;
}

TEST(Pointers, LoadAndStoreWhereTheMaskIsSet) {
  Ints data = numbered(4);
  const auto position = counting<6>() - 1;
  const auto inside = position >= 0 && position < 4;
  EXPECT_EQ(values(ct::load_masked(data.data() + position, inside, 9)), (Ints{9, 0, 1, 2, 3, 9}));
  EXPECT_EQ(values(ct::load_masked(data.data() + position + 1, position < 1)), (Ints{0, 1, 0, 0, 0, 0}));
  ct::store_masked(data.data() + position, 7, inside && position != 2);
  EXPECT_EQ(data, (Ints{7, 7, 2, 7}));
}

TEST(Pointers, SubtractAndCompare) {
  int data[] = {5, 6, 7, 8};
  const auto backwards = &data[3] - ct::iota<Tile<unsigned, 3>>();
  EXPECT_EQ(values(ct::load(backwards)), (Ints{8, 7, 6}));
  EXPECT_EQ(values(&data[2] - backwards), (std::vector<std::ptrdiff_t>{-1, 0, 1}));
  EXPECT_EQ(values(backwards < data + counting<3>() + 1), (Bools{false, false, true}));
  EXPECT_EQ(values(backwards != nullptr), (Bools{true, true, true}));
}

TEST(Atomics, GiveTheOldValues) {
  Ints data{10, 20};
  const auto both = data.data() + counting<2>();
  ct::atomic_add(data.data() + counting<5>() % 2, 1, kRelaxed);
  EXPECT_EQ(values(ct::atomic_sub<ct::memory_order::acq_rel>(both, 2)), (Ints{13, 22}));
  ct::atomic_max_masked(both, 30, counting<2>() == 1, kRelaxed, kDevice);
  EXPECT_EQ(values(ct::atomic_compare_exchange(both, 11, 12, kRelaxed)), (Ints{11, 30}));
  EXPECT_EQ(values(ct::atomic_compare_exchange_masked(both, 30, 0, false, kRelaxed)), (Ints{30, 30}));
  EXPECT_EQ(values(ct::atomic_xor(both, 6, kRelaxed)), (Ints{12, 30}));
  EXPECT_EQ(values(ct::atomic_and(both, 9, kRelaxed)), (Ints{10, 24}));
  EXPECT_EQ(values(ct::atomic_or(both, counting<2>(), kRelaxed)), (Ints{8, 8}));
  EXPECT_EQ(values(ct::atomic_min(both, 8, kRelaxed)), (Ints{8, 9}));
  EXPECT_EQ(ct::atomic_xchg(data.data(), 3, kRelaxed), 8);
  ct::atomic_store(data.data() + 1, 4, ct::memory_order_release_t{});
  EXPECT_EQ(values(ct::atomic_load_masked(both, counting<2>() == 0, -1, kRelaxed)), (Ints{3, -1}));
  EXPECT_EQ(data, (Ints{3, 4}));
}

TEST(PartitionView, CountsInTilesAndPadsEachAxis) {
  Floats data = numbered<float>(9);
  const ct::partition_view view{ct::tensor_span{data.data(), ct::extents{3, 3}}, ct::shape<2, 2>{}};
  EXPECT_EQ(values(view.load(0, 0U)), (Floats{0, 1, 3, 4}));
  EXPECT_EQ(values(view.load_masked(0, 1)), (Floats{2, 0, 5, 0}));
  EXPECT_EQ(values(view.load_masked<ct::view_padding::negative_inf>(1, 0)), (Floats{6, 7, -INFINITY, -INFINITY}));
  EXPECT_EQ(values(view.load_masked(ct::view_padding_positive_inf_t{}, -1, 7)), Floats(4, INFINITY));
  view.store_masked(ct::full<Tile<__half, 2, 2>>(-1), 0, 1);
  view.store_masked(9.0F, 5, 0);
  EXPECT_EQ(data, (Floats{0, 1, -1, 3, 4, -1, 6, 7, 8}));
}

TEST(PartitionView, PadsFp8) {
  const __nv_fp8_e5m2 one(1.0F);
  const ct::partition_view view{ct::tensor_span{&one, ct::extents{1}}, ct::shape<2>{}};
  EXPECT_EQ(values(ct::element_cast<float>(view.load_masked<ct::view_padding::negative_inf>(0))),
            (Floats{1, -INFINITY}));
  EXPECT_EQ(values(ct::isnan(view.load_masked<ct::view_padding::nan>(0))), (Bools{false, true}));
}

TEST(PartitionView, FollowsTheLayout) {
  const Ints data = numbered(16);
  const auto corner = [](auto span) { return values(ct::partition_view{span, ct::shape<2, 2>{}}.load(0, 0)); };
  const ct::extents size{3, 2};
  EXPECT_EQ(corner(ct::tensor_span{data.data(), size, ct::layout_left{}}), (Ints{0, 3, 1, 4}));
  EXPECT_EQ(corner(ct::tensor_span{data.data(), ct::layout_right_padded_mapping{size, 5}}), (Ints{0, 1, 5, 6}));
  EXPECT_EQ(corner(ct::tensor_span{data.data(), ct::layout_left_padded_mapping{size, 2_ic}}), (Ints{0, 4, 1, 5}));
  const ct::strides<int, ct::dynamic_stride, 3> upwards{-4};
  EXPECT_EQ(corner(ct::tensor_span{&data[8], ct::layout_strided_mapping{size, upwards}}), (Ints{8, 11, 4, 7}));
}

TEST(PartitionView, ComputesOffsetsIn64Bits) {
  // The array is 2^34 bytes long, but only the element that is read exists.
  const uint8_t element = 42;
  const auto* base = reinterpret_cast<const uint8_t*>(reinterpret_cast<uintptr_t>(&element) - (3ULL << 32));
  const ct::partition_view view{ct::tensor_span{base, ct::extents{4, 1 << 16, 1 << 16}}, ct::shape<1, 1, 1>{}};
  EXPECT_EQ(int(view.load(3, 0, 0)), 42);
}

TEST(PartitionView, HasAtomicsAndRankZero) {
  Ints data = numbered(3);
  const ct::partition_view view{ct::tensor_span{data.data(), ct::extents{3}}, ct::shape<2>{}};
  view.atomic_add(counting<2>() + 10, kRelaxed, kDevice, 0);
  view.atomic_max_masked(50, kRelaxed, kDevice, 1);
  EXPECT_EQ(data, (Ints{10, 12, 50}));
  view.atomic_store_masked(6, kRelaxed, 1);
  EXPECT_EQ(values(view.atomic_load_masked<ct::memory_order::acquire>(1)), (Ints{6, 0}));
  const ct::partition_view single{ct::tensor_span{data.data(), ct::shape<>{}}, ct::shape<>{}};
  single.store_masked(single.load() + 1);
  EXPECT_EQ(data[0], 11);
}

TEST(StridedView, StepsByItsStrides) {
  const Ints data = numbered(6);
  const ct::strided_view view{ct::tensor_span{data.data(), ct::extents{6}}, ct::shape<4>{}, ct::strides{3_ic}};
  EXPECT_EQ(values(view.load_masked(1)), (Ints{3, 4, 5, 0}));
}

TEST(GatherScatterView, TakesPositionsAndElementOffsets) {
  Ints data = numbered(9);
  const ct::tensor_span span{data.data(), ct::extents{3, 3}};
  const ct::gather_scatter_view rows{span, ct::shape<3, 2>{}, 0_ic};
  EXPECT_EQ(values(rows.load_masked(make<int, 3>({2, -1, 1}), 1)), (Ints{7, 8, 0, 0, 4, 5}));
  const ct::gather_scatter_view columns{span, ct::shape<2, 2>{}, 1_ic};
  columns.store_masked(counting<2, 2>() + 10, 1, make<int, 2>({3, 0}));
  EXPECT_EQ(data, (Ints{0, 1, 2, 11, 4, 5, 13, 7, 8}));
}

/// A program's own span: the diagonal of a 3 x 3 matrix.
struct Diagonal {
  using element_type = const int;
  using extents_type = ct::shape<3>;
  const int* data;
  const int* data_handle() const { return data; }
  Diagonal mapping() const { return *this; }
  extents_type extents() const { return {}; }
  unsigned stride(size_t /*axis*/) const { return 4; }
};

TEST(PartitionView, TakesTheProgramsOwnSpan) {
  const Ints data = numbered(9);
  EXPECT_EQ(values(ct::partition_view{Diagonal{data.data()}, ct::shape<4>{}}.load_masked(0)), (Ints{0, 4, 8, 0}));
}

}  // namespace
