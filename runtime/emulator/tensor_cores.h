// The products, copies and commits that one thread has given Blackwell's tensor cores. They are done in order, and as
// late as the timing allows.
#pragma once

#include <deque>
#include <functional>

#include "mbarrier.h"

namespace tile2cu::emulator {

class TensorQueue final : public LateWork {
 public:
  explicit TensorQueue(Stamp first_group) : group_(first_group) {}

  // The end of all that has been added since the last commit.
  Stamp group() const { return group_; }
  void close_group() { ++group_.time; }

  void add(std::function<void()> work);
  void advance() override;

 private:
  Stamp group_;
  std::deque<std::function<void()>> work_;
};

}  // namespace tile2cu::emulator
