// For one launch: which bytes of global memory a kernel may touch, and their shadow.
#pragma once

#include <memory>
#include <unordered_map>

#include "device_memory.h"
#include "shadow.h"

namespace tile2cu::emulator {

class GlobalShadow {
 public:
  // A page holds part of one allocation at most.
  struct Page {
    uintptr_t number = 0;
    uintptr_t begin = 0;
    uintptr_t end = 0;
    ShadowLine lines[kPageBytes / ShadowLine::kBytes];
  };

  Page& page_of(uintptr_t address) {
    const uintptr_t number = address / kPageBytes;
    Page*& recent = recent_[number % kRecent];
    if (recent == nullptr || recent->number != number) recent = &look_up(address);
    return *recent;
  }

 private:
  static constexpr size_t kRecent = 1024;

  Page& look_up(uintptr_t address);

  Page* recent_[kRecent] = {};
  std::unordered_map<uintptr_t, Page> pages_;
};

}  // namespace tile2cu::emulator
