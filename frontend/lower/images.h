// Constants as the bytes that they have in memory, and the definitions that put them there.
#pragma once

#include <clang/AST/APValue.h>

#include "frontend/lower/types.h"

namespace tile2cu::frontend {

using Bytes = std::vector<uint8_t>;

/// Empty if the value holds a pointer other than null.
std::optional<Bytes> image_of(const clang::APValue& value, clang::QualType type, const clang::ASTContext& context);

/// Writes a number of that type at `offset`.
void write_number(Bytes& bytes, int64_t offset, ir::Element type, ir::Constant number);
/// The scalar of that type at the start of `bytes`.
ir::Value* read_number(ir::Builder& builder, llvm::ArrayRef<uint8_t> bytes, ir::Element type);

/// Defines a `__device__` variable that has room for a `type`, and starts with `bytes` and then zeros. Its own type is
/// made of built-in numbers, since the program's may be local to a function.
std::string define_variable(llvm::StringRef name, clang::QualType type, llvm::ArrayRef<uint8_t> bytes, bool is_const,
                            const Types& types);

}  // namespace tile2cu::frontend
