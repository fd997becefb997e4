// String building for printers and messages.
#pragma once

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/raw_ostream.h>

#include <string>

namespace tile2cu {

/// The parts printed one after another.
template <class... Parts>
std::string cat(const Parts&... parts) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  (stream << ... << parts);
  return text;
}

/// `print(item)` for each item, with `separator` between them.
template <class Range, class Print>
std::string join(const Range& items, llvm::StringRef separator, Print print) {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    text += tile2cu::cat(first ? "" : separator, print(item));
    first = false;
  }
  return text;
}

template <class Range>
std::string join(const Range& items, llvm::StringRef separator) {
  return join(items, separator, [](const auto& item) { return item; });
}

/// Of an identifier or a number.
inline bool is_word_character(char c) { return llvm::isAlnum(c) || c == '_' || !llvm::isASCII(c); }

/// As a C string literal.
inline std::string in_quotes(llvm::StringRef text) {
  std::string literal;
  llvm::raw_string_ostream(literal).write_escaped(text);
  return cat("\"", literal, "\"");
}

}  // namespace tile2cu
