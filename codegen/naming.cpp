#include "codegen/naming.h"

#include <llvm/ADT/STLExtras.h>

#include <set>

#include "ir/analysis/effects.h"
#include "ir/base/text.h"
#include "ir/builder.h"
#include "ir/pairs.h"

namespace tile2cu::codegen {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

const char* noun_for(Math math) {
  switch (math) {
    case Math::Add:
      return "sum";
    case Math::Sub:
      return "difference";
    case Math::Mul:
    case Math::MulHi:
      return "product";
    case Math::Div:
    case Math::FloorDiv:
    case Math::CeilDiv:
      return "quotient";
    case Math::Remainder:
      return "rest";
    case Math::Max:
    case Math::MaxNan:
      return "maximum";
    case Math::Min:
    case Math::MinNan:
      return "minimum";
    case Math::Abs:
      return "magnitude";
    case Math::Negate:
      return "negated";
    case Math::And:
    case Math::Or:
    case Math::Xor:
    case Math::Not:
    case Math::ShiftLeft:
    case Math::ShiftRight:
      return "bits";
    case Math::Select:
      return "chosen";
    case Math::Offset:
      return "pointer";
    default:
      return "result";
  }
}

/// The name of the nearest variable that `value` is computed from; empty if there is none near.
std::string source_name(const Value* value) {
  constexpr int kFarthest = 6;
  for (int step = 0; step < kFarthest && !constant_of(value); ++step) {
    const Op* op = value->op();
    if (!value->name.empty() || !op) return value->name;
    if (is_access(*op)) return array_name(*op);
    if (op->is(OpKind::Slot)) return buffer_of(value).name;
    const auto operands = op->operands().drop_front(op->is(Math::Select));
    const auto* next = llvm::find_if(operands, [&](const Value* operand) {
      return !constant_of(operand) && (value->type.is_scalar() || !operand->type.is_scalar());
    });
    if (next == operands.end()) break;
    value = *next;
  }
  return {};
}

std::string prefixed(llvm::StringRef prefix, llvm::StringRef noun) {
  return prefix.empty() ? noun.str() : cat(prefix, "_", noun);
}

/// The only operation that uses `value`, past views; else null.
const Op* sole_user(const Value* value) {
  while (value->uses().size() == 1 && is_view(*value->uses()[0].user)) value = value->uses()[0].user->result();
  return value->uses().size() == 1 ? value->uses()[0].user : nullptr;
}

/// `halo_0_1` where the offsets are known, else `halo_window`.
std::string window_name(const Op& window) {
  const std::string& whole = buffer_of(window.operand(0)).name;
  const auto offsets = window.operands().drop_front();
  if (llvm::any_of(offsets, [](const Value* offset) { return integer_of(offset).value_or(-1) < 0; }))
    return whole + "_window";
  return cat(whole, "_at_", join(offsets, "_", [](const Value* offset) { return *integer_of(offset); }));
}

/// What a reduction takes in, if one name says it; else empty.
std::string term_name(const Value* value) {
  const Op* op = value->op();
  if (!value->name.empty() || !op) return value->name;
  if (op->is(Math::Mul) && op->operand(0) == op->operand(1)) return "squares";
  if (op->is(OpKind::Sum)) {
    const Term term = op->as<Summation>().term;
    if (term == Term::Element) return term_name(op->operand(0));
    return term == Term::Distance                                      ? "distances"
           : term == Term::Product && op->operand(0) != op->operand(1) ? "products"
                                                                       : "squares";
  }
  if (op->is(Math::Select)) return term_name(op->operand(1));
  if (op->is(Math::Convert) || op->is(OpKind::Reduce) || is_view(*op)) return term_name(op->operand(0));
  if (op->is(OpKind::Elementwise)) return {};
  const std::string source = source_name(value);
  return source.substr(0, source.find("_by_warp"));
}

std::string reduction_name(const Value* value) {
  const Op& op = *value->op();
  const Op* function = defined_by(op.region().yield()->operand(value->index()), OpKind::Elementwise);
  const Op* user = sole_user(value);
  std::string noun = function ? noun_for(function->as<Arithmetic>().math) : "reduced";
  if (noun == "maximum" || noun == "minimum") noun.resize(strlen("max"));
  if (user && user->is(OpKind::Reduce)) noun = "partial";
  return prefixed(term_name(op.operand(value->index())), noun);
}

/// `query` for `first_query`.
std::string without_first(llvm::StringRef name) {
  name.consume_front("first_");
  return name.str();
}

/// One word for what a dimension of an access counts.
std::string dimension_noun(const Op& op, size_t number) {
  const Access access = access_of(op);
  const Dimension& dimension = access.dimensions[number];
  const size_t count = access.dimensions.size();
  if (count <= 2) return count == 1 ? "index" : number == 0 ? "row" : "column";
  // Beyond a matrix only the program knows which dimension is which.
  const std::string origin = dimension.origin ? without_first(source_name(dimension.origin)) : "";
  if (!llvm::is_contained({"", "first", "start", "origin", "offset"}, llvm::StringRef(origin))) return origin;
  const Value* tile = op.result_count() ? op.result() : access.shared ? access.shared : access.data;
  const bool is_whole =
      !dimension.origin && tile && dimension.axis >= 0 && tile->shape() == op.as<AccessAttributes>().shape;
  const llvm::StringRef length = is_whole ? tile->type.length_name(dimension.axis) : "";
  if (length.size() == 1) return length.lower();
  const auto is_single = [&](const Dimension& each) {
    return each.axis < 0 || op.as<AccessAttributes>().shape[each.axis] == 1;
  };
  if (!llvm::all_of(llvm::drop_end(access.dimensions, 2), is_single))
    return number + 1 == count ? "inner" : cat("index_", number);
  return number + 1 == count ? "column" : number + 2 == count ? "row" : count == 3 ? "matrix" : cat("index_", number);
}

/// A name from what a scalar serves for; empty if that says nothing.
std::string purpose_name(const Value* value) {
  if (const auto stride = use_as(&Dimension::stride, value))
    return dimension_noun(*stride->first, stride->second) + "_stride";
  if (const Op* loop = loop_ending_at(value)) return prefixed(without_first(loop->region().argument(0)->name), "end");
  if (is_top_of_clamp(value)) return prefixed(source_name(value), "limit");
  if (const auto origin = use_as(&Dimension::origin, value))
    return "first_" + dimension_noun(*origin->first, origin->second);
  return {};
}

/// What the first side of a branch loads for this result, as for a load that runs ahead; else null.
const Value* guarded_load(const Value* value) {
  const Op* branch = defined_by(value, OpKind::If);
  const Value* first = branch ? branch->region(0).yield()->operand(value->index()) : nullptr;
  return first && defined_by(first, OpKind::Load) && first->block() == &branch->region(0) ? first : nullptr;
}

}  // namespace

