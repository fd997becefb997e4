#include "ir/scanner.h"

#include <llvm/ADT/StringExtras.h>

#include "ir/base/text.h"

namespace tile2cu::ir {

void Scanner::start_line() {
  for (; !at_end() && at_end_of_line(); ++line_) rest_ = rest_.split('\n').second;
  const llvm::StringRef text = rest_.split('\n').first.rtrim();
  location_ = std::make_shared<Statement>(Statement{file_, line_, 1, text.str(), text.str()});
}

bool Scanner::at_end_of_line() { return starts_with("\n") || starts_with("//") || at_end(); }

void Scanner::end_line() {
  if (!at_end_of_line()) refuse(cat("unexpected '", rest_.split('\n').first, "'"));
  start_line();
}

bool Scanner::starts_with(llvm::StringRef punctuation) {
  rest_ = rest_.ltrim(" \t\r");
  return rest_.starts_with(punctuation);
}

bool Scanner::take(llvm::StringRef punctuation) { return starts_with(punctuation) && rest_.consume_front(punctuation); }

void Scanner::expect(llvm::StringRef punctuation) {
  if (!take(punctuation)) refuse(cat("expected '", punctuation, "'"));
}

llvm::StringRef Scanner::peek_word() {
  return at_end_of_line() ? "" : rest_.take_front(rest_.find_first_of(" \t\r\n,:=*%@\"()[]{}"));
}

bool Scanner::take_word(llvm::StringRef wanted) { return peek_word() == wanted && take(wanted); }

llvm::StringRef Scanner::word() {
  const llvm::StringRef found = peek_word();
  if (found.empty()) refuse("expected a name");
  take(found);
  return found;
}

int64_t Scanner::integer() {
  int64_t number = 0;
  if (at_end_of_line() || rest_.consumeInteger(10, number)) refuse("expected an integer");
  return number;
}

double Scanner::real() {
  double number = 0;
  if (!llvm::to_float(word(), number)) refuse("expected a number");
  return number;
}

std::string Scanner::quoted() {
  expect("\"");
  std::string text;
  while (!rest_.consume_front("\"")) {
    const bool is_escaped = rest_.consume_front("\\");
    if (rest_.empty() || rest_.front() == '\n') refuse("the text has no closing quote");
    constexpr size_t kOctalDigits = 3;
    unsigned char byte = rest_.front();
    const bool is_octal = is_escaped && !rest_.take_front(kOctalDigits).getAsInteger(8, byte);
    text += static_cast<char>(is_escaped && !is_octal && byte == 'n'   ? '\n'
                              : is_escaped && !is_octal && byte == 't' ? '\t'
                                                                       : byte);
    rest_ = rest_.substr(is_octal ? kOctalDigits : 1);
  }
  return text;
}

void Scanner::refuse(const std::string& message) const { throw InputError(location_, message); }

}  // namespace tile2cu::ir
