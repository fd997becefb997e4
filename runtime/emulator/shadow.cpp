#include "shadow.h"

#include <algorithm>
#include <bit>

namespace tile2cu::emulator {
namespace {

const char* anchor() { return reinterpret_cast<const char*>(&site_of); }

}  // namespace

Site site_of(const void* return_address) {
  return static_cast<Site>(reinterpret_cast<uintptr_t>(return_address) - reinterpret_cast<uintptr_t>(anchor()));
}

const void* address_of(Site site) { return anchor() + site; }

void ShadowLine::split(size_t boundaries) {
  const unsigned shift = std::min<unsigned>(shift_, std::countr_zero(boundaries));
  std::vector<Cell> cells(kBytes >> shift);
  if (!cells_.empty()) {
    for (size_t i = 0; i < cells.size(); ++i) cells[i] = cells_[i >> (shift_ - shift)];
  }
  cells_ = std::move(cells);
  shift_ = shift;
}

}  // namespace tile2cu::emulator
