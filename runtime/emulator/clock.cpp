#include "clock.h"

#include <algorithm>

namespace tile2cu::emulator {

const Clock::Part* Clock::find(uint32_t cluster) const {
  const auto found =
      std::partition_point(parts_.begin(), parts_.end(), [&](const Part& part) { return part.cluster < cluster; });
  return found == parts_.end() ? nullptr : &*found;
}

ClockRef Clock::of(const std::vector<Stamp>& stamps) {
  if (stamps.empty()) return nullptr;
  uint32_t last = 0;
  for (const Stamp& stamp : stamps) last = std::max(last, stamp.actor);
  Times times(last + 1);
  for (const Stamp& stamp : stamps) times[stamp.actor] = std::max(times[stamp.actor], stamp.time);
  auto clock = std::make_shared<Clock>();
  clock->parts_.push_back({stamps.front().cluster, std::make_shared<const Times>(std::move(times))});
  return clock;
}

Clock::Part Clock::join(const Part& first, const Part& second) {
  if (first.times == second.times) return first;
  const bool first_is_longer = first.times->size() >= second.times->size();
  Times times = first_is_longer ? *first.times : *second.times;
  const Times& shorter = first_is_longer ? *second.times : *first.times;
  for (size_t i = 0; i < shorter.size(); ++i) times[i] = std::max(times[i], shorter[i]);
  return {first.cluster, std::make_shared<const Times>(std::move(times))};
}

ClockRef Clock::join(const ClockRef& first, const ClockRef& second) {
  if (first == nullptr || first == second) return second;
  if (second == nullptr) return first;
  auto clock = std::make_shared<Clock>();
  auto other = second->parts_.begin();
  const auto end = second->parts_.end();
  for (const Part& part : first->parts_) {
    while (other != end && other->cluster < part.cluster) clock->parts_.push_back(*other++);
    clock->parts_.push_back(other != end && other->cluster == part.cluster ? join(part, *other++) : part);
  }
  clock->parts_.insert(clock->parts_.end(), other, end);
  return clock;
}

void Arrivals::add(const ClockRef& clock) {
  if (std::find(clocks_.rbegin(), clocks_.rend(), clock) == clocks_.rend()) clocks_.push_back(clock);
}

ClockRef Arrivals::take() {
  ClockRef all = Clock::of(stamps_);
  for (const ClockRef& clock : clocks_) all = Clock::join(all, clock);
  stamps_.clear();
  clocks_.clear();
  return all;
}

void Announcement::reset(ClockRef clock) {
  clock_ = std::move(clock);
  joined_.clear();
}

void Announcement::acquire(ClockRef& known) {
  if (clock_ == nullptr) return;
  for (const auto& [before, after] : joined_) {
    if (known == before || known == after) {
      known = after;
      return;
    }
  }
  constexpr size_t kRemembered = 32;
  if (joined_.size() == kRemembered) joined_.clear();
  joined_.emplace_back(known, Clock::join(known, clock_));
  known = joined_.back().second;
}

}  // namespace tile2cu::emulator
