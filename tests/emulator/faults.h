// Each faulty kernel has a twin: the same kernel with `mended` set, which must run clean.
#pragma once

#include <gtest/gtest.h>
#include <tile2cu/runtime.h>

#include <string>

#include "device/harness.cuh"

namespace test {

inline void run_kernel(void (*kernel)(int*, bool), const Geometry& geometry, bool mended) {
  const Buffer<int> data(1024);
  detail::start(kernel, {geometry, nullptr}, data.data(), mended);
  require("launch", cudaGetLastError());
}

// The report must say `message`, and name a line from `first_line` to `last_line` of the test's own file.
inline void expect_fault(void (*kernel)(int*, bool), const Geometry& geometry, const std::string& message,
                         int first_line, int last_line) {
  std::string lines = std::to_string(first_line);
  for (int line = first_line + 1; line <= last_line; ++line) lines += "|" + std::to_string(line);
  run_kernel(kernel, geometry, true);
  EXPECT_EXIT(run_kernel(kernel, geometry, false), testing::ExitedWithCode(1),
              "_test.cpp:(" + lines + "): error: .*" + message);
}

}  // namespace test

// Declares the kernel whose body follows. EXPECT_FAULT comes right after it, with the Geometry.
#define FAULTY_KERNEL(name)                \
  constexpr int kStartOf##name = __LINE__; \
  __global__ void kernel_##name([[maybe_unused]] int* data, bool mended)

#define EXPECT_FAULT(name, message, ...) \
  TEST(Faults, name) { expect_fault(kernel_##name, {__VA_ARGS__}, message, kStartOf##name, __LINE__); }
