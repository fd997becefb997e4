// A lambda as the program wrote it, for a definition at the end of the file.
#pragma once

#include <clang/AST/DeclCXX.h>
#include <llvm/ADT/StringSet.h>

#include "frontend/lower/lower.h"

namespace tile2cu::frontend {

struct LambdaText {
  /// `template <...> `, or empty.
  std::string template_head;
  /// Without the parentheses.
  std::string parameters;
  /// ` -> type`, or empty.
  std::string result;
  /// With its braces. What `if constexpr` has discarded is left out, since it need not compile.
  std::string body;
  /// The unqualified names in these parts and in the macros that they use.
  llvm::StringSet<> names;
  /// Directives that give macros which change later the meaning they had at the lambda, and that undo this.
  std::string macros_before, macros_after;
};

/// Refuses a lambda that a macro's definition spells.
LambdaText read_lambda(const clang::CXXRecordDecl& closure, const LowerOptions& options);

}  // namespace tile2cu::frontend
