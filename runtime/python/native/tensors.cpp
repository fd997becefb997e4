#include "tensors.h"

#include <algorithm>
#include <utility>

namespace tile2cu::python {
namespace {

nb::handle helper(const char* name) { return from_module("tile2cu._tensors", name).release(); }

// Imported by now, since a tensor has been seen.
struct Torch {
  nb::handle complaint_about = helper("complaint_about"), record_writes = helper("record_writes"),
             increment_versions = helper("increment_versions"), has_function_mode = helper("has_function_mode"),
             without_function_modes = helper("WithoutFunctionModes");
  nb::handle is_neg = interned("is_neg"), is_conj = interned("is_conj"), requires_grad = interned("requires_grad");
};

const Torch& torch() {
  static const Torch instance;
  return instance;
}

}  // namespace

Tensors::~Tensors() { resume_modes(); }

std::optional<std::string> Tensors::complaint_about(nb::handle tensor) {
  const nb::object complaint = torch().complaint_about(tensor);
  return complaint.is_none() ? std::nullopt : std::optional(text_of(complaint));
}

// A mode, such as that of torch.set_default_device, would run Python code for each question to a tensor.
void Tensors::pause_modes() {
  if (std::exchange(has_looked_for_modes_, true) || !torch().has_function_mode().is(Py_True)) return;
  paused_modes_ = torch().without_function_modes();
  paused_modes_.attr("__enter__")();
}

void Tensors::resume_modes() {
  if (!paused_modes_.is_valid()) return;
  const nb::object paused = std::exchange(paused_modes_, {});
  Py_XDECREF(PyObject_CallMethod(paused.ptr(), "__exit__", "OOO", Py_None, Py_None, Py_None));
}

bool Tensors::has_lazy_sign(nb::handle tensor, bool is_complex) {
  pause_modes();
  return tensor.attr(torch().is_neg)().is(Py_True) || (is_complex && tensor.attr(torch().is_conj)().is(Py_True));
}

void Tensors::add(nb::handle tensor, bool is_written) {
  if (count_ == few_.size()) many_.assign(few_.begin(), few_.end());
  (count_ < few_.size() ? few_[count_] : many_.emplace_back()) = {tensor, is_written};
  ++count_;
  written_count_ += is_written ? 1 : 0;
}

nb::object Tensors::tuple_of(bool written) const {
  const size_t count = written ? written_count_ : count_ - written_count_;
  nb::object tuple = checked(PyTuple_New(static_cast<Py_ssize_t>(count)));
  Py_ssize_t next = 0;
  for (const Argument& argument : arguments()) {
    if (argument.is_written == written) PyTuple_SetItem(tuple.ptr(), next++, argument.tensor.inc_ref().ptr());
  }
  return tuple;
}

void Tensors::tell_autograd(const std::string& kernel) {
  if (written_count_ == 0) return;
  pause_modes();
  const bool needs_gradient = std::ranges::any_of(arguments(), [](const Argument& argument) {
    return nb::getattr(argument.tensor, torch().requires_grad).is(Py_True);
  });
  const nb::object written = tuple_of(true);
  if (needs_gradient) torch().record_writes(kernel.c_str(), written, tuple_of(false));
  torch().increment_versions(written);
}

}  // namespace tile2cu::python
