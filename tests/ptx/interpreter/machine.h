// Runs PTX on the emulator's threads. Memory, barriers and tensor cores are the emulator's own, with its checks.
#pragma once

#include <tile2cu/emulator/tensor_calls.h>

#include <span>

#include "module.h"

namespace ptx {

namespace emulator = tile2cu::emulator;

constexpr uint64_t low_bits(uint64_t value, int bits) { return value << (64 - bits) >> (64 - bits); }
constexpr int64_t sign_extended(uint64_t value, int bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}
inline uint64_t extended(uint64_t value, const Type& type) {
  return type.is_signed() ? sign_extended(value, type.bits) : low_bits(value, type.bits);
}

// As on the card, a shared address has its block's rank from this bit up.
constexpr int kRankShift = 24;

struct Launch {
  Module* module;
  Function* kernel;
  // Where cooperative groups keep their barrier.
  void* workspace;
};

// One call of a function, in one thread. Only the bits of a register that an instruction's type covers mean anything.
struct Machine {
  const Launch& launch;
  const char* parameters;
  char* frame;
  std::vector<uint64_t> registers;
  size_t next = 0;

  uint64_t operator()(const Item& item) const { return registers[item.reg] + item.offset; }
  uint32_t word(const Item& item) const { return static_cast<uint32_t>((*this)(item)); }
  int integer(const Item& item) const { return static_cast<int>((*this)(item)); }
  bool holds(const Item& item) const { return ((*this)(item) & 1) != static_cast<uint64_t>(item.is_negated); }
  void set(const Item& item, uint64_t value) { registers[item.reg] = value; }

  void gather(const Operand& operand, uint32_t* words) const {
    for (const Item& item : operand) *words++ = word(item);
  }
  void scatter(const Operand& operand, const uint32_t* words) {
    for (const Item& item : operand) set(item, *words++);
  }

  static char* shared_pointer(uint32_t address);
  static uint32_t shared_address(const void* pointer);
  // Addresses of the other spaces are the host's.
  char* pointer(const Item& item, bool is_shared) const {
    return is_shared ? shared_pointer(word(item)) : reinterpret_cast<char*>((*this)(item));  // NOLINT(*-int-to-ptr)
  }
};

int lane_number();
bool names_shared(const Instruction& instruction);

// Each gives nothing for an instruction of another family.
Step decode_control(const Instruction& in);
Step decode_integers(const Instruction& in);
Step decode_floats(const Instruction& in);
Step decode_conversion(const Instruction& in);
Step decode_memory(const Instruction& in);
Step decode_collective(const Instruction& in);
Step decode_copy(const Instruction& in);
Step decode_product(const Instruction& in);
Step decode_tcgen05(const Instruction& in);

// `frame` has the function's frame_bytes, on the thread's stack.
void run(const Launch& launch, Function& function, const char* parameters, char* frame);

// Makes the emulator a device for this module, and gives its variables their memory.
void load(Module& module);
cudaError_t launch(Module& module, Function& kernel, const emulator::LaunchShape& shape, void** arguments);

}  // namespace ptx
