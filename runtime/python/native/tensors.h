// What PyTorch's tensors need beyond DLPack, as far as every call pays for it. The rest is in tile2cu._tensors.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "refusal.h"

namespace tile2cu::python {

// Why a kernel would not find the tensor's numbers at its address. It is slow.
std::optional<std::string> complaint_about(nb::handle tensor);

bool may_have_lazy_sign(nb::handle tensor);

// The tensors of one call.
class Tensors {
 public:
  // The tensor must outlive this object.
  void add(nb::handle tensor, bool is_written);

  // Gives each written tensor a new version, and a history if any tensor needs a gradient.
  void tell_autograd(const std::string& kernel) const;

 private:
  struct Argument {
    nb::handle tensor;
    bool is_written;
  };

  std::span<const Argument> arguments() const {
    return many_.empty() ? std::span(few_).first(count_) : std::span(many_);
  }
  bool may_need_gradient() const;
  nb::object tuple_of(bool written) const;

  // A usual call allocates nothing.
  std::array<Argument, 16> few_;
  std::vector<Argument> many_;
  size_t count_ = 0, written_count_ = 0;
};

}  // namespace tile2cu::python
