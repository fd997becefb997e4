#include "transforms/memory/buffers.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Support/MathExtras.h>

#include <cmath>
#include <numeric>

#include "ir/analysis/effects.h"
#include "ir/analysis/slices.h"
#include "ir/mma_groups.h"
#include "ir/roles.h"
#include "transforms/analysis/views.h"
#include "transforms/cost/bank_conflicts.h"
#include "transforms/cost/parameters.h"
#include "transforms/layout/cells.h"
#include "transforms/layout/vectors.h"
#include "transforms/layout/windows.h"

namespace tile2cu::transforms {
namespace {

/// `axis` is the one that runs along the columns of `buffer`.
SharedTransfer transfer_for(const Buffer& buffer, const Layout& layout, int axis, int64_t length) {
  if (axis < 0) return {-1, 1, false, layout};
  const int64_t most = kVectorBytes / buffer.type.element.bytes();
  return {axis, std::gcd(std::gcd(layout.run_length(axis), most), std::gcd(buffer.columns(), length)), false, layout};
}

/// What lets whole vectors be read where the layout is padded: the elements by which they run over the view's last one.
int64_t overrun(const Value* shared, const Layout& layout) {
  Shape last, padded;
  if (const Op* patches = defined_by(shared, OpKind::Patches)) {
    const auto& [counts, steps] = patches->as<PatchGrid>();
    for (size_t axis = 0; axis < counts.size(); ++axis) {
      const auto offset = static_cast<int64_t>(ScalarAnalysis().range(patches->operand(1 + axis)).high);
      padded.push_back(offset + (counts[axis] - 1) * steps[axis] + shared->shape()[1 + axis] - 1);
    }
    shared = patches->operand(0);
  } else {
    for (int axis = 0; axis < layout.rank(); ++axis) padded.push_back(layout.extent(axis) - 1);
  }
  for (const int64_t length : shared->shape()) last.push_back(length - 1);
  const auto offset = [&](const Shape& at) {
    return buffer_of(shared).byte_offset(coordinates_in(slot_of(shared)->result(), shared, at));
  };
  return (offset(padded) - offset(last)) / shared->element().bytes();
}

bool is_in_window(const Value* shared) {
  return !defined_by(shared, OpKind::Slot) && (reads_halo(*shared->op()) || is_in_window(shared->op()->operand(0)));
}

SharedTransfer transfer_for(Value* shared, const Layout& layout, bool reads) {
  const Buffer& buffer = buffer_of(shared);
  const Columns columns = columns_of(shared);
  const bool is_halo = has_plain_rows(shared);
  // A last vector that is only partly the tile's may cover the buffer's padding.
  const bool may_overrun = (reads && is_halo) || shared->op()->is(OpKind::Slot);
  const int64_t length = columns.axis < 0 || may_overrun ? 0 : shared->shape()[columns.axis];
  SharedTransfer transfer = transfer_for(buffer, layout, columns.axis, std::gcd(columns.piece, length));

  const Values offsets = offsets_along(slot_of(shared)->result(), buffer.column_axis(), shared);
  int64_t aligned = transfer.vector;
  for (const Value* offset : offsets) aligned = std::min(aligned, ScalarAnalysis().divisor(offset));
  // Fewer than four elements are cheaper to read one by one than to shift at run time.
  const bool may_shift =
      reads && is_halo && columns.step <= kLongestStep && (is_constant_once_unrolled(offsets) || transfer.vector >= 4);
  if (columns.step > 1) aligned = 1;
  // The bytes of all windows are taken apart alike, so that nvcc does it once.
  const bool has_bytes = shared->element().bytes() == 1 && transfer.vector >= 4 && is_in_window(shared);
  transfer.shifted_step = may_shift && (aligned < transfer.vector || has_bytes) ? columns.step : 0;
  if (!transfer.shifted_step) transfer.vector = aligned;
  transfer.reads_padding =
      reads && is_halo &&
      (shared->op()->is(OpKind::Patches) || overrun(shared, layout) > 0 || is_displaced(shared, transfer));
  return transfer;
}

bool can_store_matrices(const Kernel& kernel, const Buffer& buffer, const Layout& layout, int warps) {
  for (const auto [axis, length] : llvm::enumerate(buffer.type.shape)) {
    if (layout.extent(static_cast<int>(axis)) != length) return false;
  }
  const CopyAtom* atom = kernel.target().copy_atom(MemorySpace::Registers, buffer.space);
  if (!atom || buffer.type.element.bits() != atom->element_bits || buffer.columns() % 8 != 0) return false;
  // One instruction stores two fragments.
  return row_axis_of(layout, atom->fragment, buffer.column_axis()) >= 0 &&
         layout.digits(buffer.column_axis())[2].extent % 2 == 0 && layout.unused_digits(warps).empty();
}

/// Planes that have become a row's channels lie in registers far apart, but can still be written as vectors. So can
/// bytes that were read the other way round.
Layout with_cells_in_order(const Layout& layout, int axis, Element element) {
  const Layout ordered = with_longest_run(layout, axis, element);
  const bool has_vectors = axis >= 0 && layout.run_length(axis) % 2 == 0;
  if (axis < 0 || has_vectors) return layout;
  const int64_t run = ordered.run_length(axis);
  return !llvm::isPowerOf2_64(run) || (element.bytes() == 1 && run == kVectorBytes) ? ordered : layout;
}

}  // namespace

std::string buffer_name(const Value* tile) {
  for (const Op* op = tile->op(); tile->name.empty() && op; op = tile->op()) {
    if (const auto uses = tile->uses(); uses.size() == 1 && is_view(*uses[0].user) &&
                                        !uses[0].user->is(OpKind::Window) && !uses[0].user->result()->name.empty())
      return uses[0].user->result()->name;
    if (is_access(*op)) return array_name(*op) + "_tile";
    if (op->is(OpKind::Sort) || op->is(OpKind::Merge)) return tile->index() == 0 ? "sorted" : "positions";
    if (op->is(OpKind::Pop)) return op->operand(0)->name + "_item";
    const auto* source = llvm::find_if(op->operands(), [](const Value* value) { return !value->type.is_scalar(); });
    if (source == op->operands().end()) break;
    tile = *source;
  }
  return tile->name.empty() ? "tile" : tile->name;
}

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

Buffer buffer_ahead_of(const Op& load) {
  Buffer buffer = buffer_for(*load.result(), contiguous_axis(load));
  buffer.is_operand = true;
  // A swizzle rounds the rows up to 8.
  if (buffer.rows() >= 8 || buffer.bytes() < kSmallestPrefetch)
    buffer.swizzle = widest_swizzle(buffer.columns(), buffer.type.element);
  return buffer;
}

Buffer source_buffer(const Value& tile, bool has_shifted_windows) {
  Buffer buffer = buffer_for(tile, halo_axis(&tile));
  buffer.is_operand = true;
  const int64_t vector = kVectorBytes / tile.element().bytes(), columns = buffer.columns();
  if (has_shifted_windows && columns > vector / 2) buffer.padding = (vector - columns % vector) % vector;
  return buffer;
}

SharedTransfer plain_transfer(const Buffer& buffer, const Layout& layout) {
  return transfer_for(buffer, layout, buffer.column_axis(), buffer.columns());
}

SharedTransfer write_transfer(const Kernel& kernel, const Buffer& buffer, const Layout& layout, int warps) {
  if (can_store_matrices(kernel, buffer, layout, warps)) return {buffer.column_axis(), 8, true, layout};
  return plain_transfer(buffer, with_cells_in_order(layout, buffer.column_axis(), buffer.type.element));
}

Buffer conflict_free_buffer(const Kernel& kernel, const Value& tile, const Layout& written, const Layout& read) {
  Buffer best;
  double fewest = INFINITY;
  for (int axis = tile.type.rank() - 1; axis >= 0; --axis) {
    const int bytes = tile.element().bytes();
    const int swizzle = widest_swizzle(tile.shape()[axis], tile.element());
    const int to_vectors = static_cast<int>(llvm::mod(-tile.shape()[axis], 16 / bytes));
    for (const auto& [width, padding] : {std::pair{0, 0},
                                         {swizzle, 0},
                                         {0, 16 / bytes},
                                         {0, 8 / bytes},
                                         {0, 4 / bytes},
                                         {0, to_vectors},
                                         {0, to_vectors + 16 / bytes}}) {
      Buffer buffer = buffer_for(tile, axis);
      buffer.swizzle = width;
      buffer.padding = padding;
      if (buffer.bytes() > 5 * buffer_for(tile, axis).bytes() / 4) continue;
      const Work work = shared_work(buffer, write_transfer(kernel, buffer, written, warps_in(kernel, *tile.block()))) +
                        shared_work(buffer, plain_transfer(buffer, read));
      const double cost = work.instructions + work.shared_cycles;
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

Op* write_shared(const Kernel& kernel, Builder& builder, Value* shared, Value* tile) {
  const Buffer& buffer = buffer_of(shared);
  const int warps = warps_in(kernel, builder.block());
  const Layout layout = tile->storage == Storage::Registers ? tile->layout : default_layout(tile->type, warps);
  SharedTransfer transfer =
      transfer_for(shared, with_cells_in_order(layout, columns_of(shared).axis, tile->element()), false);
  if (shared->op()->is(OpKind::Slot) && can_store_matrices(kernel, buffer, layout, warps))
    transfer = {buffer.column_axis(), 8, true, layout};
  return builder.create(OpKind::WriteShared, {shared, tile}, {}, transfer);
}

Value* read_shared(Builder& builder, Value* shared, const Layout& layout) {
  Value* tile =
      builder.create(OpKind::ReadShared, {shared}, {shared->type}, transfer_for(shared, layout, true))->result();
  tile->storage = Storage::Registers;
  tile->layout = layout;
  return tile;
}

bool has_plain_rows(const Value* shared) {
  return buffer_of(shared).is_operand && !buffer_of(shared).swizzle && columns_of(shared).is_box;
}

void add_spare_rows(const Kernel& kernel) {
  for (const Op* read : collect(kernel.body, OpKind::ReadShared)) {
    if (!read->as<SharedTransfer>().reads_padding) continue;
    Buffer& buffer = buffer_of(read->operand(0));
    // A displaced read takes the vector after each that it would take anyway.
    const auto& transfer = read->as<SharedTransfer>();
    const int64_t beyond = overrun(read->operand(0), read->result()->layout) +
                           (is_displaced(read->operand(0), transfer) ? 2 * transfer.vector : 0);
    buffer.spare_rows = std::max(buffer.spare_rows, llvm::divideCeilSigned(beyond, buffer.columns()));
  }
}

std::vector<Buffer*> live_buffers(const Kernel& kernel) {
  llvm::SetVector<Buffer*, std::vector<Buffer*>> buffers;
  for (const Op* tile : collect(kernel.body, OpKind::Slot)) buffers.insert(tile->as<BufferRef>().buffer);
  for (const Op* array : collect(kernel.body, OpKind::SharedArray)) buffers.insert(array->as<ArrayAttributes>().buffer);
  return buffers.takeVector();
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

Op* last_reader(const Value* shared, Op& first) {
  Op* last = &first;
  for (Op* user : users_through_views(shared)) {
    // A wgmma reads until its wait, which is its only use but not always next to it.
    Op* done = (is_asynchronous_mma(*user) ? user->result()->uses().front().user : mma_group_of(*user).back())
                   ->ancestor_in(first.block());
    if (last->is_before(*done)) last = done;
  }
  return last;
}

bool is_read_by_threads(const Kernel& kernel, const Queue& queue) {
  const auto reads_by_threads = [&](const Op* user) {
    if (is_access(*user) || user->is(OpKind::WriteShared)) return false;
    const auto is_own = [&](const Value* scales) { return buffer_of(scales).queue == &queue; };
    return !reads_descriptors(*user) || (is_scaled(*user) && llvm::any_of(user->operands().slice(3, 2), is_own)) ||
           (!user->as<MmaAttributes>().forms[0].group_rows && buffer_of(user->operand(0)).queue == &queue);
  };
  bool is_read = false;
  walk(kernel.body, [&](Op& op) {
    if (op.is(OpKind::Slot) && op.as<BufferRef>().buffer->queue == &queue)
      is_read |= llvm::any_of(users_through_views(op.result()), reads_by_threads);
    // Only the tensor cores keep a warp's lanes together by themselves.
    if (op.is(OpKind::QueueWait) && op.result_count() && op.as<QueueRef>().queue == &queue)
      is_read |= llvm::none_of(op.result()->uses(), [](const Use& use) { return use.user->is(OpKind::Slot); });
  });
  return is_read;
}

Op* deadline_of(const Kernel& kernel, Op& copy, Op* branch) {
  const Op& start = branch ? *branch : copy;
  Op* deadline = start.block()->yield();
  const auto consider = [&](llvm::ArrayRef<Op*> ops) {
    for (Op* op : ops) {
      Op* here = mma_group_of(*op).front()->ancestor_in(start.block());
      if (here && start.is_before(*here) && here->is_before(*deadline)) deadline = here;
    }
  };
  consider(users_through_views(access_of(copy).shared));
  consider(conflicts_in(kernel, *start.block(), copy));
  return deadline;
}

}  // namespace tile2cu::transforms
