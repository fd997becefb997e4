// tcgen05.mma, tcgen05.cp and tcgen05.commit.
#include "tensor_cores.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

#include "access.h"
#include "operands.h"

namespace tile2cu::emulator {
namespace {

constexpr int kRowChunkBytes = 16, kMostSumColumns = 256, kDeepestProduct = 2 * kProductBytes, kMostScales = 4;

TensorQueue& queue_of(Thread& thread) {
  if (!thread.tensor_queue)
    thread.tensor_queue = std::make_unique<TensorQueue>(Stamp{thread.cluster->number, thread.cluster->actors++, 1});
  return *thread.tensor_queue;
}

TensorUse use_by_queue(Thread& thread, TensorUse::Kind kind, uint64_t accumulator = 0) {
  return {queue_of(thread).group(), thread.site, static_cast<uint16_t>(thread.actor), kind, accumulator};
}

Block& block_of_pair(const Thread& thread, int index) { return *thread.cluster->blocks[thread.block->rank + index]; }

void require_issuer(const Thread& thread, int blocks) {
  require_tcgen05(thread, blocks);
  if (thread.block->rank % blocks != 0) fault(thread, "only the even block of a pair may use its tensor cores");
}

MatrixDescriptor checked_matrix(const Thread& thread, uint64_t descriptor, bool is_mn_major) {
  const MatrixDescriptor matrix = tensor_layouts.matrix(descriptor, is_mn_major);
  if (matrix.has_unknown_fields)
    fault(thread,
          "a tcgen05 descriptor lacks bit 46, or has a base offset, a mode or reserved bits that are not modelled");
  if (matrix.swizzle_bytes != 0 && (matrix.start % (8 * matrix.swizzle_bytes) >= matrix.swizzle_bytes ||
                                    matrix.stride_bytes % (8 * matrix.swizzle_bytes) != 0))
    fault(thread, "each group of a swizzled tcgen05 operand must start at a multiple of 8 rows");
  return matrix;
}

// One tcgen05.mma, with its descriptors read.
class TensorMma {
 public:
  TensorMma(const Thread& thread, const TensorProduct& product)
      : product_(product),
        form_(tensor_layouts.instruction(product.instruction, product.scales != 0)),
        bits_(element_bits(product.kind)),
        depth_(8 * kProductBytes / bits_),
        rows_(form_.rows / product.blocks),
        b_(checked_matrix(thread, product.b, form_.b.is_mn_major)) {
    if (!product.is_a_in_tensor_memory) a_ = checked_matrix(thread, product.a, form_.a.is_mn_major);
    if (const char* gap = what_is_not_modelled())
      fault(thread, format("tcgen05.mma with %s (its descriptor is 0x%08x)", gap, product.instruction));
    for (int i = 0; i < product.blocks; ++i) blocks_[i] = &block_of_pair(thread, i);
  }

  void check_accesses(Thread& thread) const {
    RaceCheck check(thread, AccessKind::tcgen05_read, thread.grid->start_operation(queue_of(thread).group()));
    for (int i = 0; i < product_.blocks; ++i) {
      const auto read = [&](uint32_t address, int /*mn*/, int /*k*/) {
        check_range(check, blocks_[i]->shared.base() + address, kRowChunkBytes);
      };
      if (!product_.is_a_in_tensor_memory) for_each_chunk(a_, rows_, read);
      for_each_chunk(b_, form_.columns / product_.blocks, read);
      check_tensor_memory(thread, blocks_[i]->tensor);
    }
  }

  void compute() const {
    // Static, to spare the fibers' stacks.
    static float a[kTensorLanes][kDeepestProduct], halves[2][kMostSumColumns][kDeepestProduct];
    static float b[kDeepestProduct][kMostSumColumns];
    for (int i = 0; i < product_.blocks; ++i)
      read_shared(*blocks_[i], b_, form_.b.format, form_.columns / product_.blocks, halves[i]);
    for (int column = 0; column < form_.columns; ++column) {
      const PairRow source = tensor_layouts.column_of_b(form_.columns, product_.blocks, column);
      for (int k = 0; k < depth_; ++k) b[k][column] = halves[source.block][source.row][k];
    }
    for (int i = 0; i < product_.blocks; ++i) {
      if (!product_.is_a_in_tensor_memory) read_shared(*blocks_[i], a_, form_.a.format, rows_, a);
      for (int row = 0; row < rows_; ++row) {
        if (product_.is_a_in_tensor_memory) read_row_of_a(blocks_[i]->tensor, row, a[row]);
        add_row(blocks_[i]->tensor, row, a[row], b);
      }
    }
  }

