#include <algorithm>

#include "access.h"
#include "operands.h"
#include "sync.h"

namespace tile2cu::emulator {
namespace {

constexpr int kRows = 64;
constexpr int kMaxColumns = 256;
constexpr int kCoreRowBytes = 16;

// An operand in shared memory, as the hardware reads its descriptor.
class SharedOperand {
 public:
  SharedOperand(uint64_t descriptor, Operand type, Major major, int length)
      : start_(field(descriptor, 0)),
        leading_(field(descriptor, 16)),
        stride_(field(descriptor, 32)),
        width_(descriptor >> 62 == 0 ? 0 : 256 >> (descriptor >> 62)),
        type_(type),
        major_(major),
        length_(length) {}

  static bool has_only_known_fields(uint64_t descriptor) { return (descriptor & ~0xC000'3FFF'3FFF'3FFFU) == 0; }

  // Calls `function(shared address, mn, k)` for each 16 bytes, with the position of their first element.
  template <class Function>
  void for_each_chunk(Function function) const {
    if (major_ == Major::k) {
      for (int row = 0; row < length_; ++row) {
        for (int byte = 0; byte < kProductBytes; byte += kCoreRowBytes) {
          function(swizzled(start_ + k_major_offset(row, byte), width_), row, byte / bytes_of(type_));
        }
      }
    } else {
      for (int k = 0; k < kProductBytes / 2; ++k) {
        for (int mn = 0; mn < length_; mn += kCoreRowBytes / 2) {
          function(swizzled(start_ + mn_major_offset(k, 2 * mn), width_), mn, k);
        }
      }
    }
  }

  // Element (mn, k) goes to values[mn * mn_stride + k * k_stride].
  void read(const char* shared, float* values, int mn_stride, int k_stride) const {
    for_each_chunk([&](uintptr_t address, int mn, int k) {
      const int position = mn * mn_stride + k * k_stride;
      decode(type_, shared + address, kCoreRowBytes, values + position, major_ == Major::k ? k_stride : mn_stride);
    });
  }

 private:
  static uint32_t field(uint64_t descriptor, int bit) { return (descriptor >> bit & 0x3FFF) << 4; }

  uint32_t k_major_offset(uint32_t row, uint32_t byte) const {
    if (width_ == 0) return row % 8 * kCoreRowBytes + row / 8 * stride_ + byte / kCoreRowBytes * leading_;
    return row % 8 * width_ + row / 8 * stride_ + byte;
  }

  uint32_t mn_major_offset(uint32_t k, uint32_t byte) const {
    if (width_ == 0) return byte / kCoreRowBytes * stride_ + k % 8 * kCoreRowBytes + k / 8 * leading_;
    return byte % width_ + byte / width_ * leading_ + k % 8 * width_ + k / 8 * stride_;
  }

  uint32_t start_;
  uint32_t leading_;
  uint32_t stride_;
  uint32_t width_;
  Operand type_;
  Major major_;
  int length_;
};

SharedOperand a_of(const Product& product) { return {product.a, product.form.a, product.form.major_a, kRows}; }
SharedOperand b_of(const Product& product) {
  return {product.b, product.form.b, product.form.major_b, product.form.columns};
}

void compute(const Product& product, const char* shared) {
  // Static, to spare the fibers' stacks.
  static WarpRows a[kWarpgroupSize / kWarpSize];
  static float b[kProductBytes * kMaxColumns];
  const WgmmaForm& form = product.form;
  if (product.a_registers.empty()) {
    a_of(product).read(shared, reinterpret_cast<float*>(a), kProductBytes, 1);
  } else {
    for (int i = 0; i < kWarpgroupSize; ++i) {
      a[i / kWarpSize].set_fragment(form.a, i % kWarpSize, &product.a_registers[size_t{4} * i]);
    }
  }
  b_of(product).read(shared, b, 1, form.columns);
  for (size_t warp = 0; warp < std::size(a); ++warp) {
    multiply(form.a, a[warp], b, form.columns, product.accumulators + warp * kWarpSize, product.accumulate,
             is_fp8(form.a));
  }
}

void compute_through(Warpgroup& warpgroup, uint32_t group) {
  for (auto& products = warpgroup.products; !products.empty() && products.front().group <= group;
       products.pop_front()) {
    compute(products.front(), warpgroup.threads->block->shared.base());
  }
}

struct WgmmaOperands {
  const WgmmaForm& form;
  void* d;
  const uint32_t* a_registers;
  uint64_t a;
  uint64_t b;
  bool accumulate;
  uint32_t group;

  bool matches(const WgmmaOperands& other) const {
    return form == other.form && (a_registers == nullptr) == (other.a_registers == nullptr) && a == other.a &&
           b == other.b && accumulate == other.accumulate && group == other.group;
  }
};

void check_reads(Warpgroup& warpgroup, const Product& product) {
  Thread& first = warpgroup.threads[0];
  if (!SharedOperand::has_only_known_fields(product.a | product.b)) {
    fault(first, "a wgmma descriptor has a base offset or reserved bits set");
  }
  const uint32_t operation = first.grid->start_operation({first.cluster->number, warpgroup.actor, product.group});
  RaceCheck check(first, AccessKind::wgmma_read, operation, kWarpgroupSize / kWarpSize);
  const auto read = [&](uintptr_t address, int /*mn*/, int /*k*/) {
    check_range(check, first.block->shared.base() + address, kCoreRowBytes);
  };
  if (product.a_registers.empty()) a_of(product).for_each_chunk(read);
  b_of(product).for_each_chunk(read);
}

void start_product(Warpgroup& warpgroup) {
  const auto& first = operands_of<WgmmaOperands>(warpgroup.threads[0]);
  Product& product =
      warpgroup.products.emplace_back(Product{first.form, first.accumulate, first.group, {}, {}, first.a, first.b});
  for (int i = 0; i < kWarpgroupSize; ++i) {
    const auto& own = operands_of<WgmmaOperands>(warpgroup.threads[i]);
    if (!own.matches(first)) fault(warpgroup.threads[i], "the threads of a warpgroup give a wgmma different operands");
    product.accumulators[i] = own.d;
    if (own.a_registers != nullptr)
      product.a_registers.insert(product.a_registers.end(), own.a_registers, own.a_registers + 4);
  }
  check_reads(warpgroup, product);
  if (first.form.is_at_once || completes_early()) compute_through(warpgroup, product.group);
}

}  // namespace

void wgmma(const WgmmaForm& form, void* d, const uint32_t* a_registers, uint64_t a, uint64_t b, bool accumulate) {
  const Call call;
  Thread& thread = call.thread;
  warpgroup_of(thread);
  if (settings.arch != 900) fault(thread, "wgmma needs sm_90a");
  if (settings.checks() && !form.is_at_once) {
    thread.registers.lend(thread, d, form.columns / 2, Registers::Role::accumulator);
    if (a_registers != nullptr) thread.registers.lend(thread, a_registers, 4, Registers::Role::operand);
    if (!accumulate) thread.registers.start_sum(thread);
  }
  thread.last_product_group = thread.products_committed + 1;
  thread.last_product_site = thread.site;
  WgmmaOperands operands{form, d, a_registers, a, b, accumulate, thread.last_product_group};
  meet_warpgroup(thread, start_product, &operands, "its warpgroup at wgmma");
}

void wgmma_fence() {
  const Call call;
  warpgroup_of(call.thread);
  if (settings.checks()) call.thread.registers.fence();
}

void wgmma_commit() {
  const Call call;
  warpgroup_of(call.thread);
  ++call.thread.products_committed;
}

// A wait speaks for the reads of one warp. The others may lag behind.
void wgmma_wait(int pending) {
  const Call call;
  Thread& thread = call.thread;
  Warpgroup& warpgroup = warpgroup_of(thread);
  if (thread.products_committed <= thread.products_done + pending) return;
  const uint32_t group = thread.products_done = thread.products_committed - pending;
  compute_through(warpgroup, group);
  if (!settings.checks()) return;
  thread.registers.note_wait();
  Warp& warp = *thread.warp;
  if (std::exchange(warp.announced_group, group) != group) {
    const auto actor = static_cast<uint32_t>(warpgroup.actor + (&warp - warpgroup.threads->warp));
    warp.products_done.reset(Clock::of({{thread.cluster->number, actor, group}}));
  }
  warp.products_done.acquire(thread.clock);
}

}  // namespace tile2cu::emulator
