#include "frontend/lower/pointers.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>

#include <climits>

#include "frontend/lower/datum.h"
#include "ir/analysis/effects.h"

namespace tile2cu::frontend {
namespace {

/// The pointers that a use passes its value on to; empty if it is no such use.
ir::Values passed_to(const ir::Use& use) {
  ir::Op& user = *use.user;
  const auto both_faces = [](ir::Op& loop, unsigned index) {
    const ir::IterArg iter_arg = ir::carried(loop, index);
    return ir::Values{iter_arg.argument, iter_arg.result};
  };
  if (ir::is_loop(user)) return both_faces(user, use.index - (user.is(ir::OpKind::For) ? ir::kLoopBounds : 0));
  if (user.is(ir::OpKind::Yield)) {
    ir::Op& parent = *user.parent();
    return ir::is_loop(parent) ? both_faces(parent, use.index) : ir::Values{parent.result(use.index)};
  }
  return ir::is_pure(user) && user.result()->element().is_pointer() ? ir::Values{user.result()} : ir::Values{};
}

/// Visits the other uses of `pointer` and of all that derive from it. It does not go past an operation that `stops`.
void follow(const ir::Value* pointer, llvm::function_ref<bool(const ir::Op&)> stops,
            llvm::function_ref<void(const ir::Use&)> visit) {
  llvm::SmallSetVector<const ir::Value*, 8> found;
  found.insert(pointer);
  for (size_t next = 0; next < found.size(); ++next) {
    for (const ir::Use& use : found[next]->uses()) {
      if (stops(*use.user)) continue;
      const ir::Values derived = passed_to(use);
      found.insert_range(derived);
      if (derived.empty()) visit(use);
    }
  }
}

bool can_split(const ir::Op& op) {
  return op.is(ir::OpKind::Load) || op.is(ir::OpKind::Store) ||
         (op.is(ir::OpKind::Atomic) && op.as<ir::AccessAttributes>().is_volatile);
}

void split_access(ir::Op& op, int64_t alignment) {
  using ir::Math;
  const ir::Access whole = ir::access_of(op);
  const ir::Element bits = unsigned_like(whole.element());
  const ir::Element word = alignment == 1 ? ir::Scalar::U8 : alignment == 2 ? ir::Scalar::U16 : ir::Scalar::U32;
  const int64_t parts = bits.bytes() / word.bytes();
  ir::Builder builder(&op);
  ir::Access part = whole;
  for (ir::Dimension& dimension : part.dimensions)
    dimension.stride = builder.math(Math::Mul, builder.convert(dimension.stride, ir::Scalar::I64), parts);
  ir::Value* first = builder.convert(whole.base, word.pointer(whole.base->element().is_const));
  ir::Value* data = whole.data ? reinterpret(builder, whole.data, whole.data->type.with(bits)).value : nullptr;
  ir::Value* result = builder.integer(bits, 0);
  for (int64_t i = 0; i < parts; ++i) {
    const int64_t shift = i * word.bytes() * CHAR_BIT;
    part.base = builder.math(Math::Offset, {first, builder.integer(ir::Scalar::I32, i)});
    if (data) part.data = builder.convert(builder.math(Math::ShiftRight, data, shift), word);
    const ir::Op* narrow = builder.access(op.kind, part, op.as<ir::AccessAttributes>());
    if (narrow->result_count() == 0) continue;
    result =
        builder.math(Math::Or, {result, builder.math(Math::ShiftLeft, builder.convert(narrow->result(), bits), shift)});
  }
  if (op.result_count() > 0) {
    result = reinterpret(builder, result, op.result()->type).value;
    result->name = op.result()->name;
    op.result()->replace_uses_with(result);
  }
  op.erase();
}

}  // namespace

ir::Value* mark_misaligned(ir::Builder& builder, ir::Value* pointer, int64_t alignment) {
  return builder.assume(pointer, {.divisor = alignment, .is_misaligned = true});
}

void split_misaligned_accesses(ir::Block& body) {
  llvm::MapVector<ir::Op*, int64_t> alignments;
  std::vector<ir::Op*> notes = ir::collect(body, ir::OpKind::Assume);
  std::erase_if(notes, [](const ir::Op* op) { return !op->as<ir::Promise>().is_misaligned; });
  for (const ir::Op* note : notes) {
    const int64_t alignment = note->as<ir::Promise>().divisor;
    const auto promises_more = [](const ir::Op& op) {
      const auto* promise = std::get_if<ir::Promise>(&op.attributes);
      return promise && !promise->is_misaligned && promise->divisor >= op.result()->element().pointee().bytes();
    };
    follow(note->result(), promises_more, [&](const ir::Use& use) {
      if (use.index != 0 || !can_split(*use.user) || ir::access_of(*use.user).element().bytes() <= alignment) return;
      int64_t& least = alignments.try_emplace(use.user, alignment).first->second;
      least = std::min(least, alignment);
    });
  }
  for (const auto& [op, alignment] : alignments) split_access(*op, alignment);
  for (ir::Op* note : notes) {
    note->result()->replace_uses_with(note->operand(0));
    note->erase();
  }
}

bool is_only_loaded(const ir::Value* pointer) {
  bool is_loaded = true;
  follow(
      pointer, [](const ir::Op&) { return false; },
      [&](const ir::Use& use) {
        const bool compares = use.user->is(ir::OpKind::Elementwise) && use.user->result()->element().is_bool();
        is_loaded &= compares || (use.user->is(ir::OpKind::Load) && use.index == 0);
      });
  return is_loaded;
}

}  // namespace tile2cu::frontend
