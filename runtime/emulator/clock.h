// Vector clocks: what a thread knows to have happened.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace tile2cu::emulator {

// A moment in the life of an actor: a thread, an mbarrier (time counts its phases) or a warp's tensor core
// (time counts its groups of products). Actors are numbered within their cluster, and times start at 1.
struct Stamp {
  uint32_t cluster = 0;
  uint32_t actor = 0;
  uint32_t time = 0;
};

constexpr uint32_t kNever = UINT32_MAX;

// Immutable, so that all the threads that leave a barrier can share one. Null knows nothing.
class Clock;
using ClockRef = std::shared_ptr<const Clock>;

class Clock {
 public:
  uint32_t time_of(uint32_t cluster, uint32_t actor) const {
    const Part* part = parts_.size() == 1 ? parts_.data() : find(cluster);
    return part != nullptr && part->cluster == cluster && actor < part->times->size() ? (*part->times)[actor] : 0;
  }

  static ClockRef of(const std::vector<Stamp>& stamps);
  static ClockRef join(const ClockRef& first, const ClockRef& second);

 private:
  using Times = std::vector<uint32_t>;

  struct Part {
    uint32_t cluster;
    std::shared_ptr<const Times> times;
  };

  const Part* find(uint32_t cluster) const;
  static Part join(const Part& first, const Part& second);

  std::vector<Part> parts_;  // sorted by cluster
};

inline bool covers(const ClockRef& clock, Stamp stamp) {
  return clock != nullptr && clock->time_of(stamp.cluster, stamp.actor) >= stamp.time;
}

// Collects what the threads that arrive at a barrier know. Its stamps are all of one cluster.
class Arrivals {
 public:
  void add(Stamp stamp) { stamps_.push_back(stamp); }
  void add(const ClockRef& clock);

  // Their join; leaves this empty.
  ClockRef take();

 private:
  std::vector<ClockRef> clocks_;
  std::vector<Stamp> stamps_;
};

// A clock that many threads acquire one by one. Those that shared a clock before still share one afterwards.
class Announcement {
 public:
  void reset(ClockRef clock);
  void acquire(ClockRef& known);

 private:
  ClockRef clock_;
  std::vector<std::pair<ClockRef, ClockRef>> joined_;
};

}  // namespace tile2cu::emulator
