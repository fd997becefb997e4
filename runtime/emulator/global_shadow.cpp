#include "global_shadow.h"

namespace tile2cu::emulator {

GlobalShadow::Page& GlobalShadow::look_up(uintptr_t address) {
  const uintptr_t number = address / kPageBytes;
  const auto [entry, is_new] = pages_.try_emplace(number);
  Page& page = entry->second;
  if (!is_new) return page;
  page.number = number;
  const uintptr_t first = number * kPageBytes;
  const Allocation* allocation = device_memory().preceding(first + kPageBytes - 1);
  const bool is_allocated = allocation != nullptr && allocation->end() > first;
  if (is_allocated && allocation->kind != MemoryKind::registered) {
    page.begin = allocation->begin;
    page.end = allocation->end();
  } else if (is_allocated || is_static(address)) {
    page.begin = first;
    page.end = first + kPageBytes;
  }
  return page;
}

}  // namespace tile2cu::emulator
