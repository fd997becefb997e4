// `memcpy`, `memmove` and `memset`. On cells they become assignments, and in memory a loop over tiles.
#include <climits>
#include <numeric>

#include "frontend/lower/interpreter.h"
#include "ir/analysis/scalars.h"

namespace tile2cu::frontend {
namespace {

/// The widest element in which `bytes` can move. It is the array's own where it can be, which reads better.
ir::Element element_for(ir::Element own, int64_t alignment, const ir::Value* bytes) {
  constexpr int64_t kWidest = 8;
  const int64_t width = std::min({alignment, ir::ScalarAnalysis().divisor(bytes), kWidest});
  const bool is_plain = (own.is_integer() && !own.is_bool()) || own == ir::Scalar::F32 || own == ir::Scalar::F64;
  if (is_plain && own.bytes() == width) return own;
  return width == 1 ? ir::Scalar::U8 : width == 2 ? ir::Scalar::U16 : width == 4 ? ir::Scalar::U32 : ir::Scalar::U64;
}

/// Calls `body` for the tiles that cover `bytes`, with an access that lacks only its base and data. `backwards` may be
/// null.
void sweep(ir::Builder& builder, ir::Value* bytes, ir::Element element, ir::Value* backwards,
           llvm::function_ref<void(ir::Builder&, ir::Access, const ir::AccessAttributes&)> body) {
  using ir::Math;
  constexpr int64_t kTileElements = 1024;
  const auto integer = [&](int64_t value) { return builder.integer(ir::Scalar::I64, value); };
  ir::Value* count = builder.math(Math::Div, builder.convert(bytes, ir::Scalar::I64), element.bytes());
  ir::Dimension dimension{.axis = 0, .stride = integer(1)};
  const int64_t known = ir::integer_of(count).value_or(INT64_MAX);
  if (known <= 0) return;
  if (known == 1) return body(builder, {}, {});
  if (known <= kTileElements) return body(builder, {.dimensions = {dimension}}, {.shape = {known}, .allow_tma = false});

  dimension.first = integer(0);
  dimension.end = dimension.extent = count;
  const ir::Op* loop = builder.counted_loop(integer(0), count, integer(kTileElements));
  ir::Builder inside(loop->region(), builder.location);
  dimension.origin = loop->region().argument(0);
  dimension.origin->name = "done";
  if (backwards) {
    ir::Value* from_end = inside.math(Math::Sub, inside.math(Math::Sub, {count, dimension.origin}), kTileElements);
    dimension.origin = inside.select(backwards, from_end, dimension.origin);
  }
  body(inside, {.dimensions = {dimension}}, {.shape = {kTileElements}, .allow_tma = false});
  inside.yield();
}

/// A scalar of that type with `byte` in each of its bytes.
ir::Value* repeat_byte(ir::Builder& builder, ir::Value* byte, const ir::Type& type) {
  if (ir::integer_of(byte) == 0) return builder.zero(type);
  ir::Value* bits = builder.math(ir::Math::Mul, builder.convert(byte, unsigned_like(type.element)),
                                 static_cast<int64_t>(~uint64_t{0} / UINT8_MAX));
  return builder.broadcast(reinterpret(builder, bits, {type.element}).value, type.shape);
}

}  // namespace

std::pair<Datum, clang::QualType> Interpreter::view_bytes(const Datum& pointer, QualType type, int64_t bytes) {
  const bool is_whole = !type->isIncompleteType() && bytes % types_.bytes(type) == 0;
  const QualType each = is_whole ? type : context_.UnsignedCharTy;
  const llvm::APInt count(64, bytes / types_.bytes(each));
  if (is_whole && count == 1) return {pointer, type};
  const QualType view = context_.getConstantArrayType(each, count, nullptr, clang::ArraySizeModifier::Normal, 0);
  // From a scalar the bytes may run on into other members.
  const bool keeps_cells = is_whole && (!each->isScalarType() || pointer.value);
  return {keeps_cells ? pointer : cast_pointer(pointer, {}, view), view};
}

Datum Interpreter::call_memcpy(const clang::CallExpr& expression, bool may_overlap) {
  Datum to = evaluate(expression.getArg(0));
  const Datum from = evaluate(expression.getArg(1));
  ir::Value* bytes = value(expression.getArg(2));
  const QualType to_type = original_pointee(*expression.getArg(0)), from_type = original_pointee(*expression.getArg(1));
  const auto known = ir::integer_of(bytes);
  if (!known || (!to.is_local() && !from.is_local())) {
    const ir::Type& pointer = types_.value_type(context_.VoidPtrTy);
    copy_memory(value_of(builder_, to, pointer), value_of(builder_, from, pointer), bytes, to_type, from_type,
                may_overlap);
  } else if (*known > 0) {
    const auto [target, target_type] = view_bytes(to, to_type, *known);
    const auto [source, source_type] = view_bytes(from, from_type, *known);
    copy_bytes(target, target_type, source, source_type);
  }
  return to;
}

Datum Interpreter::call_memset(const clang::CallExpr& expression) {
  Datum to = evaluate(expression.getArg(0));
  ir::Value* byte = builder_.convert(value(expression.getArg(1)), ir::Scalar::U8);
  ir::Value* bytes = value(expression.getArg(2));
  const QualType type = original_pointee(*expression.getArg(0));
  const auto known = ir::integer_of(bytes);
  if (!known || !to.is_local()) {
    fill_memory(value_of(builder_, to, types_.value_type(context_.VoidPtrTy)), byte, bytes, type);
  } else if (*known > 0) {
    const auto [target, target_type] = view_bytes(to, type, *known);
    const ObjectLayout& layout = types_.layout(target_type);
    for (const auto [index, cell] : llvm::enumerate(layout.cells)) {
      if (!cell.is_empty())
        store_cell(target, layout, static_cast<int64_t>(index), repeat_byte(builder_, byte, cell.type));
    }
  }
  return to;
}

void Interpreter::copy_memory(ir::Value* to, ir::Value* from, ir::Value* bytes, QualType to_type, QualType from_type,
                              bool may_overlap) {
  const ir::Element element = element_for(types_.pointer_to(to_type).pointee(),
                                          std::min(types_.alignment(to_type), types_.alignment(from_type)), bytes);
  to = builder_.convert(to, element.pointer());
  from = builder_.convert(from, element.pointer(from->element().is_const));
  ir::Value* backwards = nullptr;
  if (may_overlap) {
    const auto [target, source] = as_integers(to, from);
    backwards = builder_.math(ir::Math::Greater, {target, source});
  }
  sweep(builder_, bytes, element, backwards,
        [&](ir::Builder& builder, ir::Access access, const ir::AccessAttributes& attributes) {
          access.base = from;
          access.data = builder.access(ir::OpKind::Load, access, attributes)->result();
          access.base = to;
          builder.access(ir::OpKind::Store, access, attributes);
        });
}

void Interpreter::fill_memory(ir::Value* to, ir::Value* byte, ir::Value* bytes, QualType type) {
  const ir::Element element = element_for(types_.pointer_to(type).pointee(), types_.alignment(type), bytes);
  to = builder_.convert(to, element.pointer());
  ir::Value* pattern = repeat_byte(builder_, byte, {element});
  sweep(builder_, bytes, element, nullptr,
        [&](ir::Builder& builder, ir::Access access, const ir::AccessAttributes& attributes) {
          access.base = to;
          access.data = builder.broadcast(pattern, attributes.shape);
          builder.access(ir::OpKind::Store, access, attributes);
        });
}

}  // namespace tile2cu::frontend