 private:
  const char* what_is_not_modelled() const {
    if (form_.has_unknown_fields) return "sparsity, negation, integer sums or reserved bits";
    const bool is_full = rows_ == kTensorLanes;
    if (!is_full && rows_ != kTensorLanes / 2) return "neither 64 nor 128 rows for each block";
    if (form_.columns == 0 || form_.columns > kMostSumColumns || form_.columns % (16 * product_.blocks) != 0)
      return "an N that is no multiple of 16 for each block, up to 256";
    if (!is_full && (product_.scales != 0 || (product_.is_a_in_tensor_memory && product_.blocks == 2)))
      return "64 rows, and scales or a pair's A in tensor memory";
    if (!type_of(form_.a.format) || !type_of(form_.b.format) ||
        (product_.kind == ProductKind::f16 && form_.a.format != form_.b.format))
      return "these types of operands";
    if (form_.has_half_sums && type_of(form_.a.format) != Operand::f16) return "f16 sums of other operands than f16";
    if ((form_.a.is_mn_major || form_.b.is_mn_major) && bits_ != 8 && bits_ != 16)
      return "an MN-major tf32 or fp4 operand";
    if (form_.a.is_mn_major && product_.is_a_in_tensor_memory) return "an MN-major A in tensor memory";
    if (product_.scales != 0 &&
        (form_.a.first_scale_byte % product_.scales != 0 || form_.b.first_scale_byte % product_.scales != 0))
      return "scales that do not start at a multiple of their number";
    const int lane = cell_at(product_.sums).lane;
    if (lane != 0 && (is_full || product_.blocks == 2 || lane != TensorMemory::kGroupLanes)) return "sums at that lane";
    return product_.is_a_in_tensor_memory && cell_at(product_.a).lane != lane ? "A and its sums in different lanes"
                                                                              : nullptr;
  }

  // fp4 has no entry of its own.
  std::optional<Operand> type_of(int format) const {
    using enum ProductKind;
    if (product_.kind == tf32) return format == 2 ? std::optional(Operand::tf32) : std::nullopt;
    if (product_.kind == f4) return format == 1 ? std::optional(Operand::u8) : std::nullopt;
    if (format > 1) return std::nullopt;
    if (product_.kind == f16) return format == 0 ? Operand::f16 : Operand::bf16;
    return format == 0 ? Operand::e4m3 : Operand::e5m2;
  }

  // Calls `function(shared address, mn, k)` for each 16 bytes, with the position of their first element.
  template <class Function>
  void for_each_chunk(const MatrixDescriptor& matrix, int length, Function function) const {
    const int rows = matrix.is_mn_major ? depth_ : length, row_length = matrix.is_mn_major ? length : depth_;
    for (int row = 0; row < rows; ++row) {
      for (int place = 0; place < row_length; place += 8 * kRowChunkBytes / bits_) {
        function(matrix.address(row, place * bits_ / 8), matrix.is_mn_major ? place : row,
                 matrix.is_mn_major ? row : place);
      }
    }
  }

  void read_shared(const Block& block, const MatrixDescriptor& matrix, int format, int length,
                   float (*values)[kDeepestProduct]) const {
    for_each_chunk(matrix, length, [&](uint32_t address, int mn, int k) {
      decode(product_.kind, type_of(format).value_or(Operand::u8), block.shared.base() + address, kRowChunkBytes,
             &values[mn][k], matrix.is_mn_major ? kDeepestProduct : 1);
    });
  }

  TensorCell sum_at(int row, int column) const {
    const TensorCell start = cell_at(product_.sums), cell = tensor_layouts.sum(form_, product_.blocks, row, column);
    return {start.lane + cell.lane, start.column + cell.column};
  }

  void read_row_of_a(TensorMemory& memory, int row, float* values) const {
    float in_order[kDeepestProduct];
    decode(product_.kind, type_of(form_.a.format).value_or(Operand::u8),
           &memory.at(sum_at(row, 0).lane, cell_at(product_.a).column), kProductBytes, in_order, 1);
    for (int k = 0; k < depth_; ++k) values[k] = in_order[tensor_layouts.bit_of_a(k, bits_) / bits_];
  }

  // Each quarter of the lanes reads its own copy of the scales.
  double scale(TensorMemory& memory, uint32_t address, int lane, int row, int byte) const {
    const TensorCell cell = tensor_layouts.scales(row);
    const uint32_t word = memory.at(lane / kWarpSize * kWarpSize + cell.lane, cell_at(address).column + cell.column);
    return decode_scale(static_cast<uint8_t>(word >> 8 * byte), form_.are_scales_powers);
  }

