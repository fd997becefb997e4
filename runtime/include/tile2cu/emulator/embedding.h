// Runs exported kernels for a program that knows nothing of the emulator, such as Python.
#pragma once

#include <cuda_runtime_api.h>
#include <tile2cu/launch/library_format.h>

namespace tile2cu::emulator {

// Copies the call's regions to the device and back. A fault is returned, where it would otherwise end the process.
exports::Outcome run_embedded(const exports::Call& call, cudaError_t (*launch)(const exports::Call&));

}  // namespace tile2cu::emulator
