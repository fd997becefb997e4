#include "device_memory.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <tuple>

#include "report.h"
#include "settings.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::weak]] void __asan_poison_memory_region(const volatile void* address, size_t bytes);

namespace tile2cu::emulator {
namespace {

// cudaMalloc promises this alignment and no more.
constexpr size_t kAlignment = 256;
constexpr size_t kPoisonFileBytes = size_t{8} << 20;
constexpr int kPrivate = MAP_PRIVATE | MAP_NORESERVE;

size_t mapped_bytes(size_t bytes) { return (kAlignment + bytes + kPageBytes - 1) / kPageBytes * kPageBytes; }

char* as_pointer(uintptr_t address) { return reinterpret_cast<char*>(address); }  // NOLINT(performance-no-int-to-ptr)

int make_poison_file() {
  const int file = memfd_create("tile2cu-poison", MFD_CLOEXEC);
  if (file < 0 || ftruncate(file, kPoisonFileBytes) != 0) fail("cannot create the pattern for fresh memory");
  void* contents = mmap(nullptr, kPoisonFileBytes, PROT_WRITE, MAP_SHARED, file, 0);
  if (contents == MAP_FAILED) fail("cannot map the pattern for fresh memory");
  std::memset(contents, kPoison, kPoisonFileBytes);
  munmap(contents, kPoisonFileBytes);
  return file;
}

// A large area is the same file over and over, copied page by page as it is written.
bool map_poison(char* area, size_t bytes) {
  if (bytes <= kPoisonFileBytes) {
    if (mprotect(area, bytes, PROT_READ | PROT_WRITE) != 0) return false;
    std::memset(area, kPoison, bytes);
    return true;
  }
  const int file = make_poison_file();
  bool is_mapped = true;
  for (size_t done = 0; done < bytes && is_mapped; done += kPoisonFileBytes) {
    const size_t part = std::min(kPoisonFileBytes, bytes - done);
    is_mapped = mmap(area + done, part, PROT_READ | PROT_WRITE, kPrivate | MAP_FIXED, file, 0) != MAP_FAILED;
  }
  close(file);
  return is_mapped;
}

}  // namespace

void* DeviceMemory::allocate(size_t bytes, MemoryKind kind) {
  if (arena_ == 0) {
    void* arena = mmap(nullptr, arena_bytes_, PROT_NONE, kPrivate | MAP_ANONYMOUS, -1, 0);
    if (arena == MAP_FAILED) fail("cannot reserve addresses for device memory");
    arena_ = reinterpret_cast<uintptr_t>(arena);
    next_ = arena_ + first_offset_;
  }
  if (bytes > kDeviceMemoryBytes - used_bytes_) return nullptr;
  const uintptr_t start = next_ + kGapBytes;
  const size_t mapped = mapped_bytes(bytes);
  if (start + mapped + kGapBytes > arena_ + arena_bytes_) return nullptr;
  next_ = start + mapped;
  char* area = as_pointer(start);
  if (!map_poison(area, mapped)) return nullptr;
  if (__asan_poison_memory_region != nullptr) {
    __asan_poison_memory_region(area, kAlignment);
    __asan_poison_memory_region(area + kAlignment + bytes, mapped - kAlignment - bytes);
  }
  used_bytes_ += bytes;
  allocations_[start + kAlignment] = {start + kAlignment, bytes, kind};
  return area + kAlignment;
}

void DeviceMemory::unmap_arena() {
  if (arena_ == 0) return;
  munmap(as_pointer(arena_), arena_bytes_);
  first_offset_ = next_ - arena_ < arena_bytes_ / 2 ? next_ - arena_ : 0;
  allocations_.clear();
  arena_ = next_ = used_bytes_ = 0;
}

void DeviceMemory::register_host(void* pointer, size_t bytes) {
  const auto begin = reinterpret_cast<uintptr_t>(pointer);
  allocations_[begin] = {begin, bytes, MemoryKind::registered};
}

void DeviceMemory::release(const Allocation& allocation) {
  const uintptr_t begin = allocation.begin;
  if (allocation.kind != MemoryKind::registered) {
    used_bytes_ -= allocation.bytes;
    // If this fails the memory merely stays readable.
    std::ignore = mmap(as_pointer(begin - kAlignment), mapped_bytes(allocation.bytes), PROT_NONE,
                       kPrivate | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  }
  allocations_.erase(begin);
}

const Allocation* DeviceMemory::preceding(uintptr_t address) const {
  auto after = allocations_.upper_bound(address);
  return after == allocations_.begin() ? nullptr : &(--after)->second;
}

const Allocation* DeviceMemory::holding(uintptr_t address) const {
  const Allocation* allocation = preceding(address);
  return allocation != nullptr && address < allocation->end() ? allocation : nullptr;
}

DeviceMemory& device_memory() {
  static auto* const memory = new DeviceMemory;  // never destroyed: static destructors call cudaFree
  return *memory;
}

bool is_static(uintptr_t address) {
  const auto holds = [](dl_phdr_info* module, size_t /*size*/, void* wanted) {
    for (int i = 0; i < module->dlpi_phnum; ++i) {
      const auto& segment = module->dlpi_phdr[i];
      const uintptr_t offset = *static_cast<uintptr_t*>(wanted) - (module->dlpi_addr + segment.p_vaddr);
      if (segment.p_type == PT_LOAD && offset < segment.p_memsz) return 1;
    }
    return 0;
  };
  return dl_iterate_phdr(holds, &address) != 0;
}

}  // namespace tile2cu::emulator
