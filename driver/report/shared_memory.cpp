// Where the buffers lie, which of them only change a tile's layout, and how their accesses meet the banks.
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <array>
#include <set>

#include "driver/report/data.h"
#include "transforms/analysis/views.h"

namespace tile2cu::report {
namespace {

/// As the kernel's shared struct has them: each area is a union, and each overlay a struct.
llvm::DenseMap<const Buffer*, int64_t> offsets_of(llvm::ArrayRef<Buffer*> members) {
  llvm::DenseMap<const Buffer*, int64_t> offsets;
  uint64_t end = 0;
  while (!members.empty()) {
    const auto area = members.take_while([&](const Buffer* buffer) { return buffer->area == members.front()->area; });
    members = members.drop_front(area.size());
    int64_t alignment = 1;
    for (const Buffer* buffer : area) alignment = std::max(alignment, buffer->alignment());
    const uint64_t start = llvm::alignTo(end, alignment);
    std::map<int, uint64_t> used;
    for (const Buffer* buffer : area) {
      const uint64_t offset = llvm::alignTo(used[buffer->overlay], buffer->alignment());
      offsets[buffer] = static_cast<int64_t>(start + offset);
      used[buffer->overlay] = offset + buffer->bytes();
      end = std::max(end, llvm::alignTo(start + used[buffer->overlay], alignment));
    }
  }
  return offsets;
}

bool is_exchange(const Kernel& kernel, const Buffer* buffer) {
  bool found = false;
  walk(kernel.body, [&](Op& op) {
    for (const Value* totals : shared_totals_of(op)) found |= &buffer_of(totals) == buffer;
  });
  return found;
}

const char* purpose_of(const Kernel& kernel, const Buffer& buffer) {
  if (buffer.is_array) return "shared array";
  if (buffer.queue && buffer.queue->is_channel) return "channel";
  if (buffer.is_resident) return "loaded once";
  if (buffer.is_operand) return "operand";
  if (buffer.is_per_warp) return "outgoing";
  return buffer.is_part || is_exchange(kernel, &buffer) ? "exchange" : "conversion";
}

/// The most different words that one bank has to give to lanes which could be served together.
int64_t conflict_ways(const Op& op) {
  constexpr int64_t kBanks = 32, kBankBytes = 4;
  const auto& transfer = op.as<SharedTransfer>();
  const Value *view = op.operand(0), *whole = slot_of(view)->result();
  const int64_t bytes = transfer.vector * view->element().bytes();
  const int64_t together = kWarpSize / std::max<int64_t>(bytes / kBankBytes, 1);
  int64_t ways = 1;
  for (int64_t reg = 0; reg < transfer.layout.registers(); reg += transfer.vector) {
    for (int64_t first = 0; first < kWarpSize; first += together) {
      std::array<std::set<int64_t>, kBanks> banks;
      for (int64_t lane = first; lane < first + together; ++lane) {
        // For stmatrix, each of 8 lanes gives the start of one row.
        const Shape at = transfer.layout.coordinates(transfer.matrices ? lane % 8 * 4 : lane, reg);
        if (!transfer.reads_padding && !llvm::equal(at, view->shape(), std::less())) continue;
        const int64_t offset = buffer_of(view).byte_offset(transforms::coordinates_in(whole, view, at));
        const int64_t word = offset / bytes * bytes / kBankBytes;
        banks.at(word % kBanks).insert(word);
        ways = std::max(ways, static_cast<int64_t>(banks.at(word % kBanks).size()));
      }
    }
  }
  return ways;
}

json::Array conversions_of(const Kernel& kernel) {
  json::Array conversions;
  const std::vector<Op*> writes = collect(kernel.body, OpKind::WriteShared);
  for (const Op* read : collect(kernel.body, OpKind::ReadShared)) {
    const Buffer& buffer = buffer_of(read->operand(0));
    for (const Op* write : writes) {
      if (&buffer_of(write->operand(0)) != &buffer) continue;
      add_once(conversions, json::Object{{"buffer", text_of(buffer.name)},
                                         {"location", place_of(read->location)},
                                         {"from", to_string(write->as<SharedTransfer>().layout)},
                                         {"to", to_string(read->as<SharedTransfer>().layout)}});
    }
  }
  return conversions;
}

json::Array shared_accesses_of(const Kernel& kernel) {
  json::Array accesses;
  walk(kernel.body, [&](Op& op) {
    if (!op.is(OpKind::ReadShared) && !op.is(OpKind::WriteShared)) return;
    const auto& transfer = op.as<SharedTransfer>();
    add_once(accesses, json::Object{{"buffer", text_of(buffer_of(op.operand(0)).name)},
                                    {"location", place_of(op.location)},
                                    {"kind", op.is(OpKind::ReadShared) ? "read" : "write"},
                                    {"bytes", transfer.vector * op.operand(0)->element().bytes()},
                                    {"conflict_ways", conflict_ways(op)}});
  });
  return accesses;
}

}  // namespace

void describe_shared_memory(const Kernel& kernel, json::Object& variant) {
  const auto offsets = offsets_of(kernel.schedule.members);
  json::Array buffers;
  for (const Buffer* buffer : kernel.schedule.members) {
    buffers.push_back(json::Object{{"name", text_of(buffer->name)},
                                   {"location", place_of(buffer->location)},
                                   {"type", to_string(buffer->type)},
                                   {"purpose", purpose_of(kernel, *buffer)},
                                   {"offset", offsets.at(buffer)},
                                   {"bytes", buffer->bytes()},
                                   {"stages", buffer->stages},
                                   {"swizzle_bytes", buffer->swizzle},
                                   {"padding", buffer->padding}});
  }
  variant["buffers"] = std::move(buffers);
  variant["conversions"] = conversions_of(kernel);
  variant["shared_accesses"] =
      kernel.schedule.space() == MemorySpace::Global ? json::Array() : shared_accesses_of(kernel);
}

}  // namespace tile2cu::report
