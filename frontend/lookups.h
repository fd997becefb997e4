// Tells the cache of every path that the parser looks at.
#pragma once

namespace clang {
class CompilerInstance;
}  // namespace clang

namespace tile2cu::frontend {

/// Notes the compiler's include folders, and each path that it tries from now on.
void note_lookups_of(clang::CompilerInstance& compiler);

}  // namespace tile2cu::frontend
