#pragma once

#include <nanobind/nanobind.h>

#include <string>

namespace tile2cu::python {

namespace nb = nanobind;

// Becomes a Python exception of this class.
struct Refusal {
  PyObject* exception;
  std::string message;
};

inline nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

// For the names of attributes that each call reads. It is never freed.
inline nb::handle interned(const char* name) { return checked(PyUnicode_InternFromString(name)).release(); }

inline std::string text_of(nb::handle object) { return nb::str(object).c_str(); }

inline nb::object from_module(const char* module, const char* name) { return nb::module_::import_(module).attr(name); }

}  // namespace tile2cu::python
