// The commit and wait that cp.async and TMA stores share.
#pragma once

#include "grid.h"

namespace tile2cu::emulator {

// The operation that a new copy belongs to.
template <class Copy>
uint32_t open_operation(Thread& thread, CopyGroups<Copy>& groups) {
  if (groups.open.operation == 0) groups.open.operation = thread.grid->start_operation();
  groups.open.site = thread.site;
  return groups.open.operation;
}

template <class Copy>
void commit_group(CopyGroups<Copy>& groups) {
  groups.committed.push_back(std::exchange(groups.open, {}));
}

template <class Copy, class Perform>
void wait_for_groups(Thread& thread, CopyGroups<Copy>& groups, size_t pending, Perform perform) {
  if (groups.committed.size() <= pending) return;
  const auto end = groups.committed.end() - static_cast<ptrdiff_t>(pending);
  for (auto group = groups.committed.begin(); group != end; ++group) {
    for (const Copy& copy : group->copies) perform(copy);
    if (group->operation != 0) thread.grid->completions[group->operation] = thread.now();
  }
  groups.committed.erase(groups.committed.begin(), end);
}

}  // namespace tile2cu::emulator
