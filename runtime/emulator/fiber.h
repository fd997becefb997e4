#pragma once

#include <boost/context/fiber.hpp>
#include <cstddef>
#include <cstdint>

namespace tile2cu::emulator {

// A stack of its own, committed lazily and reused by later fibers, and a function that runs on it.
class Fiber {
 public:
  enum class Size { thread, whole_block };

  Fiber() = default;
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  void create(Size size, void (*entry)(void*), void* argument);

  // Runs the fiber until it suspends or ends.
  void resume();
  // Called on the fiber.
  void suspend();

  bool holds(const volatile void* address) const { return depth_of(address) - 1 < bytes_; }
  // How far below the top of the stack an address lies.
  size_t depth_of(const volatile void* address) const { return top_ - reinterpret_cast<uintptr_t>(address); }
  // Whether a faulting address is in the guard pages below the stack.
  bool overflowed_at(const void* address) const;

  // Gives all stacks back to the system. No fiber that exists may be resumed or destroyed afterwards.
  static void unmap_stacks();

 private:
  boost::context::fiber other_;  // this fiber while it is suspended, and the scheduler while it runs
  char* stack_ = nullptr;
  uintptr_t top_ = 0;
  size_t bytes_ = 0;
  Size size_ = Size::thread;
};

}  // namespace tile2cu::emulator
