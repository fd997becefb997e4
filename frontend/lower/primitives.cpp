// The functions of the language header that stand for IR operations.
#include <clang/AST/DeclTemplate.h>

#include <cmath>

#include "frontend/lower/combiner.h"
#include "frontend/lower/interpreter.h"
#include "frontend/lower/refusal.h"
#include "frontend/lower/strides.h"
#include "frontend/lower/tidy.h"

namespace tile2cu::frontend {
namespace {

using ir::OpKind;

/// The name of the enumerator that a template argument holds.
llvm::StringRef enumerator_name(const clang::TemplateArgument& argument) {
  for (const clang::EnumConstantDecl* enumerator : argument.getIntegralType()->getAsEnumDecl()->enumerators()) {
    if (llvm::APSInt::isSameValue(enumerator->getInitVal(), argument.getAsIntegral())) return enumerator->getName();
  }
  return {};
}

/// `numbers` are the kind, the order and the scope.
void set_atomic(ir::AccessAttributes& attributes, llvm::ArrayRef<int64_t> numbers) {
  attributes.atomic = static_cast<ir::AtomicKind>(numbers[0]);
  attributes.order = static_cast<ir::MemoryOrder>(numbers[1]);
  attributes.scope = static_cast<ir::MemoryScope>(numbers[2]);
}

/// Null for a pad of zeros, which is what a load gives anyway.
ir::Value* nonzero(ir::Value* pad) {
  const auto number = ir::constant_of(pad);
  return number && number->integer == 0 && number->real == 0 && !std::signbit(number->real) ? nullptr : pad;
}

/// `numbers` are the axis and the direction. A line of one element is in order, at position 0.
ir::Values sort(ir::Builder& builder, ir::Value* tile, llvm::ArrayRef<ir::Type> results,
                llvm::ArrayRef<int64_t> numbers) {
  if (tile->shape()[numbers[0]] == 1) return {tile, builder.zero(results.back())};
  return builder.create(OpKind::Sort, {tile}, results, ir::Ordering{static_cast<int>(numbers[0]), numbers[1] != 0})
      ->results();
}

/// Passes look past the axes of length 1 that a reshape adds.
void name_lengths(LengthNames& lengths, ir::Value* tile, const clang::CallExpr& call) {
  if (tile->type.size() == 1) return;
  lengths.name(tile->type, call);
  if (const ir::Op* reshape = ir::defined_by(tile, OpKind::Reshape);
      reshape && ir::defined_by(reshape->operand(0), OpKind::Iota))
    lengths.name(reshape->operand(0)->type, call);
}

}  // namespace

struct Interpreter::Primitive {
  llvm::StringRef name;
  const clang::FunctionDecl& function;
  /// The template arguments that are no types.
  ir::Shape numbers;
  /// If the result is one value.
  ir::Type type;
  /// The arguments that are scalars or tiles, and the others.
  ir::Values values;
  llvm::SmallVector<std::pair<Datum, QualType>> objects;
};

Datum Interpreter::call_primitive(const clang::CallExpr& expression, const clang::FunctionDecl& function,
                                  llvm::StringRef name, const Datum* into) {
  if (const auto result = call_requirement(expression, name)) return *result;
  const QualType type = expression.getType();
  Primitive primitive{name, function, integer_arguments(function.getTemplateSpecializationArgs()->asArray())};
  if (!type->isVoidType() && types_.layout(type).is_value) primitive.type = types_.value_type(type);
  for (const Expr* argument : expression.arguments()) {
    if (!types_.layout(argument->getType()).is_value) {
      primitive.objects.emplace_back(evaluate(argument), argument->getType());
      continue;
    }
    Datum given = read(argument);
    if (given.is_local() && name.starts_with("assume_")) return given;
    primitive.values.push_back(value_of(builder_, given, types_.value_type(argument->getType())));
  }
  if (name == "reduce" || name == "scan") {
    return produce(type, into, [&](const Datum& result) { combine(primitive, result); });
  }
  if (name == "sort_with_positions") {
    return produce(type, into, [&](const Datum& result) {
      const ObjectLayout& layout = types_.layout(type);
      const ir::Values sorted =
          sort(builder_, primitive.values[0], {layout.cells[0].type, layout.cells[1].type}, primitive.numbers);
      for (int64_t i = 0; i < layout.size(); ++i) store_cell(result, layout, i, sorted[i]);
    });
  }
  if (name == "load" || name == "store" || name == "atomic") return access_pointers(primitive);
  ir::Value* result = name.starts_with("array_") ? access_array(primitive) : compute(primitive);
  const bool takes_shape = llvm::is_contained({"iota", "broadcast", "reshape", "window", "array_load"}, name);
  if (takes_shape && written_call_) name_lengths(lengths_, result, *written_call_);
  return result;
}

ir::Value* Interpreter::compute(const Primitive& primitive) {
  const auto& [name, function, numbers, type, values, objects] = primitive;
  if (name == "elementwise" || name == "slide") {
    const llvm::StringRef operation = enumerator_name(function.getTemplateSpecializationArgs()->get(1));
    const auto math = ir::math_named(operation);
    if (!math)
      throw ir::InternalError(cat("the language header has an unknown operation, ", operation), builder_.location);
    if (name == "slide") {
      const auto axis = static_cast<int>(numbers[1]);
      const ir::Sliding sliding{axis, values[0]->shape()[axis] - type.shape[axis] + 1, *math};
      return builder_.create(OpKind::Slide, values, {type}, sliding)->result();
    }
    ir::Value* result = builder_.math({*math, static_cast<ir::Rounding>(numbers[1]), numbers[2] != 0}, values);
    return builder_.broadcast(result, type.shape);
  }
  if (name == "block_id" || name == "block_count") {
    const OpKind kind = name == "block_id" ? OpKind::BlockId : OpKind::BlockCount;
    return builder_.create(kind, {}, {type}, ir::Axis{static_cast<int>(numbers[0])})->result();
  }
  if (name == "iota") return builder_.iota(type);
  if (name == "broadcast") return builder_.broadcast(values[0], type.shape);
  if (name == "reshape") return builder_.reshape(values[0], type.shape);
  if (name == "convert") return builder_.convert(values[0], type.element);
  if (name == "convert_rounded")
    return builder_.elementwise({ir::Math::ConvertRounded, static_cast<ir::Rounding>(numbers[0])}, values,
                                type.element);
  if (name == "bitcast") return builder_.bitcast(values[0], type.element);
  if (name == "permute") return builder_.permute(values[0], llvm::SmallVector<int>(numbers.begin(), numbers.end()));
  if (name == "concatenate") return builder_.concatenate(values[0], values[1], static_cast<int>(numbers[0]));
  if (name == "window") return builder_.window(values[0], type.shape, llvm::ArrayRef(values).drop_front(), numbers);
  if (name == "gather")
    return builder_.broadcast(builder_.gather(values[0], llvm::ArrayRef(values).drop_front()), type.shape);
  if (name == "sort") return sort(builder_, values[0], {type}, numbers).front();
  // Where tensor cores lack fp8, they take the same numbers as halves.
  const auto factor = [&](ir::Value* tile) {
    const ir::Element own = tile->element();
    const bool is_widened = own.is_floating() && own.bytes() == 1 && !kernel_.target().multiplies(own);
    return is_widened ? builder_.convert(tile, ir::Scalar::F16) : tile;
  };
  if (name == "mma") return builder_.mma(factor(values[0]), factor(values[1]), values[2]);
  if (name == "assume_divisible") return assume(values[0], {.divisor = numbers[0]});
  if (name == "assume_at_least") return assume(values[0], {.lowest = numbers[0]});
  if (name == "assume_at_most") return assume(values[0], {.highest = numbers[0]});
  if (name == "stride") return mark_stride(builder_, values[0]);
  refuse("the primitive '", name, "' is unknown; use the headers that came with this version of tile2cu");
}

ir::Value* Interpreter::access_pointers(const Primitive& primitive) {
  const ir::Values& values = primitive.values;
  ir::Access access{.base = values[0]};
  ir::AccessAttributes attributes{.shape = values[0]->shape(), .allow_tma = allow_tma_, .eviction = eviction_};
  tile_accesses_ += attributes.shape.empty() ? 0 : 1;
  OpKind kind = OpKind::Atomic;
  if (primitive.name == "load") {
    kind = OpKind::Load;
    access.mask = values[1];
    access.data = ir::integer_of(access.mask) == 1 ? nullptr : nonzero(values[2]);
  } else if (primitive.name == "store") {
    kind = OpKind::Store;
    access.data = values[1];
    access.mask = values[2];
  } else {
    set_atomic(attributes, primitive.numbers);
    if (attributes.atomic != ir::AtomicKind::Load) access.data = values[1];
    if (attributes.atomic == ir::AtomicKind::CompareExchange) access.expected = values[2];
    access.mask = values[3];
  }
  const ir::Op* op = builder_.access(kind, access, attributes);
  return op->result_count() > 0 ? op->result() : nullptr;
}

ir::Value* Interpreter::access_array(const Primitive& primitive) {
  const bool is_masked = primitive.numbers[0] != 0, loads = primitive.name == "array_load";
  if (primitive.name != "array_atomic" &&
      primitive.function.getParamDecl(0)->getType()->getPointeeType().isVolatileQualified()) {
    refuse("the loads and stores of tiles cannot be volatile; use 'cuda::tiles::atomic_load' and 'atomic_store' on a ",
           "tile of pointers, or remove 'volatile' from the span");
  }
  ir::Value* data = primitive.values[1];
  ir::Access access{.base = primitive.values[0], .data = !loads ? data : is_masked ? nonzero(data) : nullptr};
  for (const auto& [object, type] : primitive.objects) {
    ir::Values parts;
    for (const clang::FieldDecl* part : type->getAsCXXRecordDecl()->fields()) {
      parts.push_back(load(field(object, *part), part->getType()).value);
    }
    ir::Dimension dimension{static_cast<int>(access.dimensions.size()), parts[0], parts[1], parts[2]};
    if (is_masked) {
      dimension.first = builder_.zero(dimension.extent->type);
      dimension.end = dimension.extent;
      dimension.border.kind = static_cast<ir::Border::Kind>(ir::integer_of(parts[3]).value());
    }
    access.dimensions.push_back(dimension);
  }
  ir::AccessAttributes attributes{
      .shape = loads ? primitive.type.shape : data->shape(), .allow_tma = allow_tma_, .eviction = eviction_};
  ++tile_accesses_;
  if (!is_masked) require_inside(access, attributes.shape);
  if (loads) return builder_.access(OpKind::Load, access, attributes)->result();
  const bool is_atomic = primitive.name == "array_atomic";
  if (is_atomic) set_atomic(attributes, llvm::ArrayRef(primitive.numbers).drop_front());
  builder_.access(is_atomic ? OpKind::Atomic : OpKind::Store, access, attributes);
  return nullptr;
}

void Interpreter::combine(const Primitive& primitive, const Datum& result) {
  // The primitive's body calls the function, which makes Clang choose and instantiate it.
  const clang::FunctionDecl* function = call_operator_in(primitive.function.getBody());
  if (!function) {
    refuse("the language header's body of the primitive '", primitive.name, "' must call its function, as in ",
           "'function(typename Tiles::element_type{}..., typename Tiles::element_type{}...);', so that Clang ",
           "instantiates it");
  }
  ir::Op* op = builder_.combine(primitive.name == "scan" ? OpKind::Scan : OpKind::Reduce, primitive.values,
                                {static_cast<int>(primitive.numbers[0]), primitive.numbers[1] != 0});

  const Arm body = run_arm(op->region(), [&] {
    Pointers arguments;
    for (const auto [parameter, scalar] : llvm::zip_equal(function->parameters(), op->region().arguments())) {
      arguments.push_back(temporary(parameter->getType().getNonReferenceType(), scalar));
    }
    const Datum combined = invoke(*function, primitive.objects[0].first, arguments, nullptr);
    const ObjectLayout& layout = types_.layout(function->getReturnType());
    ir::Values scalars;
    for (int64_t i = 0; i < layout.size(); ++i) {
      scalars.push_back(
          value_of(builder_, layout.is_value ? combined : load_cell(combined, layout, i), layout.cells[i].type));
    }
    builder_.yield(scalars);
  });
  make_scalar_combiner(*op, !body.writes.empty());

  const ObjectLayout& layout = types_.layout(primitive.function.getReturnType());
  for (int64_t i = 0; i < layout.size(); ++i) store_cell(result, layout, i, op->result(i));
}

}  // namespace tile2cu::frontend
