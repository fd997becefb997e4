// What PyTorch's tensors need beyond DLPack, as far as every call pays for it. The rest is in tile2cu._tensors.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "refusal.h"

namespace tile2cu::python {

// The tensors of one call.
class Tensors {
 public:
  Tensors() = default;
  Tensors(const Tensors&) = delete;
  Tensors& operator=(const Tensors&) = delete;
  ~Tensors();

  // Why a kernel would not find the tensor's numbers at its address. It is slow.
  static std::optional<std::string> complaint_about(nb::handle tensor);

  bool has_lazy_sign(nb::handle tensor, bool is_complex);

  // The tensor must outlive this object.
  void add(nb::handle tensor, bool is_written);

  // Gives each written tensor a new version, and a history if any tensor needs a gradient.
  void tell_autograd(const std::string& kernel);

 private:
  struct Argument {
    nb::handle tensor;
    bool is_written;
  };

  void pause_modes();
  void resume_modes();
  nb::object tuple_of(bool written) const;

  std::span<const Argument> arguments() const {
    return many_.empty() ? std::span(few_).first(count_) : std::span(many_);
  }

  // A usual call allocates nothing.
  std::array<Argument, 16> few_;
  std::vector<Argument> many_;
  size_t count_ = 0, written_count_ = 0;
  bool has_looked_for_modes_ = false;
  nb::object paused_modes_;
};

}  // namespace tile2cu::python
