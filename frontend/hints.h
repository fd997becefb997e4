// Lets Clang parse `[[cutile::hint(arch, key = value, ...)]]`.
#pragma once

namespace clang {
class Preprocessor;
}

namespace tile2cu::frontend {

/// Hints then reach the AST as `annotate("cutile.hint", arch, "key", value, ...)`.
void accept_hints(clang::Preprocessor& preprocessor);

}  // namespace tile2cu::frontend
