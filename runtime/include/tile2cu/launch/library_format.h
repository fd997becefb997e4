// What a library with exported kernels offers to a program that loads it. docs/exports.md gives the description.
// Libraries outlive the package that reads them, so a change here needs a new version.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tile2cu::exports {

inline constexpr uint32_t kFormatVersion = 1;

// The host memory that an argument points into, which the emulator copies to its device.
struct Region {
  // Of the pointer, among the arguments.
  size_t pointer_offset;
  char* begin;
  size_t bytes;
  bool is_writable;
};

struct Call {
  uint32_t grid[3];
  // Negative for the current one.
  int32_t device;
  void* stream;
  // Laid out as the members of a C struct.
  unsigned char* arguments;
  const Region* regions;
  size_t region_count;
};

struct Outcome {
  // Null on success.
  const char* error;
  // The emulator has found a fault, and this copy of the library will run nothing more.
  bool has_stopped;
};

using Entry = Outcome (*)(const Call&);

// One for each translated file. The library's function `tile2cu_library` returns the first.
struct Table {
  uint32_t version;
  const Table* next;
  const char* description;
  // One for each kernel of the description.
  const Entry* entries;
};

}  // namespace tile2cu::exports