std::optional<std::pair<const Op*, size_t>> use_as(Value* Dimension::* part, const Value* value) {
  for (const Use& use : value->uses()) {
    if (!is_access(*use.user)) continue;
    const Access access = access_of(*use.user);
    const auto* found = llvm::find_if(access.dimensions, [&](const Dimension& each) { return each.*part == value; });
    if (found != access.dimensions.end()) return {{use.user, found - access.dimensions.begin()}};
  }
  return std::nullopt;
}

const Op* loop_ending_at(const Value* value) {
  const auto* use =
      llvm::find_if(value->uses(), [](const Use& each) { return each.user->is(OpKind::For) && each.index == 1; });
  return use == value->uses().end() ? nullptr : use->user;
}

bool is_size_conversion(const Op& op) {
  const Op* inner = op.is(Math::Convert) ? defined_by(op.operand(0), Math::Convert) : nullptr;
  return inner && op.result()->type == Type{Scalar::I64} && inner->result()->element() == Scalar::U32 &&
         inner->operand(0)->element().is_integer() && !inner->operand(0)->name.empty();
}

const Op* inner_of_clamp(const Op& op) {
  const Op* inner = op.is(Math::Min) ? defined_by(op.operand(0), Math::Max) : nullptr;
  return inner && op.result()->element().bytes() >= 4 && op.result()->element() != Scalar::TF32 &&
                 op.as<Arithmetic>().has_default_modes() && inner->as<Arithmetic>().has_default_modes()
             ? inner
             : nullptr;
}

