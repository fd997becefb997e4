// The parameters that say whether the function of a `map` has anything to do for an element.
#pragma once

#include <clang/AST/Decl.h>
#include <llvm/ADT/SmallVector.h>

namespace tile2cu::frontend {

/// The positions of integer or bool parameters, if the function returns nothing and has no effect while all of them are
/// zero: its body is `if (a) ...; if (b && ...) ...`, or starts with `if (!a) return;`. Else empty.
llvm::SmallVector<unsigned, 2> guards_of(const clang::FunctionDecl& function);

}  // namespace tile2cu::frontend
