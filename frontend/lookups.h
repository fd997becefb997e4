// Lists every path that a build looks at, found or not, so that a cache can tell when it would be read otherwise.
// The list goes to the file that TILE2CU_LOOKUPS names: an inode number, or 0, a space, the path and a null byte.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace clang {
class CompilerInstance;
}  // namespace clang

namespace tile2cu::frontend {

void note_lookup(llvm::StringRef path);

/// Notes the installation, the compiler's include folders, and each path that it tries from now on.
void note_lookups_of(clang::CompilerInstance& compiler);

}  // namespace tile2cu::frontend
