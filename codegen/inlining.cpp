#include "codegen/inlining.h"

#include <llvm/ADT/STLExtras.h>

#include "codegen/naming.h"
#include "ir/analysis/effects.h"
#include "ir/builder.h"
#include "ir/pairs.h"

namespace tile2cu::codegen {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

/// The operations in a scalar that is written out at each of several uses.
constexpr int kWorthRepeating = 2;

/// A pick names all its choices, unless they are an array among the parameters.
bool is_long_list(const Op& op) {
  constexpr size_t kLongestRepeated = 16;
  return op.is(OpKind::Pick) && op.operands().size() > kLongestRepeated &&
         (op.operand(1)->op() || op.operand(1)->block()->parent());
}

/// nvcc does not lift these out of a loop's conditional code.
bool is_slow_division(const Op& op) {
  return (op.is(Math::Div) || op.is(Math::Remainder) || op.is(Math::CeilDiv) || op.is(Math::FloorDiv)) &&
         !constant_of(op.operand(1));
}

/// More than the sums and multiples of positions, which read well where they are used and cost nothing there.
bool is_scalar_work(const Op& op) {
  if (!op.result()->type.is_scalar() || !op.is(OpKind::Elementwise) || op.is(Math::Convert)) return false;
  return op.is(Math::Select) || is_slow_division(op) || op.operand(0)->element().is_floating();
}

bool is_used_for_each_element(const Op& op) {
  return op.result()->type.is_scalar() && llvm::any_of(op.result()->uses(), [](const Use& use) {
           if (is_access(*use.user)) return !use.user->as<AccessAttributes>().shape.empty();
           return use.user->result_count() > 0 && use.user->regions().empty() && !use.user->result()->type.is_scalar();
         });
}

bool is_used_in_inner_loop(const Op& op) {
  return op.result()->type.is_scalar() && llvm::any_of(op.result()->uses(), [&](const Use& use) {
           const Op* loop = enclosing_loop(*use.user);
           return loop && op.block()->contains(loop->block());
         });
}

/// A scalar that would be printed several times for one use, and that a name explains.
bool is_repeated_in_text(const Op& op, int size) {
  const Value* value = op.result();
  return is_size_conversion(op) || op.is(OpKind::GridSize) ||
         (op.is(Math::Mul) && value->element().bits() == 64 && use_as(&Dimension::stride, value)) ||
         (size > 1 && (loop_ending_at(value) || is_top_of_clamp(value)));
}

/// Whether a load of one number can stand in the expression that uses it: that is computed once, whatever the values,
/// and before anything else happens.
bool is_used_at_once(const Op& load) {
  if (!load.is(OpKind::Load) || !load.result()->type.is_scalar() || !load.result()->name.empty() ||
      load.result()->uses().size() != 1)
    return false;
  const Access access = access_of(load);
  if (access.offsets || access.mask || !access.dimensions.empty()) return false;
  const Value* value = load.result();
  for (const Op* op = load.next();; op = op->next()) {
    if (op != value->uses()[0].user) {
      if (!is_pure(*op) && !op->is(OpKind::Load)) return false;
      continue;
    }
    if (op->is(OpKind::Yield)) return op->parent()->is(OpKind::If);
    if (!op->is(OpKind::Elementwise) || !op->result()->type.is_scalar() || op->operand(0)->element().is_bool() ||
        op->location != load.location)
      return false;
    value = op->result();
    if (!value->name.empty() || value->uses().size() != 1) return true;
  }
}

/// As where `y - 2` is passed for a parameter `y`.
bool is_shifted_namesake(const Op& op) {
  return (op.is(Math::Add) || op.is(Math::Sub)) && op.result()->type.is_scalar() && integer_of(op.operand(1)) &&
         op.operand(0)->name == op.result()->name;
}

}  // namespace

bool shares_divisor(const Op& op) {
  constexpr int64_t kFewestForEachDivisor = 8;
  if (!op.is(Math::Div) || !op.as<Arithmetic>().has_default_modes()) return false;
  const Value& result = *op.result();
  if (result.element() != Scalar::F32 || result.storage != Storage::Registers) return false;
  const Value* divisor = op.operand(1);
  const int64_t divisors = divisor->type.is_scalar() ? 1 : result.layout.sliced(divisor->shape()).registers();
  return divisors * kFewestForEachDivisor <= result.layout.registers();
}

bool may_multiply_by_one(const Op& op) {
  constexpr int64_t kFewestForEachFactor = 8, kMostFactors = 8;
  if (!op.is(Math::Mul) || !op.as<Arithmetic>().is_often_idle || op.operand(1)->storage != Storage::Registers)
    return false;
  const int64_t factors = op.operand(1)->layout.registers();
  return factors <= kMostFactors && factors * kFewestForEachFactor <= op.result()->layout.registers();
}

