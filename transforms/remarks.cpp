#include "transforms/remarks.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/access.h"
#include "ir/analysis/effects.h"
#include "ir/roles.h"

namespace tile2cu::transforms {
namespace {

const char* part_name(const Access& access, const Value* value) {
  for (const Dimension& dimension : access.dimensions) {
    if (value == dimension.stride) return "the stride";
    if (value == dimension.origin) return "the tile's position";
    if (value == dimension.end || value == dimension.first) return "the bound";
  }
  return "the offset";
}

/// Whether it only stands in for a plain access to the same array, as at an image's border or in the last tile.
bool is_fallback(const Kernel& kernel, const Op& op) {
  const auto is_plain = [](const Op& access) { return !access_of(access).offsets && !access_of(access).has_border(); };
  const Op* branch = op.parent();
  if (!is_access(op) || !branch || !branch->is(OpKind::If) || op.block() != &branch->region(1) || is_plain(op))
    return false;
  // A pipeline may have taken the plain one out of the branch.
  bool has_plain_twin = false;
  walk(kernel.body, [&](const Op& other) {
    has_plain_twin |= is_access(other) && other.location == op.location && writes_global(other) == writes_global(op) &&
                      is_plain(other) && root_of(other.operand(0)) == root_of(op.operand(0));
  });
  return has_plain_twin;
}

}  // namespace

void remark(Kernel& kernel, const Location& location, llvm::StringRef path, const Obstacle& obstacle) {
  const Remark missed{location ? location : kernel.signature.location, path.str(), obstacle.reason, obstacle.remedy};
  // Unrolling and inlining repeat a statement.
  const auto is_same = [&](const Remark& earlier) {
    return earlier.path == missed.path && earlier.reason == missed.reason &&
           earlier.location->line == missed.location->line && earlier.location->file == missed.location->file;
  };
  constexpr size_t kMostCompared = 256;
  auto& paths = kernel.schedule.remarks;
  if (llvm::none_of(llvm::ArrayRef(paths).take_back(kMostCompared), is_same)) paths.push_back(missed);
}

void remark(Kernel& kernel, const Op& op, llvm::StringRef path, const Obstacle& obstacle) {
  if (is_fallback(kernel, op)) return;
  const std::string subject = is_access(op) && root_of(op.operand(0)) ? cat("for '", array_name(op), "', ") : "";
  remark(kernel, op.location, path, {subject + obstacle.reason, obstacle.remedy});
}

Obstacle misalignment(const Op& access, const Multiple& unmet) {
  const int64_t divisor = unmet.divisor;
  if (unmet.value->element().is_pointer()) {
    return {cat("the base pointer is not known to be a multiple of ", divisor, " bytes"),
            cat("align it, and promise that with ct::assume_aligned<", divisor, ">(pointer)")};
  }
  const Value* value = unmet.factor ? unmet.factor : unmet.value;
  const char* part = part_name(access_of(access), value);
  const std::string edit = cat("make it a multiple of ", divisor);
  if (const auto number = integer_of(value))
    return {cat(part, " is ", *number, ", which is no multiple of ", divisor, " elements"), edit};
  return {cat(part, value->name.empty() ? "" : " '" + value->name + "'", " is not known to be a multiple of ", divisor,
              " elements"),
          cat(edit, ", and promise that with ct::assume_divisible<", divisor, ">(value)")};
}

Obstacle interference(const Op& access, const Op& other) {
  const std::string place = other.location ? cat(" at line ", other.location->line) : "";
  if (uses_channel(other)) {
    return {cat("another role may touch the same memory, so it must keep its order with the channel", place),
            "declare the pointers __restrict__, if the arrays do not overlap"};
  }
  if (joins_blocks(other)) {
    const llvm::StringRef barrier = name_of(other.kind);
    return {cat("it must keep its order with the ", barrier, place),
            writes_global(access) ? cat("do without ", barrier, " in this kernel")
                                  : cat("move the ", barrier, " behind the load and its loops")};
  }
  if (is_opaque(other)) {
    return {cat("the per-thread code", place, " may touch the same memory"),
            "declare the pointer __restrict__ and keep it from that code"};
  }
  if (is_ordering(other)) {
    return {cat("it must keep its order with the atomic", place),
            "make that atomic relaxed, if it need not order this access"};
  }
  const std::string rival = cat(writes_global(other) ? "the write" : "the read", place);
  const Value *own = root_of(access.operand(0)), *others = root_of(other.operand(0));
  if (!own || !others) {
    return {cat(rival, " may touch the same memory, since one of the two pointers is no parameter's"),
            "reach both arrays by offsets from __restrict__ parameters"};
  }
  if (own == others)
    return {cat(rival, " goes to the same array"), "if they never overlap, give each a __restrict__ parameter"};
  return {cat(rival, ", of '", array_name(other), "', may touch the same memory"),
          "declare the pointers __restrict__, if the arrays do not overlap"};
}

Obstacle scattering(const Op& access) {
  const Access parts = access_of(access);
  if (parts.offsets || !parts.base->type.is_scalar()) {
    return {"each element has an address of its own, as in a gather",
            "if neighbours lie side by side, write their positions as a start plus ct::iota"};
  }
  if (llvm::any_of(parts.dimensions, [](const Dimension& dimension) { return integer_of(dimension.stride) == 1; })) {
    return {"the tile has no neighbours along the axis whose stride is 1",
            "take several at once along that axis, or store the array transposed"};
  }
  return {"no stride is the constant 1", "write the innermost stride as the constant 1, as layout_right does"};
}

Obstacle nonzero_padding(const Access& access) {
  if (access.has_border()) return {"it has a border, and an asynchronous copy fills in only zeros", "pad with zero"};
  return {"the padding is not zero, which is all that an asynchronous copy fills in",
          "pad with zero, and replace those elements afterwards with ct::select"};
}

Obstacle lack_of_shared_memory() { return {"shared memory is too small for the buffers", "use smaller tiles"}; }

}  // namespace tile2cu::transforms
