// How tile2cu ends when it cannot do what was asked, and how it says so.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>

#include "ir/base/diagnostics.h"

namespace tile2cu::driver {

enum class ExitStatus : uint8_t { bad_input = 1, wrong_call = 2, internal_fault = 70 };

/// An error without a place in the source. The message is empty if one has been printed already.
class Failure : public std::runtime_error {
 public:
  Failure(ExitStatus status, const std::string& message) : std::runtime_error(message), status(status) {}
  ExitStatus status;
};

/// In Clang's form: `file:line:column: severity: message`, the source line and a caret.
void print_diagnostic(llvm::StringRef severity, const ir::Location& location, llvm::StringRef message);

/// Runs `work` on a large stack and gives its result, or the status for whatever exception or signal ended it.
int run_guarded(const std::function<int()>& work);

}  // namespace tile2cu::driver
