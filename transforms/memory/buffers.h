// Making shared buffers, and moving tiles between them and registers.
#pragma once

#include "ir/analysis/scalars.h"
#include "ir/builder.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {

/// The name of the nearest tile that `tile` is made from.
std::string buffer_name(const Value* tile);
/// Row-major but for `column_axis`, which goes last.
Buffer buffer_for(const Value& tile, int column_axis);
/// The widest swizzle whose slabs divide `columns`, or 0.
int widest_swizzle(int64_t columns, Element element);
/// The buffer from which views and gathers read a tile. Shifted windows need rows of whole vectors.
Buffer source_buffer(const Value& tile, bool has_shifted_windows);
/// For a load with a contiguous axis that runs ahead of the threads which need its tile.
Buffer buffer_ahead_of(const Op& load);
/// How threads move a whole buffer by ordinary instructions, and how they write it best.
SharedTransfer plain_transfer(const Buffer& buffer, const Layout& layout);
SharedTransfer write_transfer(const Kernel& kernel, const Buffer& buffer, const Layout& layout, int warps);
/// The order, swizzle and padding in which writing in one layout and reading in another takes the fewest cycles.
Buffer conflict_free_buffer(const Kernel& kernel, const Value& tile, const Layout& written, const Layout& read);

/// Adds `buffer` to the kernel and gives its tile.
Value* add_buffer(Kernel& kernel, Builder& builder, Buffer buffer, Value* stage = nullptr);
Value* slot(Builder& builder, Buffer& buffer, Value* stage);
Op* write_shared(const Kernel& kernel, Builder& builder, Value* shared, Value* tile);
Value* read_shared(Builder& builder, Value* shared, const Layout& layout);

/// Whether `shared` is a box in a buffer for windows, so that a read may run over its ends.
bool has_plain_rows(const Value* shared);
/// Makes room for the reads that cover their layout's padding.
void add_spare_rows(const Kernel& kernel);
/// The buffers that hold a tile.
std::vector<Buffer*> live_buffers(const Kernel& kernel);
/// The operations that read or write a shared tile or a view of it.
std::vector<Op*> users_through_views(const Value* shared);
/// The operation in the block of `first`, no earlier than that, after which a shared tile has been read.
Op* last_reader(const Value* shared, Op& first);
/// Whether the lanes of a warp read a queue's stages each on its own, and not only through the tensor cores.
bool is_read_by_threads(const Kernel& kernel, const Queue& queue);

/// The operation in the block of an asynchronous `copy`, or in that of a `branch` around it, before which it must be
/// complete.
Op* deadline_of(const Kernel& kernel, Op& copy, Op* branch = nullptr);

}  // namespace tile2cu::transforms