bool is_top_of_clamp(const Value* value) {
  return llvm::any_of(value->uses(), [](const Use& use) { return use.index == 1 && inner_of_clamp(*use.user); });
}

std::string name_for(const Value* value) {
  // A view that the program named has no variable, and passes its name on.
  for (const Value* seen = value;; seen = seen->uses()[0].user->result()) {
    if (!seen->name.empty()) return seen->name;
    if (seen->uses().size() != 1 || !is_view(*seen->uses()[0].user) || seen->uses()[0].user->result()->type.is_scalar())
      break;
  }
  const Op* op = value->op();
  if (!op) {
    const auto iter_arg = carried(value);
    return iter_arg && guarded_load(iter_arg->initial_value()) ? name_for(iter_arg->initial_value()) : "carried";
  }
  if (op->is(OpKind::GridSize)) return "blocks";
  const bool is_computed_scalar = value->type.is_scalar() && op->is(OpKind::Elementwise) && !is_size_conversion(*op);
  if (std::string name = is_computed_scalar ? purpose_name(value) : ""; !name.empty()) return name;
  if (op->is(Math::Convert) || op->is(Math::Bitcast)) {
    const Value* source = op->operand(0);
    while (source->name.empty() && defined_by(source, Math::Convert)) source = source->op()->operand(0);
    if (value->element().is_pointer()) return prefixed(source->name, "pointer");
    return cat(name_for(source), "_", is_paired(value) ? "pairs" : to_string(value->element()));
  }
  if (is_access(*op))
    return array_name(*op) + (op->is(OpKind::Atomic) ? "_before" : value->type.is_scalar() ? "_value" : "_tile");
  if (op->is(OpKind::ReadShared)) {
    if (const Op* window = defined_by(op->operand(0), OpKind::Window)) return window_name(*window);
    const Op* user = sole_user(value);
    const bool is_stored = user && is_access(*user) && access_of(*user).data && !user->is(OpKind::Load);
    return is_stored ? array_name(*user) + "_tile" : buffer_of(op->operand(0)).name;
  }
  if (is_combination(*op) && !is_scan(*op)) return reduction_name(value);
  if (op->is(OpKind::Sum)) {
    const Op* user = sole_user(value);
    return prefixed(term_name(value),
                    user && (is_combination(*user) || user->is(OpKind::SetSlice)) ? "partial" : "sum");
  }
  if (op->is(OpKind::Slide)) return "sliding_" + std::string(noun_for(op->as<Sliding>().math));
  if (op->is(OpKind::Pick)) {
    const llvm::StringRef array = llvm::StringRef(op->operand(1)->name).rtrim("0_");
    return array.empty() ? "chosen" : array.str();
  }
  if (op->is(OpKind::Permutation)) return "gathered";
  if (op->is(OpKind::Sort) || op->is(OpKind::Merge)) return value->index() == 0 ? "sorted" : "positions";
  if (op->is(OpKind::Concatenate)) return "joined";
  if (op->is(OpKind::Map)) return "mapped";
  if (is_scan(*op)) return "running";
  if (op->is(OpKind::Mma)) return "product";
  if (is_view(*op)) return name_for(op->operand(0)) + (value->type.is_scalar() ? "_value" : "_part");
  if (value->element().is_bool()) return "condition";
  if (op->is(OpKind::If)) return guarded_load(value) ? name_for(guarded_load(value)) : "chosen";
  return op->is(OpKind::Elementwise) ? noun_for(op->as<Arithmetic>().math) : "result";
}

