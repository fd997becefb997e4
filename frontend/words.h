// Source text word by word.
#pragma once

#include <clang/Basic/CharInfo.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

#include "ir/base/text.h"

namespace tile2cu::frontend {

/// Such as `__device__` or `__attribute__((always_inline))`, which do not change what code computes.
inline bool is_part_of_specifier(llvm::StringRef token) {
  return llvm::is_contained({"__host__", "__device__", "__tile__", "__forceinline__", "__noinline__", "__inline__",
                             "__inline", "inline", "__restrict__", "__restrict", "__attribute__", "always_inline",
                             "noinline", "unused", "_Pragma", "\"unroll\"", "(", ")"},
                            token);
}

/// The names, without telling code from comments.
inline void for_each_word(llvm::StringRef text, llvm::function_ref<void(llvm::StringRef)> visit) {
  while (!(text = text.drop_until(is_word_character)).empty()) {
    const llvm::StringRef word = text.take_while(is_word_character);
    if (!clang::isDigit(word.front())) visit(word);
    text = text.drop_front(word.size());
  }
}

}  // namespace tile2cu::frontend
