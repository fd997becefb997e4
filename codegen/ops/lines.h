// The lines of a tile along one axis, as a thread holds them.
#pragma once

#include "codegen/frame.h"

namespace tile2cu::codegen {

/// The position along `axis` of the thread's element `r` of a line.
inline Index position_in_line(const Frame& frame, const Layout& layout, int axis, Index r) {
  Index position;
  int64_t weight = 1;
  for (const Digit& digit : layout.digits(axis)) {
    const bool is_register = digit.owner == Owner::Register;
    position = position + (is_register ? r % digit.extent : frame.digit_value(digit, 0)) * weight;
    if (is_register) r = r / digit.extent;
    weight *= digit.extent;
  }
  return position;
}

inline Coordinates moved_to(Coordinates line, int axis, const Index& position) {
  line[axis] = position;
  return line;
}

/// An array even if it has one element, unlike a `Variable`.
class Array {
 public:
  Array(Frame& frame, llvm::StringRef type, llvm::StringRef wish, int64_t size) : name_(frame.out.name(wish)) {
    frame.out.line(type, " ", name_, "[", size, "];");
  }

  const Expr& name() const { return name_; }
  Expr operator[](const Index& index) const { return cat(name_, "[", index.print(), "]"); }

 private:
  Expr name_;
};

}  // namespace tile2cu::codegen
