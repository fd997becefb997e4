// Writes the guards of the sizes and offsets that generated code has built in.
#pragma once

#include "frontend/guards/guards.h"
#include "frontend/tile_code.h"

namespace clang {
class Preprocessor;
}  // namespace clang

namespace tile2cu::frontend {

/// For the program's classes and enumerations that these types are, hold or point to, as far as the end of the file can
/// name them and their members.
GuardList layout_guards(llvm::ArrayRef<clang::QualType> types, const clang::ASTContext& context,
                        const clang::Preprocessor& preprocessor);

}  // namespace tile2cu::frontend
