#include "frontend/rewrite/prefixed_names.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <array>

namespace tile2cu::frontend {
namespace {

constexpr auto kPrefixed = std::to_array<llvm::StringRef>({"runtime", "emulator", "by_address", "Kernel", "Value",
                                                           "Template", "configure", "launch_tile_kernel", "launcher",
                                                           "tile_launcher", "dynamic_shared", "static_shared"});

}  // namespace

std::string with_prefixed_names(llvm::StringRef text, const std::set<std::string>& macros) {
  constexpr llvm::StringLiteral kScope = "tile2cu";
  std::string result;
  for (size_t found = text.find(kScope); found != llvm::StringRef::npos; found = text.find(kScope)) {
    result += text.take_front(found + kScope.size());
    text = text.drop_front(found + kScope.size());
    while (text.consume_front("::")) {
      const llvm::StringRef word = text.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
      result += llvm::is_contained(kPrefixed, word) && macros.contains(word.str()) ? "::tile2cu_" : "::";
      result += word;
      text = text.drop_front(word.size());
    }
  }
  return result + text.str();
}

}  // namespace tile2cu::frontend