Inlining::Inlining(const Block& body) {
  llvm::DenseSet<const Value*> dividing, working;
  walk(body, [&](Op& op) {
    if (is_used_at_once(op)) {
      // Too long to be repeated.
      sizes_[op.result()] = sizes_.lookup(access_of(op).base) + kWorthRepeating + 1;
      return;
    }
    if (is_pure(op)) {
      int size = op.is(OpKind::Elementwise) && !op.is(Math::Convert);
      if (is_long_list(op)) size = static_cast<int>(op.operands().size());
      for (const Value* operand : op.operands()) size += sizes_.lookup(operand);
      const bool divides = is_slow_division(op) || llvm::any_of(op.operands(), [&](const Value* operand) {
                             return dividing.contains(operand);
                           });
      const bool works = is_scalar_work(op) ||
                         llvm::any_of(op.operands(), [&](const Value* operand) { return working.contains(operand); });
      if (should_inline(op, size) && !(divides && is_used_in_inner_loop(op)) &&
          !(works && is_used_for_each_element(op))) {
        if (works && op.result()->type.is_scalar()) working.insert(op.result());
        if (divides) dividing.insert(op.result());
        sizes_[op.result()] = size;
        return;
      }
    }
    for (const Value* operand : op.operands()) {
      llvm::SmallDenseSet<const Value*> counted;
      for (const Read& read : reads(operand)) {
        if (!counted.insert(read.variable).second) continue;
        LastRead& last = last_reads_[read.variable];
        const Op* reader = op.ancestor_in(read.variable->block());
        last = {reader, last.op == reader ? last.count + 1 : 1};
      }
    }
  });
}

Inlining Inlining::for_launcher(const Block& body) {
  constexpr int kLongestWithoutName = 4, kLongest = 16;
  Inlining choice;
  for (const Op* op : body.ops()) {
    if (op->is(OpKind::BlockCount)) continue;
    int size = op->is(OpKind::Elementwise) ? 1 : 0;
    for (const Value* operand : op->operands()) size += choice.sizes_.lookup(operand);
    const bool suits_variable = !op->result()->name.empty() || op->result()->uses().size() > 1;
    if (size <= (suits_variable ? kLongestWithoutName : kLongest)) choice.sizes_[op->result()] = size;
  }
  return choice;
}

bool Inlining::should_inline(const Op& op, int size) const {
  constexpr int kLongest = 24;
  const Value* value = op.result();
  if (op.is(OpKind::Constant) || op.is(OpKind::Assume) || value->storage == Storage::Rematerialized) return true;
  // Like a view, it only says where an element lies.
  if ((op.is(Math::Convert) && is_paired(op.operand(0))) || retypes_words(op)) return true;
  if (saturation_of(op)) return false;
  if (op.is(OpKind::Gather) || op.is(OpKind::Concatenate) || shares_divisor(op) || may_multiply_by_one(op))
    return false;
  if (!value->type.is_scalar() && !op.is(OpKind::Elementwise)) return true;
  if ((!value->name.empty() && !(size == 1 && is_shifted_namesake(op))) || size > kLongest) return false;
  const bool has_one_use = value->uses().size() == 1;
  if (value->type.is_scalar()) {
    // A value that reads a tile's register is taken before that is used again.
    if (op.is(OpKind::Reshape)) return defined_by(op.operand(0), OpKind::Reduce) && op.operand(0)->uses().size() == 1;
    return !is_repeated_in_text(op, size) && (has_one_use || size <= kWorthRepeating);
  }
  if (!has_one_use) return false;
  const Op& user = *value->uses()[0].user;
  if (user.is(Math::Convert) && (is_paired(value) || (is_paired(user.result()) && !op.is(Math::Convert)))) return false;
  const bool is_stretched = (user.is(OpKind::Elementwise) && user.result()->shape() != value->shape()) ||
                            (is_access(user) && user.as<AccessAttributes>().shape != value->shape());
  return user.block() == op.block() && !is_view(user) && !is_stretched;
}

bool Inlining::is_named_at_use(const Value* value) const {
  if (value->storage != Storage::Rematerialized || defined_by(value, OpKind::Broadcast)) return false;
  // Unsigned arithmetic, as in a hash, is defined also where its user would not have computed it.
  const bool is_shared = value->uses().size() > 1 && sizes_.lookup(value) > kWorthRepeating + 1 &&
                         (value->element() == Scalar::U32 || value->element() == Scalar::U64);
  return is_shared || !value->name.empty();
}

void Inlining::add_reads(const Value* value, bool is_pointwise, llvm::SmallVector<Read>& found) const {
  if (!value) return;
  if (!is_inlined(value)) return found.push_back({value, is_pointwise});
  const Op& op = *value->op();
  for (const Value* operand : op.operands())
    add_reads(operand, is_pointwise && (op.is(OpKind::Elementwise) || op.is(OpKind::Assume)), found);
}

llvm::SmallVector<Inlining::Read> Inlining::reads(const Value* value) const {
  llvm::SmallVector<Read> found;
  add_reads(value, true, found);
  return found;
}

llvm::SmallVector<Inlining::Read> Inlining::operand_reads(const Op& op) const {
  llvm::SmallVector<Read> found;
  for (const Value* operand : op.operands()) add_reads(operand, true, found);
  return found;
}

bool Inlining::dies_at(const Value* variable, const Op& op) const {
  const LastRead last = last_reads_.lookup(variable);
  return last.op == &op && (last.count == 1 || op.is(OpKind::Elementwise) || op.is(OpKind::If));
}

}  // namespace tile2cu::codegen
