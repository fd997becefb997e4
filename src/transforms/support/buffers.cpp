#include "transforms/support/buffers.h"

#include <llvm/ADT/STLExtras.h>

#include <array>
#include <numeric>
#include <set>

#include "ir/effects.h"
#include "transforms/support/vectors.h"

namespace tile2cu::transforms {
namespace {

/// `axis` is the one that runs along the columns of `buffer`.
SharedTransfer transfer_for(const Buffer& buffer, const Layout& layout, int axis, int64_t length) {
  if (axis < 0) return {-1, 1, false, layout};
  const int64_t most = kVectorBytes / buffer.type.element.bytes();
  return {axis, std::gcd(std::gcd(layout.run_length(axis), most), std::gcd(buffer.columns(), length)), false, layout};
}

SharedTransfer transfer_for(Value* shared, const Layout& layout) {
  const Buffer& buffer = buffer_of(shared);
  AxisSource source = trace_axes(shared);
  int64_t alignment = kVectorBytes;
  if (const Op* window = defined_by(source.tile, OpKind::Window);
      window && window->operand(0)->op()->is(OpKind::Slot)) {
    const int axis = buffer.column_axis();
    alignment = window->as<Steps>().steps[axis] == 1 ? Facts().divisor(window->operand(1 + axis)) : 1;
  } else if (!source.tile->op()->is(OpKind::Slot)) {
    return transfer_for(buffer, layout, -1, 1);
  }
  const auto* along = llvm::find(source.axes, buffer.column_axis());
  const int axis = along == source.axes.end() ? -1 : static_cast<int>(along - source.axes.begin());
  return transfer_for(buffer, layout, axis, axis < 0 ? 1 : std::gcd(alignment, shared->shape()[axis]));
}

bool can_store_matrices(const Kernel& kernel, const Buffer& buffer, const Layout& layout) {
  const int row_axis = matrix_row_axis(layout, buffer.column_axis());
  return kernel.target().arch >= 900 && !kernel.schedule.uses_workspace && buffer.type.element.bytes() == 2 &&
         buffer.columns() % 8 == 0 && layout.extent(buffer.column_axis()) == buffer.type.shape[buffer.column_axis()] &&
         row_axis >= 0 && layout.extent(row_axis) == buffer.rows() && buffer.type.shape[row_axis] == buffer.rows() &&
         layout.unused_digits(kernel.schedule.warps).empty();
}

/// The cycles in which shared memory serves one warp's part of a tile, judged by its first instruction.
int64_t cycles(const Buffer& buffer, const Layout& layout, bool by_matrices) {
  constexpr int kBanks = 32, kBankBytes = 4;
  const int axis = buffer.column_axis();
  const int64_t vector = by_matrices ? 8 : transfer_for(buffer, layout, axis, buffer.type.shape[axis]).vector;
  const int64_t words = std::max<int64_t>(vector * buffer.type.element.bytes() / kBankBytes, 1);
  int64_t total = 0;
  for (int64_t first = 0; first < kWarpSize; first += kWarpSize / words) {
    std::array<std::set<int64_t>, kBanks> banks;
    for (int64_t lane = first; lane < first + kWarpSize / words; ++lane) {
      // For stmatrix, each of 8 lanes gives the start of one row.
      const int64_t word = buffer.byte_offset(layout.coordinates(by_matrices ? lane % 8 * 4 : lane, 0)) / kBankBytes;
      banks.at(word % kBanks).insert(word);
    }
    total += static_cast<int64_t>(
        llvm::max_element(banks, [](const auto& a, const auto& b) { return a.size() < b.size(); })->size());
  }
  // An instruction costs about as much to issue as a cycle of the memory does.
  return (total + 1) * layout.registers() / vector;
}

}  // namespace

Buffer buffer_for(const Value& tile, int column_axis) {
  Buffer buffer{tile.name, tile.type};
  for (int axis = 0; axis < tile.type.rank(); ++axis) {
    if (axis != column_axis) buffer.order.push_back(axis);
  }
  buffer.order.push_back(column_axis);
  return buffer;
}

int widest_swizzle(int64_t columns, Element element) {
  const int64_t bytes = std::gcd<int64_t>(columns * element.bytes(), 128);
  return bytes >= 32 ? static_cast<int>(bytes) : 0;
}

Buffer conflict_free_buffer(const Kernel& kernel, const Value& tile, const Layout& written, const Layout& read) {
  Buffer best;
  int64_t fewest = INT64_MAX;
  for (int axis = tile.type.rank() - 1; axis >= 0; --axis) {
    const int bytes = tile.element().bytes();
    const int swizzle = widest_swizzle(tile.shape()[axis], tile.element());
    for (const auto& [width, padding] :
         {std::pair{0, 0}, {swizzle, 0}, {0, 16 / bytes}, {0, 8 / bytes}, {0, 4 / bytes}}) {
      Buffer buffer = buffer_for(tile, axis);
      buffer.swizzle = width;
      buffer.padding = padding;
      if (buffer.bytes() > 5 * buffer_for(tile, axis).bytes() / 4) continue;
      const int64_t cost =
          cycles(buffer, written, can_store_matrices(kernel, buffer, written)) + cycles(buffer, read, false);
      if (cost >= fewest) continue;
      fewest = cost;
      best = buffer;
    }
  }
  return best;
}

Value* add_buffer(Kernel& kernel, Builder& builder, Buffer buffer, Value* stage) {
  buffer.location = builder.location;
  return slot(builder, kernel.schedule.buffers.emplace_back(std::move(buffer)), stage);
}

Value* slot(Builder& builder, Buffer& buffer, Value* stage) {
  Value* tile =
      builder.create(OpKind::Slot, stage ? Values{stage} : Values{}, {buffer.type}, BufferRef{&buffer})->result();
  tile->storage = Storage::Shared;
  return tile;
}

void write_shared(const Kernel& kernel, Builder& builder, Value* shared, Value* tile) {
  const Buffer& buffer = buffer_of(shared);
  const Layout layout =
      tile->storage == Storage::Registers ? tile->layout : default_layout(tile->type, kernel.schedule.warps);
  SharedTransfer transfer = transfer_for(shared, layout);
  if (shared->op()->is(OpKind::Slot) && can_store_matrices(kernel, buffer, layout))
    transfer = {buffer.column_axis(), 8, true, layout};
  builder.create(OpKind::WriteShared, {shared, tile}, {}, transfer);
}

Value* read_shared(Builder& builder, Value* shared, const Layout& layout) {
  Value* tile = builder.create(OpKind::ReadShared, {shared}, {shared->type}, transfer_for(shared, layout))->result();
  tile->storage = Storage::Registers;
  tile->layout = layout;
  return tile;
}

std::vector<Op*> users_through_views(const Value* shared) {
  std::vector<Op*> users;
  for (const Use& use : shared->uses()) {
    if (is_view(*use.user)) {
      llvm::append_range(users, users_through_views(use.user->result()));
    } else {
      users.push_back(use.user);
    }
  }
  return users;
}

Op* deadline_of(const Kernel& kernel, Op& copy) {
  Op* deadline = copy.block()->yield();
  const auto consider = [&](llvm::ArrayRef<Op*> ops) {
    for (Op* op : ops) {
      Op* here = op->ancestor_in(copy.block());
      if (copy.is_before(*here) && here->is_before(*deadline)) deadline = here;
    }
  };
  consider(users_through_views(access_of(copy).shared));
  consider(conflicts_in(kernel, *copy.block(), copy));
  return deadline;
}

}  // namespace tile2cu::transforms