  void add_row(TensorMemory& memory, int row, const float* a, const float (*b)[kMostSumColumns]) const {
    const int parts = std::max(product_.scales, 1), terms = depth_ / parts;
    for (int column = 0; column < form_.columns; column += kSumsAtOnce) {
      Sums sums[kMostScales] = {};
      for (int part = 0; part < parts; ++part) {
        for (int k = part * terms; k < (part + 1) * terms; ++k)
          sums[part] += a[k] * *reinterpret_cast<const Sums*>(&b[k][column]);
      }
      const TensorCell first = sum_at(row, column);
      for (int i = 0; i < kSumsAtOnce; ++i) {
        uint32_t& cell = memory.at(first.lane, first.column + i);
        double total = 0;
        if (product_.accumulates) total = form_.has_half_sums ? from_half(cell & 0xFFFF) : std::bit_cast<float>(cell);
        if (product_.scales == 0) total += sums[0][i];
        for (int part = 0; part < product_.scales; ++part) {
          total += sums[part][i] * scale(memory, product_.a_scales, first.lane, row, form_.a.first_scale_byte + part) *
                   scale(memory, product_.b_scales, first.lane, column + i, form_.b.first_scale_byte + part);
        }
        cell = form_.has_half_sums ? half_bits(total) : std::bit_cast<uint32_t>(toward_zero(total));
      }
    }
  }

  void check_tensor_memory(Thread& thread, TensorMemory& memory) const {
    const TensorUse read = use_by_queue(thread, TensorUse::Kind::operand);
    const TensorUse sum =
        use_by_queue(thread, TensorUse::Kind::sum, uint64_t{product_.sums} << 32 | form_.rows << 16 | form_.columns);
    const int half = form_.columns / 2;
    for (int row = 0; row < rows_; row += TensorMemory::kGroupLanes) {
      const int lane = sum_at(row, 0).lane;
      if (product_.is_a_in_tensor_memory) memory.use(thread, read, lane, cell_at(product_.a).column, kProductBytes / 4);
      if (product_.scales != 0) {
        memory.use(thread, read, lane, cell_at(product_.a_scales).column, rows_ / kWarpSize);
        memory.use(thread, read, lane, cell_at(product_.b_scales).column, (form_.columns + kWarpSize - 1) / kWarpSize);
      }
      for (const int column : {0, half})
        memory.use(thread, sum, sum_at(row, column).lane, sum_at(row, column).column, half);
    }
  }

  TensorProduct product_;
  InstructionDescriptor form_;
  int bits_, depth_;
  int rows_;  // of each block
  MatrixDescriptor a_{}, b_;
  Block* blocks_[2] = {};
};

}  // namespace

void TensorQueue::add(std::function<void()> work) {
  work_.push_back(std::move(work));
  if (!completes_early()) return;
  while (!work_.empty()) advance();
}

void TensorQueue::advance() {
  const std::function<void()> oldest = std::move(work_.front());
  work_.pop_front();
  oldest();
}

void tensor_mma(const TensorProduct& product) {
  const Call call;
  require_issuer(call.thread, product.blocks);
  const TensorMma mma(call.thread, product);
  mma.check_accesses(call.thread);
  queue_of(call.thread).add([mma] { mma.compute(); });
}

void tensor_copy_scales(uint32_t address, uint64_t descriptor, int blocks) {
  constexpr int kColumns = kRowChunkBytes / 4;
  const Call call;
  Thread& thread = call.thread;
  require_issuer(thread, blocks);
  const MatrixDescriptor rows = checked_matrix(thread, descriptor, false);
  const TensorCell start = cell_at(address);
  RaceCheck check(thread, AccessKind::tcgen05_read, thread.grid->start_operation(queue_of(thread).group()));
  for (int i = 0; i < blocks; ++i) {
    Block* block = &block_of_pair(thread, i);
    for (int row = 0; row < kWarpSize; ++row)
      check_range(check, block->shared.base() + rows.address(row, 0), kRowChunkBytes);
    for (int lane = 0; lane < kTensorLanes; lane += TensorMemory::kGroupLanes)
      block->tensor.use(thread, use_by_queue(thread, TensorUse::Kind::copy), start.lane + lane, start.column, kColumns);
    queue_of(thread).add([block, rows, start] {
      for (int lane = 0; lane < kTensorLanes; ++lane)
        std::memcpy(&block->tensor.at(lane, start.column), block->shared.base() + rows.address(lane % kWarpSize, 0),
                    kRowChunkBytes);
    });
  }
}

void tensor_commit(void* barrier, int blocks, uint16_t targets) {
  const Call call;
  Thread& thread = call.thread;
  require_issuer(thread, blocks);
  require_own_shared(thread, barrier, sizeof(uint64_t), "mbarrier");
  TensorQueue& queue = queue_of(thread);
  std::vector<MbarrierState*> states;
  for (Block* block : blocks_in(thread, targets == 0 ? 1U << thread.block->rank : targets)) {
    MbarrierState& state = use_mbarrier(thread, block->shared.base() + SharedWindow::offset_of(barrier));
    if (block != thread.block) require_init_fence(thread, state, "another block");
    state.late.push_back({&queue, thread.site});
    states.push_back(&state);
  }
  Arrivals known;
  thread.release(known);
  if (settings.checks()) known.add(queue.group());
  queue.close_group();
  queue.add([&queue, states, clock = known.take()] {
    for (MbarrierState* state : states) state->arrive_late(queue, clock);
  });
}

}  // namespace tile2cu::emulator