std::string wish_for(const Value* value) {
  const std::string name = name_for(value);
  const Op* op = value->op() ? value->op() : value->block()->parent();
  llvm::SmallVector<std::string> wishes{name};
  if (!op) return name;
  const auto is_for_next_iteration = [](const Use& use) {
    return use.user->is(OpKind::Yield) && use.user->parent() && is_loop(*use.user->parent());
  };
  if (llvm::any_of(value->uses(), is_for_next_iteration)) wishes.push_back("next_" + name);
  if (goes_on_in_loop(value)) wishes.push_back("current_" + name);
  if (op->is(OpKind::ReadShared) && !defined_by(op->operand(0), OpKind::Window)) wishes.push_back(name + "_regrouped");
  if (op->location && !op->location->function.empty()) wishes.push_back(prefixed(op->location->function, name));
  if (op->is(OpKind::Elementwise)) {
    const auto is_namesake = [&](const Value* operand) { return source_name(operand) == name; };
    if (value->name.empty()) wishes.push_back(prefixed(source_name(value), name));
    if (op->is(Math::Convert) && !value->name.empty() && !value->element().is_pointer())
      wishes.push_back(prefixed(name, to_string(value->element())));
    if (llvm::any_of(op->operands(), is_namesake)) wishes.push_back("new_" + name);
  }
  if (op->is(OpKind::If) || is_loop(*op)) wishes.push_back((value->name.empty() ? "other_" : "current_") + name);
  // The last is the one that gets a number.
  wishes.push_back(name);
  return join(wishes, "|");
}

std::string wish_for(const Buffer& buffer, const Schedule& schedule) {
  const auto is_told_apart = [&](const Buffer* other) {
    return other->name == buffer.name && other->type.element != buffer.type.element;
  };
  if (buffer.type.element.is_pointer() || llvm::none_of(schedule.members, is_told_apart)) return buffer.name;
  return prefixed(buffer.name, to_string(buffer.type.element));
}

llvm::DenseSet<const Op*> peeled_ops(const Block& body) {
  const auto identity = [](const Op& op) {
    const Value* result = op.result();
    return std::tuple(op.location.get(), op.kind, result->name, to_string(result->type));
  };
  llvm::DenseSet<const Op*> peeled;
  for (Op* loop : collect(body, OpKind::For)) {
    std::set<decltype(identity(*loop))> inside;
    for (const Op* op : loop->region().ops()) {
      // Scalar arithmetic is also found before a loop because it was hoisted.
      const bool counts = op->result_count() == 1 && op->location && (!op->result()->type.is_scalar() || !is_pure(*op));
      if (counts && op->location != loop->location) inside.insert(identity(*op));
    }
    for (const Op* op = loop->previous(); op && !is_loop(*op) && !inside.empty(); op = op->previous()) {
      if (op->result_count() == 1 && inside.contains(identity(*op))) peeled.insert(op);
    }
  }
  return peeled;
}

bool goes_on_in_loop(const Value* value) {
  return llvm::any_of(value->uses(), [&](const Use& use) {
    if (!use.user->is(OpKind::For) || use.index < kLoopBounds) return false;
    const std::string& name = carried(*use.user, use.index - kLoopBounds).argument->name;
    return name.empty() || name == value->name;
  });
}

std::string subject_of(const Op& op) {
  if (is_access(op)) return array_name(op);
  if (op.is(OpKind::ReadShared) || op.is(OpKind::WriteShared)) return buffer_of(op.operand(0)).name;
  return op.result_count() ? name_for(op.result()) : "tile";
}

std::string position_wish(const Op& access, size_t dimension) {
  const std::string noun = dimension_noun(access, dimension);
  return cat(noun, "|", array_name(access), "_", noun);
}

}  // namespace tile2cu::codegen
