#include "codegen/constants.h"

#include <llvm/ADT/STLExtras.h>

namespace tile2cu::codegen {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

/// The type under which a constant is declared.
Element declared_type(Element type, Constant value) {
  const bool is_int = type.is_integer() && !type.is_bool() &&
                      value.integer >= (type.is_signed_integer() ? -INT32_MAX : 0) && value.integer <= INT32_MAX;
  return is_int ? Scalar::I32 : type;
}

/// `kStages`, or `kKeysStages` if the queues differ.
std::string stages_name(const Kernel& kernel, const Queue& queue) {
  const auto differs = [&](const Queue& other) {
    return other.stages > 1 && other.stages != queue.stages && !other.holds_sums;
  };
  const bool is_alone = !queue.holds_sums && llvm::none_of(kernel.schedule.queues, differs);
  return cat("k", is_alone ? "" : llvm::convertToCamelFromSnakeCase(queue.name, /*capitalizeFirst=*/true), "Stages");
}

}  // namespace

void Constants::declare(const std::string& name, Element type, Constant value, Writer& out, llvm::StringRef otherwise) {
  // The 16-bit types cannot be constexpr.
  if (name.empty() || type.is_pointer() || (type.is_floating() && type.scalar < Scalar::F32)) return;
  const Element declared = declared_type(type, value);
  const auto [entry, is_new] = names_.try_emplace({name, literal(declared, value).text});
  if (!is_new) return;
  entry->second = out.name(otherwise.empty() ? name : cat(name, "|", otherwise));
  out.define("constexpr " + type_name(declared), entry->second, entry->first.second);
}

void Constants::declare(const Kernel& kernel, Writer& out) {
  for (const auto& [name, length] : kernel.signature.constants) declare(name, Scalar::I64, {length}, out);
  for (const Block* block : {&kernel.body, &kernel.schedule.host}) {
    for (const Op* op : collect(*block, OpKind::Constant))
      declare(op->result()->name, op->result()->element(), op->as<Constant>(), out);
  }
  const auto declare_own = [&](const std::string& name, int value) {
    const int parts = kernel.schedule.parts;
    declare(name, Scalar::I32, {value}, out,
            parts > 1 ? cat(name, parts == 2 ? "OfHalves" : "OfQuarters") : cat(name, "_", kernel.target().name));
  };
  for (const Queue& queue : kernel.schedule.queues) {
    if (queue.stages > 1) declare_own(stages_name(kernel, queue), queue.stages);
  }
  if (kernel.schedule.threads() > kernel.schedule.warps * kWarpSize)
    declare_own("kConsumerWarps", kernel.schedule.warps);
}

Expr Constants::named(const std::string& name, int64_t value) const {
  const auto found = names_.find({name, cat(value)});
  return found == names_.end() ? number(value) : Expr(found->second);
}

Expr Constants::stages(const Kernel& kernel, const Queue& queue) const {
  return named(stages_name(kernel, queue), queue.stages);
}

Expr Constants::in_consumer_warps(const Kernel& kernel, int64_t count) const {
  const int warps = kernel.schedule.warps;
  if (kernel.schedule.threads() == warps * kWarpSize || count % warps != 0) return number(count);
  const Expr name = named("kConsumerWarps", warps);
  return count == warps ? name : binary(name, "*", number(count / warps));
}

Expr Constants::plain(const Value* constant) const {
  const Constant value = constant->op()->as<Constant>();
  const Expr text = literal(declared_type(constant->element(), value), value);
  const auto named = names_.find({constant->name, text.text});
  return named == names_.end() ? text : Expr(named->second);
}

Expr Constants::exact(const Value* constant) const {
  const Constant value = constant->op()->as<Constant>();
  const Element declared = declared_type(constant->element(), value);
  const Expr text = plain(constant);
  return text.text == literal(declared, value).text ? literal(constant->element(), value)
                                                    : cast(text, declared, constant->element());
}

Expr Constants::length(const Kernel& kernel, const Type& tile, int axis) const {
  const llvm::StringRef spelled = tile.length_name(axis);
  if (spelled.empty()) return number(tile.shape[axis]);
  // A constant may have another name in the output.
  Expr text;
  for (llvm::StringRef rest = spelled; !rest.empty();) {
    const llvm::StringRef word = rest.take_front(std::max<size_t>(rest.take_while(is_word_character).size(), 1));
    rest = rest.drop_front(word.size());
    const auto& known = kernel.signature.constants;
    const auto constant = llvm::find_if(known, [&](const NamedLength& each) { return each.name == word; });
    text += constant == known.end() ? word.str() : named(constant->name, constant->length);
  }
  text.precedence = text.is_word()                                     ? Precedence::Primary
                    : spelled.find_first_of("+-") == std::string::npos ? Precedence::Product
                                                                       : Precedence::Sum;
  return shifted(text, 0);
}

}  // namespace tile2cu::codegen
