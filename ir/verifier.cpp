#include "ir/verifier.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "ir/base/text.h"
#include "ir/builder.h"
#include "ir/pairs.h"
#include "ir/roles.h"
#include "ir/tokens.h"

namespace tile2cu::ir {
namespace {

void require(bool holds, const Op& op, llvm::StringRef rule) {
  if (!holds) throw InternalError(cat("'", name_of(op.kind), "' breaks the rule that ", rule), op.location);
}

bool stretches_to(const Value* value, llvm::ArrayRef<int64_t> shape) {
  return !value || value->type.is_scalar() ||
         (value->shape().size() == shape.size() && broadcast_shape(value->shape(), shape) == Shape(shape));
}

bool same_types(llvm::ArrayRef<Value*> a, llvm::ArrayRef<Value*> b) {
  return llvm::equal(a, b, [](const Value* x, const Value* y) { return x->type == y->type; });
}

void verify_elementwise(const Op& op) {
  const Math math = op.as<Arithmetic>().math;
  require(static_cast<int>(op.operands().size()) == operand_count(math), op, "it has the right number of operands");
  for (const Value* operand : op.operands()) {
    require(stretches_to(operand, op.result()->shape()), op, "operands stretch to the result");
  }
  const Element first = op.operand(0)->element(), last = op.operands().back()->element();
  const Element result = op.result()->element();
  switch (math) {
    case Math::Convert:
      return;
    case Math::ConvertRounded:
      return require(first.is_floating() && result.is_floating(), op, "it rounds a floating number");
    case Math::PowI:
    case Math::Ldexp:
      return require(first.is_floating() && last == Scalar::I32 && result == first, op, "its exponent is an i32");
    case Math::Bitcast:
      return require(first.bytes() == result.bytes(), op, "a bitcast keeps the width");
    case Math::Offset:
    case Math::Peer:
      return require(first.is_pointer() && last.is_integer() && result == first, op,
                     "it moves a pointer by an integer");
    case Math::IsAligned:
      return require(first.is_pointer() && last.is_integer() && result.is_bool(), op, "it tests a pointer");
    case Math::NibblesOf:
      return require(first.is_integer() && last.is_integer() && is_paired(op.result()), op,
                     "it gives pairs of integers");
    case Math::ShiftLeft:
    case Math::ShiftRight:
      return require(first.is_integer() && last.is_integer() && result == first, op, "it shifts integers");
    case Math::Select:
      return require(first.is_bool() && op.operand(1)->element() == last && result == last, op,
                     "a bool selects between equal types");
    default:
      require(first == last, op, cat("the operands of '", name_of(math), "' have one type"));
      require(result == (is_comparison(math) || math == Math::IsNan || math == Math::IsInf ? Scalar::Bool : first), op,
              "the result has its operands' type");
  }
}

void verify_access(const Op& op) {
  const Access access = access_of(op);
  const Shape& shape = op.as<AccessAttributes>().shape;
  require(access.base && access.base->element().is_pointer(), op, "its base is a pointer");
  for (const Value* value : {access.base, access.offsets, access.mask, access.data, access.expected}) {
    require(stretches_to(value, shape), op, "operands stretch to its shape");
  }
  require(!access.mask || access.mask->element().is_bool(), op, "its mask is bool");
  require(!access.data || access.data->element() == access.element(), op, "its data has the pointee's type");
  require(access.data || !op.is(OpKind::Store), op, "a store has data");
  for (const Dimension& dimension : access.dimensions) {
    require(dimension.stride && dimension.axis < static_cast<int>(shape.size()), op,
            "a dimension has a stride and an axis of the tile");
    require(!dimension.folds() || (dimension.extent && (op.is(OpKind::Load) || op.is(OpKind::Copy))), op,
            "a border belongs to a dimension with an extent, which threads read");
    for (const Value* value : {dimension.origin, dimension.stride, dimension.extent, dimension.first, dimension.end}) {
      require(!value || (value->type.is_scalar() && value->element().is_integer()), op,
              "dimensions hold integer scalars");
    }
  }
}

void verify_mma(const Op& op) {
  const Shape &a = op.operand(0)->shape(), &b = op.operand(1)->shape(), &sum = op.result()->shape();
  const size_t rank = sum.size();
  require((rank == 2 || rank == 3) && a.size() == rank && b.size() == rank && op.operand(2)->type == op.result()->type,
          op, "it has matrices or batches of them");
  require(a[rank - 2] == sum[rank - 2] && b[rank - 1] * op.as<MmaAttributes>().blocks == sum[rank - 1] &&
              a[rank - 1] * (op.operand(0)->element() == Scalar::U32 && op.as<MmaAttributes>().from_registers
                                 ? 4 / op.operand(1)->element().bytes()
                                 : 1) ==
                  b[rank - 2] &&
              (rank == 2 || (a[0] == sum[0] && b[0] == sum[0])),
          op, "its lengths agree");
}

/// Until a wait, an asynchronous sum may only flow into the next product on the same registers.
void verify_in_flight(const Value* sum, llvm::DenseSet<const Value*>& seen) {
  if (!seen.insert(sum).second) return;
  for (const Use& use : sum->uses()) {
    Op& user = *use.user;
    if (user.is(OpKind::Yield) && is_loop(*user.parent())) {
      verify_in_flight(carried(*user.parent(), use.index).argument, seen);
      verify_in_flight(user.parent()->result(use.index), seen);
    } else if (user.is(OpKind::For)) {
      verify_in_flight(carried(user, use.index - kLoopBounds).argument, seen);
    } else {
      require(user.is(OpKind::MmaWait) || (user.is(OpKind::Mma) && use.index == 2), user,
              "an asynchronous product is awaited before its sum is used");
      require(sum->uses().size() == 1, user, "an asynchronous product's sum is not copied");
    }
  }
}

bool reaches_wait(const Value* token) {
  llvm::SetVector<const Value*> tokens;
  tokens.insert(token);
  for (size_t i = 0; i < tokens.size(); ++i) {
    for (const Use& use : tokens[i]->uses()) {
      Op& user = *use.user;
      if (is_wait(user)) return true;
      Op& control = user.is(OpKind::Yield) ? *user.parent() : user;
      const unsigned position = use.index - (user.is(OpKind::For) ? kLoopBounds : 0);
      require(is_loop(control) || control.is(OpKind::If), user, "a token goes only to waits");
      tokens.insert(control.result(position));
      if (is_loop(control)) tokens.insert(carried(control, position).argument);
    }
  }
  return false;
}

void verify_regions(Op& op) {
  const Values results = op.results();
  if (op.is(OpKind::If)) {
    require(op.operand(0)->type == Type{Scalar::Bool}, op, "its condition is a scalar bool");
    for (const auto& region : op.regions())
      require(same_types(region->yield()->operands(), results), op, "each branch yields its results");
  } else if (is_loop(op)) {
    const bool counted = op.is(OpKind::For);
    const auto yielded = op.region().yield()->operands();
    require(counted || (!yielded.empty() && yielded.back()->type == Type{Scalar::Bool}), op,
            "it yields a condition last");
    require(same_types(op.operands().drop_front(counted ? kLoopBounds : 0), results) &&
                same_types(llvm::ArrayRef(op.region().arguments()).drop_front(counted), results) &&
                same_types(yielded.drop_back(!counted), results),
            op, "carried values keep their types");
    for (unsigned i = 0; counted && i < kLoopBounds; ++i) {
      require(op.operand(i)->type == op.region().argument(0)->type, op, "its bounds have the index's type");
    }
  } else if (is_combination(op)) {
    const size_t count = op.region().yield()->operands().size();
    require(op.region().argument_count() == 2 * count &&
                (results.size() == count || (op.is(OpKind::ScanStep) && results.size() == 2 * count)) &&
                same_types(op.region().yield()->operands(), llvm::ArrayRef(op.region().arguments()).take_front(count)),
            op, "its function combines two sets of scalars into one");
  }
}

void verify_sort(const Op& op) {
  const auto& ordering = op.as<Ordering>();
  const Type &whole = op.operand(0)->type, &sorted = op.result()->type;
  require(whole.element == sorted.element && whole.shape[ordering.axis] > 1, op, "it orders several of its elements");
  require(op.result_count() == 1 || op.result(1)->type == sorted.with(Scalar::I32), op, "each element has a position");
  require(whole == sorted || (ordering.descending && op.result_count() == 2), op, "only a selection is shorter");
}

void verify_sum(const Op& op) {
  const auto& sum = op.as<Summation>();
  require(op.operands().size() == (sum.term == Term::Element ? 1U : 2U), op, "it has the operands of its term");
  require(!sum.axes.empty() && op.result()->shape().size() == sum.shape.size(), op, "it keeps the axes that it sums");
  for (const Value* operand : op.operands())
    require(stretches_to(operand, sum.shape), op, "operands stretch to its shape");
}

void verify_slide(const Op& op) {
  const auto& sliding = op.as<Sliding>();
  Type whole = op.result()->type;
  if (!sliding.run) whole.shape[sliding.axis] += sliding.width - 1;
  for (const Value* operand : op.operands()) require(operand->type == whole, op, "its lengths agree");
  require(!sliding.run || whole.shape[sliding.axis] % sliding.run == 0, op, "its runs are whole");
}

void verify_op(Op& op) {
  require(op.attributes.index() == default_attributes(op.kind).index(), op, "it has the attributes of its kind");
  if ((op.is(OpKind::CopyAsync) || op.is(OpKind::Mma)) && op.result_count() && is_token(op.results().back()))
    require(reaches_wait(op.results().back()), op, "its token is awaited");
  if (op.is(OpKind::Sort)) return verify_sort(op);
  if (op.is(OpKind::Merge))
    require(op.operand(op.as<Merging>().sorted)->type == op.result()->type, op, "it gives a list like its own");
  if (op.is(OpKind::Permutation)) require(op.operand(0)->type == op.result()->type, op, "it keeps the type");
  if (op.is(OpKind::Sum)) return verify_sum(op);
  if (op.is(OpKind::Slide)) return verify_slide(op);
  if (is_access(op)) return verify_access(op);
  if (op.is(OpKind::Elementwise)) return verify_elementwise(op);
  if (op.is(OpKind::Mma)) return verify_mma(op);
  for (const Value* operand : op.is(OpKind::Map) ? op.operands() : llvm::ArrayRef<Value*>())
    require(stretches_to(operand, op.as<Routine>().shape), op, "operands stretch to its shape");
  if (op.is(OpKind::Push) || op.is(OpKind::Pop))
    require(role_of(op) && defined_by(op.operand(0), OpKind::Channel), op, "it uses a channel, in a role");
  if (op.is(OpKind::Broadcast)) require(stretches_to(op.operand(0), op.result()->shape()), op, "its operand stretches");
  if (op.is(OpKind::Reshape)) require(op.operand(0)->type.size() == op.result()->type.size(), op, "it keeps the size");
  if (op.is(OpKind::Patches)) {
    require(op.result()->type.rank() == op.operand(0)->type.rank() + 1 &&
                op.result()->shape().front() == product(op.as<PatchGrid>().counts),
            op, "a new first axis counts its patches");
  }
  if (is_view(op)) require(op.operand(0)->element() == op.result()->element(), op, "it keeps the element type");
  verify_regions(op);
}

class Verifier {
 public:
  void verify(const Block& block) {
    if (block.empty() || !block.yield()->is(OpKind::Yield)) {
      throw InternalError("a block does not end in a yield", block.parent() ? block.parent()->location : nullptr);
    }
    Values defined = block.arguments();
    visible_.insert_range(defined);
    for (Op* op : block.ops()) {
      require(!op->is(OpKind::Yield) || op == block.yield(), *op, "it ends its block");
      for (const Value* operand : op->operands()) {
        require(operand ? visible_.contains(operand) : is_access(*op), *op, "operands are defined before it");
      }
      for (const auto& region : op->regions()) verify(*region);
      verify_op(*op);
      for (Value* result : op->results()) {
        require(result->storage != Storage::Registers || result->layout.rank() == result->type.rank(), *op,
                "a layout has its tile's rank");
        visible_.insert(result);
        defined.push_back(result);
      }
      if (is_asynchronous_mma(*op) && op->operand(1)->storage == Storage::Shared) {
        verify_in_flight(op->result(), in_flight_);
      }
    }
    for (const Value* value : defined) visible_.erase(value);
  }

 private:
  llvm::DenseSet<const Value*> visible_, in_flight_;
};

}  // namespace

void verify(const Kernel& kernel) { Verifier().verify(kernel.body); }

}  // namespace tile2cu::ir
