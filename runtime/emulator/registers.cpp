#include "registers.h"

#include "grid.h"

namespace tile2cu::emulator {

Registers::Word* Registers::words_at(const Thread& thread, const volatile void* address) {
  const size_t first = (thread.fiber.depth_of(address) + 3) / 4;
  if (first >= words_.size()) words_.resize(first + 1);
  return &words_[first];
}

void Registers::touch(Thread& thread, const volatile void* address, size_t bytes, bool writing) {
  Word* word = words_at(thread, address);
  for (size_t count = (reinterpret_cast<uintptr_t>(address) % 4 + bytes + 3) / 4; count > 0; --count, --word) {
    (writing ? word->written_at : word->read_at) = fences_;
    if (word->group > thread.products_done && (writing || word->role == Role::accumulator)) {
      fault(thread,
            format("%s of %s that is still in flight; a wgmma_wait must come first", writing ? "write" : "read",
                   word->role == Role::accumulator ? "a wgmma accumulator" : "a wgmma operand register"),
            {{{address_of(word->lent_at)}, "the wgmma was started here"}});
    }
  }
}

void Registers::start_sum(Thread& thread) const {
  if (waited_at_ == fences_)
    fault(thread, "missing wgmma_fence between a wgmma_wait and this wgmma, which starts a new sum");
}

void Registers::lend(Thread& thread, const void* address, size_t count, Role role) {
  if (!thread.fiber.holds(address)) fault(thread, "the registers of a wgmma must be local variables");
  if (fences_ == 0) fault(thread, "missing wgmma_fence before the first wgmma");
  Word* word = words_at(thread, address);
  for (; count > 0; --count, --word) {
    if (word->written_at == fences_ || (role == Role::accumulator && word->read_at == fences_)) {
      fault(thread, format("missing wgmma_fence between an ordinary access to %s and this wgmma",
                           role == Role::accumulator ? "the accumulator" : "the operand registers"));
    }
    if (word->group > thread.products_done && word->role != role) {
      fault(thread, "this wgmma uses registers that are still in flight in another role",
            {{{address_of(word->lent_at)}, "the earlier wgmma was started here"}});
    }
    word->group = thread.products_committed + 1;
    word->role = role;
    word->lent_at = thread.site;
  }
}

}  // namespace tile2cu::emulator
