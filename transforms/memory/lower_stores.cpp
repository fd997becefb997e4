// Splits each TMA store into its steps, which `barriers` then orders like any others. A warp's share of the tile leaves
// in pieces, through the stages of the buffer in turn. Shared memory outlives the stores that read it.
//
//   tma_store base=%c data=%sum shared=%rows    ->    for 0, 4, 1 (%piece) {
//                                                       %rows = slot buffer=c_bands, %piece % 2
//                                                       store_wait groups=1
//                                                       write_piece %rows, %sum, %piece
//                                                       tma_store base=%c shared=%rows piece=%piece
//                                                     }
//                                                     store_wait
#include <llvm/ADT/SetVector.h>

#include "ir/roles.h"
#include "transforms/memory/buffers.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {
namespace {

bool runs_again(const Op& op) { return op.parent() && (is_loop(*op.parent()) || runs_again(*op.parent())); }

void split_store(Op& store) {
  Access access = access_of(store);
  const auto& attributes = store.as<AccessAttributes>();
  const Layout& layout = attributes.transfer.layout;
  Value* tile = std::exchange(access.data, nullptr);
  Op* whole = slot_of(access.shared);
  Buffer& buffer = buffer_of(access.shared);
  const int64_t pieces = layout.registers() / piece_registers(buffer);

  Builder builder(&store);
  const auto number = [&](int64_t value) { return builder.integer(Scalar::I32, value); };
  access.piece = number(0);
  if (pieces > 1) {
    Op* loop = builder.counted_loop(access.piece, number(pieces), number(1));
    loop->as<LoopHints>() = {.unroll = 0, .walks_parts = true};
    access.piece = loop->region().argument(0);
    access.piece->name = "piece";
    builder = Builder(Builder(loop->region(), store.location).yield());
  }
  Value* stage = buffer.stages == 1        ? nullptr
                 : buffer.stages == pieces ? access.piece
                                           : builder.math(Math::Remainder, access.piece, buffer.stages);
  access.shared = slot(builder, buffer, stage);
  if (attributes.transfer.map && (pieces > buffer.stages || runs_again(store)))
    builder.create(OpKind::StoreWait, {}, {}, Pending{buffer.stages - 1, &buffer});
  builder.create(OpKind::WritePiece, {access.shared, tile, access.piece}, {}, SharedTransfer{.layout = layout});
  builder.access(OpKind::TmaStore, access, attributes);
  store.erase();
  if (whole->result()->uses().empty()) whole->erase();
}

}  // namespace

void lower_stores(Kernel& kernel, const Plan& /*plan*/) {
  llvm::SetVector<Block*> teams;
  for (Op* store : collect(kernel.body, OpKind::TmaStore)) {
    const Op* role = role_of(*store);
    if (store->as<AccessAttributes>().transfer.map) teams.insert(role ? &role->region() : &kernel.body);
    split_store(*store);
  }
  for (const Block* team : teams) {
    Builder builder(team->yield());
    builder.location = nullptr;
    builder.create(OpKind::StoreWait, {}, {}, Pending{});
  }
}

}  // namespace tile2cu::transforms
