// Source positions, and the two ways in which a compilation fails.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace tile2cu::ir {

/// A statement of the user's program. Code inlined from the language headers belongs to the statement that called it.
struct Statement {
  std::string file;
  int line = 0, column = 0;
  /// The statement on one line, without comments; of a loop or a branch, only the head.
  std::string text;
  /// The whole source line, for diagnostics.
  std::string source_line;
  /// In a function of the user's that is inlined: its name, and the statement that called it.
  std::string function;
  std::shared_ptr<const Statement> caller;
  /// That function is this one `return`, so the call says as much.
  bool is_whole_function = false;
};

/// Operations made from one execution of one statement share the pointer.
using Location = std::shared_ptr<const Statement>;

struct Diagnostic {
  Location location;
  std::string message;
};

/// The program breaks a rule or exceeds a limit.
class InputError : public std::runtime_error {
 public:
  InputError(Location where, const std::string& message) : std::runtime_error(message), location(std::move(where)) {}
  Location location;
};

/// A fault of the compiler. The pass manager fills in `pass` and `kernel`.
class InternalError : public std::logic_error {
 public:
  explicit InternalError(const std::string& message, Location where = {})
      : std::logic_error(message), location(std::move(where)) {}
  Location location;
  std::string pass, kernel;
};

}  // namespace tile2cu::ir
