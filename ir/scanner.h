// The words, numbers and punctuation of the IR's text. Lines matter, and `//` starts a comment.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <string>

#include "ir/base/diagnostics.h"

namespace tile2cu::ir {

class Scanner {
 public:
  Scanner(llvm::StringRef text, std::string file) : rest_(text), file_(std::move(file)) { start_line(); }

  bool at_end() const { return rest_.empty(); }
  bool at_end_of_line();
  /// Goes to the next line that holds anything.
  void end_line();

  bool starts_with(llvm::StringRef punctuation);
  /// Takes the punctuation if it comes next.
  bool take(llvm::StringRef punctuation);
  void expect(llvm::StringRef punctuation);

  /// All up to the next space or punctuation; may be empty.
  llvm::StringRef peek_word();
  bool take_word(llvm::StringRef wanted);
  llvm::StringRef word();
  int64_t integer();
  double real();
  /// As `in_quotes` writes it.
  std::string quoted();

  const Location& location() const { return location_; }
  [[noreturn]] void refuse(const std::string& message) const;

 private:
  void start_line();

  llvm::StringRef rest_;
  std::string file_;
  int line_ = 1;
  Location location_;
};

}  // namespace tile2cu::ir
