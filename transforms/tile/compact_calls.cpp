// Gives the elements for which a `Map` has something to do to neighbouring threads (stream compaction). Its code
// follows links through memory in a loop, and a warp waits as long for one lane that does so as for all.
//
//   map guards=[1] %index, %is_set           %rank = scan add (convert %is_set)
//                                      ->    store base=%active offsets=(sub %rank, 1) mask=%is_set data=iota
//                                            for 0, (reduce add ...), threads (%first) {
//                                              %at = load base=%active (origin=%first)
//                                              map (gather %index, %at), (gather %is_set, %at)
//                                            }
#include <llvm/ADT/STLExtras.h>

#include "ir/builder.h"
#include "ir/roles.h"
#include "transforms/memory/buffers.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {
namespace {

/// With fewer, a thread has too few calls to save. With more, the list takes too much of the shared memory.
constexpr int64_t kFewestCallsOfThread = 4, kLongestCallList = 8192;

Value* add_up(Builder& builder, OpKind kind, Value* tile) {
  Op* sum = builder.combine(kind, {tile}, {.axis = 0, .commutative = true});
  Builder inside(sum->region(), builder.location);
  inside.yield({inside.math(Math::Add, sum->region().arguments())});
  return sum->result();
}

Value* named(Value* value, const char* name) {
  if (value->name.empty()) value->name = name;
  return value;
}

/// In row-major order.
Value* activity_of(Builder& builder, const Op& map) {
  const auto& routine = map.as<Routine>();
  Value* any = nullptr;
  for (const int guard : routine.guards) {
    Value* own = builder.convert(map.operand(guard), Scalar::Bool);
    any = any ? builder.math(Math::Or, {any, own}) : own;
  }
  return builder.reshape(builder.broadcast(any, routine.shape), {product(routine.shape)});
}

Value* declare_list(Kernel& kernel, Builder& builder, const Type& type) {
  Buffer& buffer = kernel.schedule.buffers.emplace_back(Buffer{"active", type, {0}});
  buffer.is_array = true;
  buffer.location = builder.location;
  const Type pointer{type.element.pointer()};
  return named(builder.create(OpKind::SharedArray, {}, {pointer}, ArrayAttributes{type, &buffer})->result(), "active");
}

/// The elements of `operand` at the row-major positions `flat` of `shape`, which it stretches to.
Value* elements_at(Builder& builder, Value* operand, const Shape& shape, Value* flat) {
  if (operand->type.is_scalar()) return operand;
  Values positions;
  for (const auto [axis, length] : llvm::enumerate(operand->shape())) {
    Value* lines = builder.math(Math::Div, flat, product(llvm::ArrayRef(shape).drop_front(axis + 1)));
    Value* position = length == 1 ? builder.integer(Scalar::U32, 0)
                      : axis == 0 ? lines
                                  : builder.math(Math::Remainder, lines, length);
    positions.push_back(builder.broadcast(position, flat->shape()));
  }
  return builder.gather(operand, positions);
}

void compact(Kernel& kernel, Op& map) {
  Routine routine = map.as<Routine>();
  const Shape shape = std::exchange(routine.shape, {kernel.schedule.threads()});
  const Type entries{Scalar::U16, {product(shape)}};
  Builder builder(&map);
  const auto number = [&](int64_t value) { return builder.integer(Scalar::I32, value); };
  Value* is_active = activity_of(builder, map);
  Value* ones = builder.convert(is_active, Scalar::I32);
  Value* count = named(builder.reshape(add_up(builder, OpKind::Reduce, ones), {}), "active_count");
  Value* rank = named(add_up(builder, OpKind::Scan, ones), "rank");
  Value* list = declare_list(kernel, builder, entries);
  Value* positions = builder.convert(builder.iota(entries.with(Scalar::I32)), entries.element);
  builder.access(OpKind::Store,
                 {.base = list, .offsets = builder.math(Math::Sub, rank, 1), .mask = is_active, .data = positions},
                 {.shape = entries.shape});

  Op* loop = builder.counted_loop(number(0), count, number(routine.shape[0]));
  loop->as<LoopHints>() = {.unroll = 1, .walks_parts = true};
  Value* first = named(loop->region().argument(0), "first_active");
  builder = Builder(loop->region(), map.location);
  const Access part{.base = list, .dimensions = {{.axis = 0, .origin = first, .stride = number(1), .end = count}}};
  Value* at = named(
      builder.convert(builder.access(OpKind::Load, part, {.shape = routine.shape})->result(), Scalar::U32), "element");
  Value* is_listed =
      builder.math(Math::Less, {builder.math(Math::Add, {first, builder.coordinate(routine.shape, 0)}), count});
  Values operands;
  for (const auto [index, operand] : llvm::enumerate(map.operands())) {
    Value* own = elements_at(builder, operand, shape, at);
    const bool is_guard = llvm::is_contained(routine.guards, static_cast<int>(index));
    operands.push_back(is_guard ? builder.select(is_listed, own, builder.integer(own->element(), 0)) : own);
  }
  builder.create(OpKind::Map, operands, {}, routine);
  builder.yield();
  map.erase();
}

}  // namespace

void compact_calls(Kernel& kernel, const Plan& plan) {
  for (Op* map : collect(kernel.body, OpKind::Map)) {
    const auto& routine = map->as<Routine>();
    const int64_t size = product(routine.shape);
    if (plan.may_coalesce && !routine.guards.empty() && !role_of(*map) && size <= kLongestCallList &&
        size >= kFewestCallsOfThread * kernel.schedule.threads())
      compact(kernel, *map);
  }
}

}  // namespace tile2cu::transforms
