// Happens-before between a new access and the ones that the shadow remembers.
#pragma once

#include "grid.h"

namespace tile2cu::emulator {

const char* name_of(AccessKind kind);

// One access, which may cover many cells.
class RaceCheck {
 public:
  // `time` is as in Access. The access is made for `warps` warps, from `thread`'s on, which must each be ordered.
  RaceCheck(Thread& thread, AccessKind kind, uint32_t time, int warps = 1)
      : thread_(thread),
        access_{thread.cluster->number, time, thread.site, static_cast<uint16_t>(thread.actor), kind},
        warps_(warps) {}

  Thread& thread() const { return thread_; }
  const Access& access() const { return access_; }

  void visit(ShadowLine::Cells cells, bool in_shared_memory);

 private:
  bool conflicts_with(const Access& earlier) const;
  void require_order(const Access& earlier, bool in_shared_memory);
  void require_proxy_fence(const Thread& issuer, const Access& earlier, bool in_shared_memory) const;
  Access& slot_in(Cell& cell) const;
  Stamp end_of(const Access& earlier) const;
  Note note_on(const Access& earlier) const;
  [[noreturn]] void report_race(const Thread& issuer, const Access& earlier, bool in_shared_memory) const;

  Thread& thread_;
  Access access_;
  int warps_;
  Access last_ordered_;
};

}  // namespace tile2cu::emulator
