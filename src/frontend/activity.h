// Tells, after a fault of the compiler, what it was working on.
#pragma once

#include <llvm/Support/PrettyStackTrace.h>

#include "ir/diagnostic.h"

namespace tile2cu::frontend {

/// Runs `work`. Any exception but an `InputError` leaves as an `InternalError` that names its pass, kernel and
/// location; for a signal the same is on LLVM's stack of activities.
template <class Work>
auto in_activity(const std::string& pass, const std::string& kernel, const ir::Location& location, Work work) {
  std::string description = "in pass '" + pass + "'";
  if (location) {
    description += ", kernel '" + kernel + "', at " + location->file + ":" + std::to_string(location->line) + ": " +
                   location->source_line;
  }
  const llvm::PrettyStackTraceString entry(description.c_str());
  try {
    return work();
  } catch (const ir::InputError& error) {
    throw ir::InputError(error.location ? error.location : location, error.what());
  } catch (ir::InternalError& error) {
    if (error.pass.empty()) error.pass = pass;
    if (error.kernel.empty()) error.kernel = kernel;
    if (!error.location) error.location = location;
    throw;
  } catch (const std::exception& unexpected) {
    ir::InternalError error(unexpected.what(), location);
    error.pass = pass;
    error.kernel = kernel;
    throw ir::InternalError(error);
  }
}

}  // namespace tile2cu::frontend
