// C++ expressions as text that knows which variables it reads, and how tightly it binds, so that parentheses appear
// only where they are needed.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include <string>

#include "ir/base/text.h"
#include "ir/math.h"

namespace tile2cu::codegen {

enum class Precedence : uint8_t { Conditional, Or, And, Bitwise, Comparison, Shift, Sum, Product, Unary, Primary };

/// Each once.
using Reads = llvm::SmallVector<std::string, 0>;
void add_reads(Reads& reads, const Reads& more);

/// An expression, or any other piece of code. Put pieces together with `cat` and the functions below: by way of `text`
/// the variables are lost, and the writer leaves out the declarations and parameters that nothing reads.
struct Expr {
  std::string text;
  Precedence precedence = Precedence::Primary;
  /// The variables in it.
  Reads reads;

  Expr() = default;
  /// One name, or fixed code, which has no variables but `thread`, `warp`, `lane` and `shared`.
  Expr(std::string code, Precedence binding = Precedence::Primary);  // NOLINT(google-explicit-constructor)
  Expr(const char* code) : Expr(std::string(code)) {}                // NOLINT(google-explicit-constructor)
  Expr(llvm::StringRef code) : Expr(code.str()) {}                   // NOLINT(google-explicit-constructor)
  Expr(const char* code, Precedence binding) : Expr(std::string(code), binding) {}
  Expr(Expr code, Precedence binding) : Expr(std::move(code)) { precedence = binding; }

  bool empty() const { return text.empty(); }
  /// A name or a number.
  bool is_word() const;
  /// If it is an `int` literal.
  std::optional<int64_t> as_number() const;
  /// In parentheses if it binds less tightly than `least`.
  Expr at(Precedence least) const;
  /// Other code with the same variables.
  Expr respelled(std::string code, Precedence binding = Precedence::Primary) const;
  Expr& operator+=(const Expr& more);
};

/// The parts one after another; an `Expr` if one of them is.
template <class... Parts>
auto cat(const Parts&... parts) {
  if constexpr ((std::is_same_v<Parts, Expr> || ...)) {
    Expr code;
    const auto append = [&]<class Part>(const Part& part) {
      if constexpr (std::is_same_v<Part, Expr>) {
        code += part;
      } else {
        code += Expr(tile2cu::cat(part));
      }
    };
    (append(parts), ...);
    return code;
  } else {
    return tile2cu::cat(parts...);
  }
}

/// With commas between them.
Expr list(llvm::ArrayRef<Expr> items);

Expr number(int64_t value);
/// `a + amount`, with one literal for all that a sum ends in: `y + 4` for `y - 1 + 5`.
Expr shifted(Expr a, int64_t amount);
Expr binary(const Expr& a, llvm::StringRef operation, const Expr& b);
Expr unary(llvm::StringRef operation, const Expr& a);
Expr conditional(const Expr& condition, const Expr& a, const Expr& b);
Expr call(const Expr& function, llvm::ArrayRef<Expr> arguments);
/// The statement; `a += b;` for `a = a + b;`, if `value` is one operation whose left operand is a variable.
Expr assignment(const Expr& target, const Expr& value, bool is_left_operand);
/// `a + b` and `a && b`, where an empty expression stands for 0 and for true.
Expr plus(const Expr& a, const Expr& b);
Expr both(const Expr& a, const Expr& b);

std::string type_name(ir::Element type);
/// Declares a name that cannot be assigned.
std::string constant_declaration(ir::Element type, llvm::StringRef name);
/// Of exactly that type.
Expr literal(ir::Element type, ir::Constant value);
Expr cast(const Expr& value, ir::Element from, ir::Element to);

}  // namespace tile2cu::codegen
