// What the ordinary CUDA of `map` and `per_thread` does, with all that it calls.
#pragma once

#include <clang/AST/DeclCXX.h>

#include "frontend/lower/refusal.h"

namespace tile2cu::frontend {

/// A rule that is broken in code which the interpreter does not run.
class PlacedRefusal : public Refusal {
 public:
  PlacedRefusal(clang::SourceLocation place, const std::string& message) : Refusal(message), where(place) {}
  clang::SourceLocation where;
};

template <class... Parts>
[[noreturn]] void refuse_at(clang::SourceLocation where, const Parts&... parts) {
  throw PlacedRefusal(where, cat(parts...));
}

enum class Threading : uint8_t { map, per_thread };

struct ThreadEffects {
  bool accesses_memory = false;
  bool joins_threads = false;
  /// In the program's own code.
  bool has_loop = false;
  /// Those that are not constant.
  std::vector<const clang::VarDecl*> static_locals;
  /// The hints in it, which nothing reads.
  std::vector<clang::SourceLocation> hints;
};

/// Refuses what would depend on the schedule, such as `threadIdx`. `site` is where the function is passed.
ThreadEffects inspect_thread_code(const clang::FunctionDecl& function, Threading threading, clang::SourceLocation site);

/// Refuses a use that may change a variable which the lambda captures by reference.
void require_only_read(const clang::CXXRecordDecl& closure, const clang::ValueDecl& variable);

}  // namespace tile2cu::frontend
