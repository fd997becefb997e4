// Finds identifiers in generated code, to keep them apart from the program's.
#pragma once

#include <llvm/ADT/StringSet.h>

#include <set>
#include <string>

namespace tile2cu::codegen {

/// Adds the identifiers in `code` to `words`, leaving out comments.
void collect_words(llvm::StringRef code, llvm::StringSet<>& words);

/// Those of `variables` that `code` also uses as the name of a function or a template, which they would hide.
std::set<std::string> hiding_names(llvm::StringRef code, const llvm::StringSet<>& variables);

/// `code` with its calls of functions named like `rivals` qualified. The toolkit's 8- and 16-bit types are global, so
/// an argument of one would otherwise bring the program's own global functions into the choice.
std::string qualify_calls(llvm::StringRef code, const std::set<std::string>& rivals);

}  // namespace tile2cu::codegen
