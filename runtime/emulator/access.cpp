#include "access.h"

#include <algorithm>
#include <cstring>

namespace tile2cu::emulator {
namespace {

const void* plain(const volatile void* address) { return const_cast<const void*>(address); }

[[noreturn]] void report_outside_global(const RaceCheck& check, uintptr_t address, size_t bytes) {
  const DeviceMemory& memory = device_memory();
  std::string where = "which is not device memory";
  if (memory.is_in_arena(address)) {
    const Allocation* before = memory.preceding(address);
    const Allocation* after = memory.preceding(address + DeviceMemory::kGapBytes / 2);
    if (after != before) {
      where = format("%zu bytes before an allocation of %zu", after->begin - address, after->bytes);
    } else if (before != nullptr && address < before->end() + DeviceMemory::kGapBytes) {
      where = format("at byte %zu of an allocation of %zu", address - before->begin, before->bytes);
    } else {
      where = "which has been freed or was never allocated";
    }
  }
  fault(check.thread(), format("out-of-bounds %s of %zu bytes at 0x%zx, %s", name_of(check.access().kind), bytes,
                               address, where.c_str()));
}

void check_global(RaceCheck& check, uintptr_t address, size_t bytes) {
  Grid& grid = *check.thread().grid;
  const bool is_argument = address - reinterpret_cast<uintptr_t>(grid.closure.object) < grid.closure.bytes;
  if (check.access().kind == AccessKind::read && (is_argument || address - grid.host_stack < grid.host_stack_bytes))
    return;
  for (const uintptr_t end = address + bytes; address != end;) {
    const size_t offset = address % ShadowLine::kBytes;
    const size_t part = std::min(end - address, ShadowLine::kBytes - offset);
    GlobalShadow::Page& page = grid.global_shadow.page_of(address);
    if (address < page.begin || address >= page.end || part > page.end - address)
      report_outside_global(check, address, part);
    if (settings.checks())
      check.visit(page.lines[address % kPageBytes / ShadowLine::kBytes].cover(offset, part), false);
    address += part;
  }
}

void note_visit(const RaceCheck& check, Block& owner) {
  const Thread& thread = check.thread();
  if (owner.live == 0) fault(thread, "access to the shared memory of a block that has exited");
  if (settings.checks() && !is_asynchronous(check.access().kind)) owner.visits[thread.actor] = check.access();
}

void check_shared(RaceCheck& check, const volatile void* address, size_t bytes) {
  const Thread& thread = check.thread();
  Block* owner = SharedWindow::owner_of(address);
  size_t offset = SharedWindow::offset_of(address);
  const SharedLayout& layout = thread.grid->shared_layout;
  if (owner == nullptr || owner->cluster != thread.cluster || !layout.contains(offset, bytes)) {
    const ptrdiff_t position =
        static_cast<const char*>(plain(address)) - thread.block->shared.base() - SharedLayout::kDynamicStart;
    fault(thread,
          format("out-of-bounds %s of %zu bytes in shared memory, at byte %td (the launch has %u dynamic bytes)",
                 name_of(check.access().kind), bytes, position, layout.dynamic_bytes()));
  }
  if (owner != thread.block) note_visit(check, *owner);
  if (!settings.checks()) return;
  for (const size_t end = offset + bytes; offset != end;) {
    const size_t part = std::min(end - offset, ShadowLine::kBytes - offset % ShadowLine::kBytes);
    check.visit(owner->shared.line(offset).cover(offset % ShadowLine::kBytes, part), true);
    offset += part;
  }
}

}  // namespace

void check_range(RaceCheck& check, const volatile void* address, size_t bytes) {
  if (SharedWindow::is_shared(address)) {
    check_shared(check, address, bytes);
  } else {
    check_global(check, reinterpret_cast<uintptr_t>(address), bytes);
  }
}

void check_access(Thread& thread, const volatile void* address, size_t bytes, AccessKind kind, size_t alignment) {
  if (thread.fiber.holds(address)) return touch_registers(thread, address, bytes, writes(kind));
  require_alignment(thread, address, alignment, name_of(kind));
  RaceCheck check(thread, kind, thread.time);
  check_range(check, address, bytes);
}

void require_alignment(const Thread& thread, const volatile void* address, size_t alignment, const char* what) {
  if ((reinterpret_cast<uintptr_t>(address) & (alignment - 1)) == 0) return;
  fault(thread, format("misaligned %s: %p is not a multiple of %zu", what, plain(address), alignment));
}

void require_own_shared(const Thread& thread, const void* address, size_t alignment, const char* what) {
  if (!SharedWindow::is_shared(address) || SharedWindow::owner_of(address) != thread.block) {
    fault(thread, format("out-of-bounds %s: %p is not in the block's shared memory", what, address));
  }
  require_alignment(thread, address, alignment, what);
}

void require_global(const Thread& thread, const void* address, size_t alignment, const char* what) {
  if (SharedWindow::is_shared(address) || thread.fiber.holds(address)) {
    fault(thread, format("out-of-bounds %s: %p is not in global memory", what, address));
  }
  require_alignment(thread, address, alignment, what);
}

void check_cache_hint(const void* address, size_t bytes) {
  const Call call;
  require_global(call.thread, address, bytes, "access with a cache hint");
}

void load_vector(void* registers, const void* from, size_t bytes) {
  const Call call;
  check_access(call.thread, from, bytes, AccessKind::read, bytes);
  touch_registers(call.thread, registers, bytes, true);
  std::memmove(registers, from, bytes);
}

void store_vector(void* to, const void* registers, size_t bytes) {
  const Call call;
  touch_registers(call.thread, registers, bytes, false);
  check_access(call.thread, to, bytes, AccessKind::write, bytes);
  std::memmove(to, registers, bytes);
}

}  // namespace tile2cu::emulator
