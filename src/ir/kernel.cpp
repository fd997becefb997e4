#include "ir/kernel.h"

#include <set>

namespace tile2cu::ir {

std::string Signature::name_of_length(llvm::ArrayRef<int64_t> shape, int axis) const {
  if (shape[axis] == 1) return {};
  for (const bool reversed : {false, true}) {
    const Shape wanted = reversed ? Shape(shape.rbegin(), shape.rend()) : Shape(shape);
    for (const SpelledShape& spelled : spelled_shapes) {
      const auto axes = match_axes(wanted, spelled.shape);
      if (axes) return spelled.names[(*axes)[reversed ? shape.size() - 1 - axis : axis]];
    }
  }
  std::set<std::string> names;
  for (const SpelledShape& spelled : spelled_shapes) {
    for (size_t i = 0; i < spelled.shape.size(); ++i) {
      if (spelled.shape[i] == shape[axis]) names.insert(spelled.names[i]);
    }
  }
  return names.size() == 1 ? *names.begin() : "";
}

}  // namespace tile2cu::ir
