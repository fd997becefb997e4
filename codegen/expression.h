// C++ expressions as text that knows how tightly it binds, so that parentheses appear only where they are needed.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Support/raw_ostream.h>

#include <string>

#include "ir/math.h"

namespace tile2cu::codegen {

enum class Precedence : uint8_t { Conditional, Or, And, Bitwise, Comparison, Shift, Sum, Product, Unary, Primary };

struct Expr {
  std::string text;
  Precedence precedence = Precedence::Primary;

  Expr() = default;
  Expr(std::string code, Precedence binding = Precedence::Primary)  // NOLINT(google-explicit-constructor)
      : text(std::move(code)), precedence(binding) {}
  Expr(const char* code) : text(code) {}  // NOLINT(google-explicit-constructor)

  bool empty() const { return text.empty(); }
  /// A name or a number.
  bool is_word() const;
  /// In parentheses if it binds less tightly than `least`.
  std::string at(Precedence least) const;
};

llvm::raw_ostream& operator<<(llvm::raw_ostream& stream, const Expr& expression);

Expr number(int64_t value);
Expr binary(const Expr& a, llvm::StringRef operation, const Expr& b);
Expr unary(llvm::StringRef operation, const Expr& a);
Expr conditional(const Expr& condition, const Expr& a, const Expr& b);
Expr call(llvm::StringRef function, llvm::ArrayRef<Expr> arguments);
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
