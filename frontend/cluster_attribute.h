// `[[tile2cu::cluster(N)]]`, which Clang does not know.
#pragma once

namespace clang {
class Decl;
class Expr;
class Preprocessor;
}  // namespace clang

namespace tile2cu::frontend {

/// Makes the parser keep the attribute, as an annotation.
void accept_cluster_attribute(clang::Preprocessor& preprocessor);

/// Its argument; null without one. Reports a wrong number of them.
const clang::Expr* cluster_size(const clang::Decl& declaration);

}  // namespace tile2cu::frontend
