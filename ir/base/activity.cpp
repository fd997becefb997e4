#include "ir/base/activity.h"

namespace tile2cu::ir {
namespace {

thread_local Activity* current = nullptr;

InternalError as_internal_error() {
  try {
    throw;
  } catch (const InternalError& error) {
    return error;
  } catch (const std::exception& unexpected) {
    return InternalError(unexpected.what());
  }
}

}  // namespace

Activity::Activity(std::string pass, std::string kernel, Location where)
    : pass(std::move(pass)),
      kernel(std::move(kernel)),
      location(std::move(where)),
      outer_(std::exchange(current, this)) {}

Activity::~Activity() { current = outer_; }

const Activity* Activity::innermost() { return current; }

void Activity::reach(const Location& statement) {
  if (current && statement && current->location != statement) current->location = statement;
}

void Activity::rethrow() const {
  try {
    throw;
  } catch (InputError& error) {
    if (!error.location) error.location = location;
    throw;
  } catch (const std::exception&) {
    InternalError error = as_internal_error();
    if (error.pass.empty()) error.pass = pass;
    if (error.kernel.empty()) error.kernel = kernel;
    if (!error.location) error.location = location;
    throw std::move(error);
  }
}

}  // namespace tile2cu::ir
