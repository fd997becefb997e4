// The rules for the registers that wgmma uses. On the CPU they are arrays on the thread's stack.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "shadow.h"

namespace tile2cu::emulator {

struct Thread;

class Registers {
 public:
  enum class Role : uint8_t { accumulator, operand };

  // Before the first wgmma_fence no rule can be broken but by wgmma itself.
  bool are_watched() const { return fences_ > 0; }
  void fence() { ++fences_; }
  void note_wait() { waited_at_ = fences_; }
  // A wgmma overwrites its accumulator, whose registers may have had any other use since the last wait.
  void start_sum(Thread& thread) const;

  // An ordinary access to the stack.
  void touch(Thread& thread, const volatile void* address, size_t bytes, bool writing);
  // wgmma takes these words until the thread's open group of products is done.
  void lend(Thread& thread, const void* address, size_t count, Role role);

 private:
  struct Word {
    uint32_t read_at = 0;  // counted in fences
    uint32_t written_at = 0;
    uint32_t group = 0;
    Site lent_at = 0;
    Role role = Role::operand;
  };

  // The words that hold these bytes. Like the stack, they run downward.
  Word* words_at(const Thread& thread, const volatile void* address);

  std::vector<Word> words_;
  uint32_t fences_ = 0;
  uint32_t waited_at_ = 0;
};

}  // namespace tile2cu::emulator
