#include "fiber.h"

#include <sys/mman.h>

#include <vector>

#include "report.h"

// AddressSanitizer, if the program has it, must be told of each change of stack.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, size_t size);
extern "C" [[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** bottom, size_t* size);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace tile2cu::emulator {
namespace {

constexpr size_t kGuardBytes = size_t{1} << 20;

// The reference keeps whole tiles on the stack.
size_t bytes_for(Fiber::Size size) { return size == Fiber::Size::thread ? size_t{1} << 20 : size_t{4} << 30; }

struct Stacks {
  std::vector<char*> all, spare;
};

Stacks& stacks_of(Fiber::Size size) {
  static auto* const stacks = new Stacks[2];  // never destroyed: static destructors may launch
  return stacks[static_cast<int>(size)];
}

char* take_stack(Fiber::Size size) {
  if (std::vector<char*>& spares = stacks_of(size).spare; !spares.empty()) {
    char* stack = spares.back();
    spares.pop_back();
    return stack;
  }
  void* area = mmap(nullptr, kGuardBytes + bytes_for(size), PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (area == MAP_FAILED || mprotect(area, kGuardBytes, PROT_NONE) != 0)
    fail("cannot map a stack for an emulated thread");
  return stacks_of(size).all.emplace_back(static_cast<char*>(area) + kGuardBytes);
}

// The Fiber owns the stack.
struct BorrowedStack {
  void deallocate(boost::context::stack_context& /*stack*/) const {}
};

const void* scheduler_stack = nullptr;
size_t scheduler_stack_bytes = 0;

void leave_stack(void** fake_stack, const void* next, size_t next_bytes) {
  if (__sanitizer_start_switch_fiber != nullptr) __sanitizer_start_switch_fiber(fake_stack, next, next_bytes);
}

void enter_stack(void* fake_stack, const void** previous, size_t* previous_bytes) {
  if (__sanitizer_finish_switch_fiber != nullptr) __sanitizer_finish_switch_fiber(fake_stack, previous, previous_bytes);
}

}  // namespace

Fiber::~Fiber() {
  if (stack_ != nullptr) stacks_of(size_).spare.push_back(stack_);
}

void Fiber::unmap_stacks() {
  for (const Size size : {Size::thread, Size::whole_block}) {
    for (char* stack : stacks_of(size).all) munmap(stack - kGuardBytes, kGuardBytes + bytes_for(size));
    stacks_of(size) = {};
  }
}

void Fiber::create(Size size, void (*entry)(void*), void* argument) {
  size_ = size;
  stack_ = take_stack(size);
  // Stacks that all ended on a page boundary would fight over the same cache sets.
  static size_t created = 0;
  bytes_ = bytes_for(size) - created++ % 16 * 256;
  top_ = reinterpret_cast<uintptr_t>(stack_ + bytes_);
  const boost::context::preallocated place(stack_ + bytes_, bytes_, {});
  other_ = boost::context::fiber(std::allocator_arg, place, BorrowedStack{},
                                 [this, entry, argument](boost::context::fiber&& scheduler) {
                                   enter_stack(nullptr, &scheduler_stack, &scheduler_stack_bytes);
                                   other_ = std::move(scheduler);
                                   entry(argument);
                                   leave_stack(nullptr, scheduler_stack, scheduler_stack_bytes);
                                   return std::move(other_);
                                 });
}

void Fiber::resume() {
  void* fake_stack = nullptr;
  leave_stack(&fake_stack, stack_, bytes_);
  other_ = std::move(other_).resume();
  enter_stack(fake_stack, nullptr, nullptr);
}

void Fiber::suspend() {
  void* fake_stack = nullptr;
  leave_stack(&fake_stack, scheduler_stack, scheduler_stack_bytes);
  other_ = std::move(other_).resume();
  enter_stack(fake_stack, &scheduler_stack, &scheduler_stack_bytes);
}

bool Fiber::overflowed_at(const void* address) const { return depth_of(address) - bytes_ <= kGuardBytes; }

}  // namespace tile2cu::emulator
