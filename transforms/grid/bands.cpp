// Where the blocks along y add to the same memory all through a loop of products, as to the queries' gradient in
// attention, the grid is walked in bands of few x. The blocks that run together then share their sums, which stay in
// L2.
//
//   %head = block_id axis=0               %head = add %first_in_band, (remainder %in_band, %band_width)
//   %tile = block_id axis=1               %tile = div %in_band, %band_width
#include <llvm/ADT/STLExtras.h>

#include "ir/access.h"
#include "ir/analysis/effects.h"
#include "ir/analysis/slices.h"
#include "ir/builder.h"
#include "transforms/cost/parameters.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

bool is_block_id(const Value* value, int axis) {
  const Op* id = defined_by(value, OpKind::BlockId);
  return id && id->as<Axis>().axis == axis;
}

/// Whether it updates a part of memory that x chooses. y may only choose where its loop starts and ends.
bool is_shared_along_y(const Op& atomic) {
  const Op* loop = enclosing_loop(atomic);
  const Access access = access_of(atomic);
  if (!loop || !loop->is(OpKind::For) || collect(loop->region(), OpKind::Mma).empty() || shared_array_of(access.base))
    return false;
  Values address{access.base, access.offsets};
  for (const Dimension& dimension : access.dimensions) address.push_back(dimension.origin);
  const Slice slice(address, nullptr, [&](const Value* value) { return value == loop->region().argument(0); });
  const auto follows = [&](int axis) {
    return llvm::any_of(slice.values(), [&](const Value* value) { return is_block_id(value, axis); });
  };
  return follows(0) && !follows(1);
}

}  // namespace

void walk_in_bands(Kernel& kernel, const Plan& /*plan*/) {
  const std::vector<Op*> ids = collect(kernel.body, OpKind::BlockId);
  if (llvm::none_of(ids, [](const Op* id) { return is_block_id(id->result(), 1); }) || blocks_communicate(kernel) ||
      llvm::none_of(collect(kernel.body, OpKind::Atomic), [](const Op* op) { return is_shared_along_y(*op); }))
    return;
  Builder builder(kernel.body.front());
  builder.location = nullptr;
  const auto number = [&](OpKind kind, int axis) {
    return builder.create(kind, {}, {Type{Scalar::U32}}, Axis{axis})->result();
  };
  const auto math = [&](Math operation, Value* a, Value* b, const char* name = "") {
    Value* result = builder.math(operation, {a, b});
    if (*name) result->name = name;
    return result;
  };
  const auto constant = [&](int64_t value) { return builder.integer(Scalar::U32, value); };
  const auto wide = [&](Value* value) { return builder.convert(value, Scalar::U64); };
  const auto narrow = [&](Value* value, const char* name) {
    Value* result = builder.convert(value, Scalar::U32);
    result->name = name;
    return result;
  };
  Value *columns = number(OpKind::BlockCount, 0), *rows = number(OpKind::BlockCount, 1);
  // A band fills the card once.
  Value* full_width = math(Math::Max, math(Math::Div, constant(kMultiprocessors), rows), constant(1), "full_width");
  Value* band_blocks = wide(math(Math::Mul, full_width, rows, "band_blocks"));
  Value* block = math(Math::Add, math(Math::Mul, wide(number(OpKind::BlockId, 1)), wide(columns)),
                      wide(number(OpKind::BlockId, 0)), "block_in_plane");
  Value* first = math(Math::Mul, narrow(math(Math::Div, block, band_blocks), "band"), full_width, "first_in_band");
  Value* in_band = narrow(math(Math::Remainder, block, band_blocks), "in_band");
  Value* width = math(Math::Min, math(Math::Sub, columns, first), full_width, "band_width");
  const std::array positions = {math(Math::Add, first, math(Math::Remainder, in_band, width), "block_x"),
                                math(Math::Div, in_band, width, "block_y")};
  for (Op* id : ids) {
    if (id->as<Axis>().axis == 2) continue;
    Value* position = positions.at(id->as<Axis>().axis);
    position->promise = {1, 0, static_cast<int64_t>(ScalarAnalysis().range(id->result()).high)};
    id->result()->replace_uses_with(position);
  }
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
