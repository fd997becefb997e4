#include "codegen/expression.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>

#include <array>
#include <charconv>
#include <cmath>

#include "codegen/names.h"

namespace tile2cu::codegen {
namespace {

using ir::Element;
using ir::Scalar;

Precedence precedence_of(llvm::StringRef operation) {
  return llvm::StringSwitch<Precedence>(operation)
      .Cases({"*", "/", "%"}, Precedence::Product)
      .Cases({"+", "-"}, Precedence::Sum)
      .Cases({"<<", ">>"}, Precedence::Shift)
      .Cases({"&", "|", "^"}, Precedence::Bitwise)
      .Case("&&", Precedence::And)
      .Case("||", Precedence::Or)
      .Default(Precedence::Comparison);
}

Expr signed_text(const std::string& text) {
  return {text, text.front() == '-' ? Precedence::Unary : Precedence::Primary};
}

llvm::StringRef without_parentheses(llvm::StringRef text) {
  int depth = 0;
  for (const char c : text.drop_back()) {
    depth += (c == '(') - (c == ')');
    if (depth == 0) return text;
  }
  return depth == 1 && text.ends_with(")") ? text.drop_front().drop_back() : text;
}

bool is_builtin(Element type) { return !type.is_floating() || type.scalar >= Scalar::F32; }

template <class T>
Expr real_literal(T value, const char* suffix) {
  if (!std::isfinite(value)) {
    const Expr special = signed_text(cat(std::signbit(value) ? "-" : "", std::isnan(value) ? "NAN" : "INFINITY"));
    return std::is_same_v<T, float> ? special : call("double", {special});
  }
  std::array<char, 32> digits{};
  const std::string text(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
  return signed_text(cat(text, text.find_first_of(".e") == std::string::npos ? ".0" : "", suffix));
}

}  // namespace

void add_reads(Reads& reads, const Reads& more) {
  for (const std::string& name : more) {
    if (!llvm::is_contained(reads, name)) reads.push_back(name);
  }
}

Expr::Expr(std::string code, Precedence binding) : text(std::move(code)), precedence(binding) {
  if (!text.empty() && !llvm::isDigit(text.front()) && llvm::all_of(text, is_word_character)) {
    reads.push_back(text);
  } else if (text.size() > strlen("warp")) {
    llvm::StringSet<> words;
    collect_words(text, words);
    for (const char* name : {"thread", "warp", "lane", "shared"}) {
      if (words.contains(name)) reads.emplace_back(name);
    }
  }
}

bool Expr::is_word() const {
  return llvm::all_of(text, [](char c) { return llvm::isAlnum(c) || c == '_' || c == '.'; });
}

std::optional<int64_t> Expr::as_number() const {
  int32_t value = 0;
  return llvm::StringRef(text).getAsInteger(10, value) ? std::nullopt : std::optional<int64_t>(value);
}

Expr Expr::at(Precedence least) const { return precedence < least ? cat("(", *this, ")") : *this; }

Expr Expr::respelled(std::string code, Precedence binding) const {
  Expr other(*this, binding);
  other.text = std::move(code);
  return other;
}

Expr& Expr::operator+=(const Expr& more) {
  text += more.text;
  add_reads(reads, more.reads);
  return *this;
}

Expr list(llvm::ArrayRef<Expr> items) {
  Expr all;
  for (const Expr& item : items) all += cat(&item == items.begin() ? "" : ", ", item);
  return all;
}

Expr number(int64_t value) { return value == INT64_MIN ? Expr("INT64_MIN") : signed_text(std::to_string(value)); }

Expr shifted(Expr a, int64_t amount) {
  const Expr whole = a;
  int64_t total = amount;
  while (a.precedence == Precedence::Sum) {
    const auto [rest, last] = llvm::StringRef(a.text).rsplit(' ');
    const auto addend = Expr(last).as_number();
    if (!addend || !(rest.ends_with(" +") || rest.ends_with(" -"))) break;
    total += rest.back() == '+' ? *addend : -*addend;
    a.text.resize(rest.size() - strlen(" +"));
    if (a.is_word()) a.precedence = Precedence::Primary;
  }
  const auto first = a.as_number();
  // A longer literal would have another type.
  const bool fits = std::abs(total + first.value_or(0)) <= INT32_MAX;
  if (!fits) std::tie(a, total) = std::pair(whole, amount);
  if (fits && first) return number(*first + total);
  if (total == 0) return a;
  return {cat(a.at(Precedence::Sum), total < 0 ? " - " : " + ", std::abs(total)), Precedence::Sum};
}

Expr binary(const Expr& a, llvm::StringRef operation, const Expr& b) {
  if (const auto amount = b.as_number(); amount > 0 && (operation == "+" || operation == "-"))
    return shifted(a, operation == "+" ? *amount : -*amount);
  const Precedence own = precedence_of(operation);
  Precedence left = own;
  auto right = static_cast<Precedence>(static_cast<int>(own) + 1);
  // Where few readers know the order, and compilers warn, it is spelled out.
  if (own == Precedence::Bitwise || own == Precedence::Shift) left = right = Precedence::Unary;
  if (own == Precedence::Comparison) left = right = Precedence::Sum;
  if (own == Precedence::And) right = own;
  if (own == Precedence::Or) right = Precedence::Bitwise;
  if (own == Precedence::Or && a.precedence != own) left = right;
  return {cat(a.at(left), " ", operation, " ", b.at(right)), own};
}

Expr unary(llvm::StringRef operation, const Expr& a) {
  const bool would_merge = operation == "-" && a.text.front() == '-';
  return {cat(operation, would_merge ? cat("(", a, ")") : a.at(Precedence::Unary)), Precedence::Unary};
}

Expr conditional(const Expr& condition, const Expr& a, const Expr& b) {
  return {cat(condition.at(Precedence::Or), " ? ", a.at(Precedence::Or), " : ", b), Precedence::Conditional};
}

Expr call(const Expr& function, llvm::ArrayRef<Expr> arguments) { return cat(function, "(", list(arguments), ")"); }

Expr assignment(const Expr& target, const Expr& value, bool is_left_operand) {
  llvm::StringRef rest = value.text;
  const bool is_binary = llvm::is_contained(
      {Precedence::Bitwise, Precedence::Shift, Precedence::Sum, Precedence::Product}, value.precedence);
  if (!is_left_operand || !is_binary || !rest.consume_front(target.text + " ")) return cat(target, " = ", value, ";");
  const auto [operation, right] = rest.split(' ');
  return cat(target, " ", operation, "= ", value.respelled(without_parentheses(right).str()), ";");
}

Expr plus(const Expr& a, const Expr& b) {
  if (b.empty() || b.text == "0") return a.empty() ? b : a;
  return a.empty() || a.text == "0" ? b : binary(a, "+", b);
}

Expr both(const Expr& a, const Expr& b) { return a.empty() ? b : b.empty() ? a : binary(a, "&&", b); }

std::string type_name(Element type) {
  static constexpr std::array kNames{"void",     "bool",    "int8_t",   "uint8_t", "int16_t", "uint16_t", "int",
                                     "unsigned", "int64_t", "uint64_t", "e2m1",    "e8m0",    "ue5m3",    "e4m3",
                                     "e5m2",     "f16",     "bf16",     "tf32",    "float",   "double"};
  return cat(type.is_const ? "const " : "", kNames.at(static_cast<size_t>(type.scalar)),
             std::string(type.indirections, '*'));
}

std::string constant_declaration(Element type, llvm::StringRef name) {
  return type.is_pointer() ? cat(type_name(type), " const ", name) : cat("const ", type_name(type), " ", name);
}

Expr literal(Element type, ir::Constant value) {
  if (type.is_pointer()) {
    return value.integer == 0 ? call(cat("static_cast<", type_name(type), ">"), {"nullptr"})
                              : cast(literal(Scalar::I64, value), Scalar::I64, type);
  }
  switch (type.scalar) {
    case Scalar::Bool:
      return value.integer ? "true" : "false";
    case Scalar::I32:
      return value.integer == INT32_MIN ? Expr("INT32_MIN") : number(value.integer);
    case Scalar::U32:
      return cat(value.integer, "u");
    case Scalar::U64:
      return cat("uint64_t(", static_cast<uint64_t>(value.integer), "u)");
    case Scalar::F32:
      return real_literal(static_cast<float>(value.real), "f");
    case Scalar::F64:
      return real_literal(value.real, "");
    default:
      return type.is_floating() ? cast(literal(Scalar::F32, value), Scalar::F32, type)
                                : call(type_name(type), {number(value.integer)});
  }
}

Expr cast(const Expr& value, Element from, Element to) {
  if (from == to) return value;
  if (!is_builtin(from) || !is_builtin(to)) return call(cat("convert<", type_name(to), ">"), {value});
  if (!to.is_pointer())
    return call(type_name(to),
                {from.is_pointer() && !to.is_bool() && to.bits() < 64 ? call("uint64_t", {value}) : value});
  const Expr source = from.is_pointer() || from.bits() == 64 ? value : call("int64_t", {value});
  // Only a C cast also drops const.
  if (from.is_const && (!to.is_const || to.indirections > 1))
    return {cat("(", type_name(to), ")", source.at(Precedence::Unary)), Precedence::Unary};
  return call(cat("reinterpret_cast<", type_name(to), ">"), {source});
}

}  // namespace tile2cu::codegen
