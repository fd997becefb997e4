#include "tensors.h"

#include <algorithm>
#include <cstring>

namespace tile2cu::python {
namespace {

// See tile2cu._tensor_fields.
struct Fields {
  size_t implementation, keys, autograd;
  uint64_t lazy_signs;
};

std::optional<Fields> read_fields(nb::handle found) {
  if (found.is_none()) return std::nullopt;
  const auto field = [&](const char* name) { return nb::cast<uint64_t>(found.attr(name)); };
  return Fields{field("implementation"), field("keys"), field("autograd"), field("lazy_signs")};
}

nb::handle helper(const char* name) { return from_module("tile2cu._tensors", name).release(); }

// Imported by now, since a tensor has been seen.
struct Torch {
  std::optional<Fields> fields = read_fields(helper("FIELDS"));
  nb::handle complaint_about = helper("complaint_about"), record_writes = helper("record_writes");
  nb::handle increment_versions = helper("increment_versions"), is_grad_enabled = helper("is_grad_enabled");
  nb::handle forward_ad = helper("forward_ad"), no_level = nb::int_(-1).release();
  nb::handle current_level = interned("_current_level"), requires_grad = interned("requires_grad");
};

// No guarded static: it runs Python, which may pass the interpreter's lock to a thread that would wait here.
const Torch& torch() {
  static const Torch* instance = nullptr;
  if (instance == nullptr) instance = new Torch;
  return *instance;
}

template <class T>
T read_at(const void* object, size_t offset) {
  T value;
  std::memcpy(static_cast<void*>(&value), static_cast<const char*>(object) + offset, sizeof(value));
  return value;
}

uint64_t read_field(nb::handle tensor, const Fields& fields, size_t offset) {
  return read_at<uint64_t>(read_at<const void*>(tensor.ptr(), fields.implementation), offset);
}

bool may_be_known_to_autograd(nb::handle tensor) {
  const std::optional<Fields>& fields = torch().fields;
  return !fields || read_field(tensor, *fields, fields->autograd) != 0;
}

}  // namespace

std::optional<std::string> complaint_about(nb::handle tensor) {
  const nb::object complaint = torch().complaint_about(tensor);
  return complaint.is_none() ? std::nullopt : std::optional(text_of(complaint));
}

bool may_have_lazy_sign(nb::handle tensor) {
  const std::optional<Fields>& fields = torch().fields;
  return !fields || (read_field(tensor, *fields, fields->keys) & fields->lazy_signs) != 0;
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

bool Tensors::may_need_gradient() const {
  if (std::ranges::none_of(arguments(), may_be_known_to_autograd, &Argument::tensor)) return false;
  if (!nb::getattr(torch().forward_ad, torch().current_level).is(torch().no_level)) return true;
  const auto requires_grad = [](nb::handle tensor) {
    return may_be_known_to_autograd(tensor) && nb::getattr(tensor, torch().requires_grad).is(Py_True);
  };
  return torch().is_grad_enabled().is(Py_True) && std::ranges::any_of(arguments(), requires_grad, &Argument::tensor);
}

void Tensors::tell_autograd(const std::string& kernel) const {
  if (written_count_ == 0) return;
  const nb::object written = tuple_of(true);
  if (may_need_gradient()) torch().record_writes(kernel.c_str(), written, tuple_of(false));
  torch().increment_versions(written);
}

}  // namespace tile2cu::python
