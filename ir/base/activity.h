// Tells, after a fault of the compiler, what it was working on.
#pragma once

#include <string>
#include <utility>

#include "ir/base/diagnostics.h"

namespace tile2cu::ir {

/// A pass at work on a kernel. Activities nest, and the innermost one is blamed.
class Activity {
 public:
  Activity(std::string pass, std::string kernel, Location where);
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  ~Activity();

  /// Of this thread; null if there is none.
  static const Activity* innermost();
  /// The work has come to this statement.
  static void reach(const Location& statement);

  /// Throws the exception that is being handled, with what it did not say of pass, kernel and place. Any but an
  /// `InputError` becomes an `InternalError`.
  [[noreturn]] void rethrow() const;

  const std::string pass, kernel;
  Location location;

 private:
  Activity* outer_;
};

template <class Work>
auto in_activity(std::string pass, std::string kernel, Location where, Work work) {
  Activity activity(std::move(pass), std::move(kernel), std::move(where));
  try {
    return work();
  } catch (...) {
    activity.rethrow();
  }
}

}  // namespace tile2cu::ir
