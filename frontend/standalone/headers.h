// tile2cu's headers as one text, as nvcc reads them.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <set>
#include <string>
#include <vector>

namespace tile2cu::frontend {

bool is_own_header(llvm::StringRef name);

class JoinedHeaders {
 public:
  /// Appends the header in its place, after those that it includes, unless it is there already.
  void add(llvm::StringRef name);

  const std::string& text() const { return text_; }
  /// Whether that byte is from the language's headers, and not from those for generated code.
  bool is_language(size_t offset) const { return is_language_[offset]; }

 private:
  std::string text_;
  std::vector<bool> is_language_;
  std::set<std::string> added_;
};

}  // namespace tile2cu::frontend
