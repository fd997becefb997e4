// The target of XLA's custom calls. tile2cu/jax.py compiles it, against the headers of the JAX that is installed.
#include <xla/ffi/api/ffi.h>

#include <cstring>
#include <mutex>
#include <vector>

#include "library_format.h"

namespace {

namespace ffi = xla::ffi;
namespace exports = tile2cu::exports;

// `pointers` has two numbers for each: its offset among the arguments, and its place among the inputs and results.
ffi::Error launch(void* stream, int32_t device, ffi::RemainingArgs inputs, ffi::RemainingRets results, uint64_t entry,
                  ffi::Span<const int64_t> grid, ffi::Span<const uint8_t> packed, ffi::Span<const int64_t> pointers) {
  std::vector<unsigned char> arguments(packed.begin(), packed.end());
  std::vector<exports::Region> regions;
  for (size_t index = 0; index < pointers.size(); index += 2) {
    const size_t offset = pointers[index], place = pointers[index + 1];
    const bool is_result = place >= inputs.size();
    const ffi::AnyBuffer buffer =
        is_result ? **results.get<ffi::AnyBuffer>(place - inputs.size()) : *inputs.get<ffi::AnyBuffer>(place);
    char* data = buffer.size_bytes() == 0 ? nullptr : static_cast<char*>(buffer.untyped_data());
    std::memcpy(&arguments[offset], static_cast<const void*>(&data), sizeof(data));
    if (data != nullptr) regions.push_back({offset, data, buffer.size_bytes(), is_result});
  }
  const exports::Call call{
      {static_cast<uint32_t>(grid[0]), static_cast<uint32_t>(grid[1]), static_cast<uint32_t>(grid[2])},
      device,
      stream,
      arguments.data(),
      regions.data(),
      regions.size()};
  if (grid[0] == 0 || grid[1] == 0 || grid[2] == 0) return ffi::Error::Success();
  const exports::Outcome outcome = reinterpret_cast<exports::Entry>(entry)(call);
  return outcome.error == nullptr ? ffi::Error::Success() : ffi::Error::Internal(outcome.error);
}

template <class... Rest>
ffi::Error launch_on_cpu(Rest... rest) {
  static std::mutex emulator;
  const std::scoped_lock lock(emulator);
  return launch(nullptr, -1, rest...);
}

template <class Binding>
auto with_call(Binding binding) {
  return std::move(binding)
      .RemainingArgs()
      .RemainingRets()
      .template Attr<uint64_t>("entry")
      .template Attr<ffi::Span<const int64_t>>("grid")
      .template Attr<ffi::Span<const uint8_t>>("packed")
      .template Attr<ffi::Span<const int64_t>>("pointers");
}

}  // namespace

XLA_FFI_DEFINE_HANDLER_SYMBOL(tile2cu_on_gpu, launch,
                              with_call(ffi::Ffi::Bind().Ctx<ffi::PlatformStream<void*>>().Ctx<ffi::DeviceOrdinal>()));
XLA_FFI_DEFINE_HANDLER_SYMBOL(
    tile2cu_on_cpu, [](auto... rest) { return launch_on_cpu(rest...); }, with_call(ffi::Ffi::Bind()));
