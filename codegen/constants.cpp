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

}  // namespace

void Constants::declare(const std::string& name, Element type, Constant value, Writer& out) {
  // The 16-bit types cannot be constexpr.
  if (name.empty() || type.is_pointer() || (type.is_floating() && type.scalar < Scalar::F32)) return;
  const Element declared = declared_type(type, value);
  const auto [entry, is_new] = names_.try_emplace({name, literal(declared, value).text});
  if (!is_new) return;
  entry->second = out.name(name);
  out.define("constexpr " + type_name(declared), entry->second, entry->first.second);
}

void Constants::declare(const Kernel& kernel, Writer& out) {
  for (const auto& [name, length] : kernel.signature.constants) declare(name, Scalar::I64, {length}, out);
  for (const Block* block : {&kernel.body, &kernel.schedule.host}) {
    for (const Op* op : collect(*block, OpKind::Constant))
      declare(op->result()->name, op->result()->element(), op->as<Constant>(), out);
  }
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
    text += constant == known.end() ? word.str() : names_.at({constant->name, cat(constant->length)});
  }
  return {text, text.is_word()                                     ? Precedence::Primary
                : spelled.find_first_of("+-") == std::string::npos ? Precedence::Product
                                                                   : Precedence::Sum};
}

}  // namespace tile2cu::codegen
