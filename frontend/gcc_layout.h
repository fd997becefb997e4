// Has Clang lay classes out as GCC does.
#pragma once

#include <clang/AST/ASTMutationListener.h>

namespace tile2cu::frontend {

/// A derived class may use the padding at the end of a base that is no POD. Since C++20, GCC counts a class among those
/// if it declares any constructor; Clang only if one has a body.
class GccLayout : public clang::ASTMutationListener {
 public:
  void CompletedTagDefinition(const clang::TagDecl* tag) override;
};

}  // namespace tile2cu::frontend
