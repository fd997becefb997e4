#include "ir/kernel.h"

#include <llvm/ADT/STLExtras.h>

#include <set>

namespace tile2cu::ir {

std::string Signature::name_of_length(llvm::ArrayRef<int64_t> shape, int axis) const {
  if (shape[axis] == 1) return {};
  // A helper's template parameter may stand for several lengths, and then says nothing.
  const auto is_telling = [&](const std::string& name) {
    return llvm::all_of(spelled_shapes, [&](const SpelledShape& spelled) {
      return llvm::all_of(llvm::zip(spelled.names, spelled.shape), [&](const auto& length) {
        return std::get<0>(length) != name || std::get<1>(length) == shape[axis];
      });
    });
  };
  for (const bool reversed : {false, true}) {
    const Shape wanted = reversed ? Shape(shape.rbegin(), shape.rend()) : Shape(shape);
    for (const SpelledShape& spelled : spelled_shapes) {
      const auto axes = match_axes(wanted, spelled.shape);
      if (!axes) continue;
      const std::string& name = spelled.names[(*axes)[reversed ? shape.size() - 1 - axis : axis]];
      if (name.empty() || is_telling(name)) return name;
    }
  }
  std::set<std::string> names;
  for (const SpelledShape& spelled : spelled_shapes) {
    for (size_t i = 0; i < spelled.shape.size(); ++i) {
      if (spelled.shape[i] == shape[axis] && (spelled.names[i].empty() || is_telling(spelled.names[i])))
        names.insert(spelled.names[i]);
    }
  }
  return names.size() == 1 ? *names.begin() : "";
}

}  // namespace tile2cu::ir
