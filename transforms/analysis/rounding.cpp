#include "transforms/analysis/rounding.h"

#include <llvm/ADT/STLExtras.h>

#include <set>

#include "ir/base/text.h"

namespace tile2cu::transforms {
namespace {

/// A set, since pipelining and versioning repeat operations.
std::set<std::string> roundings_in(const ir::Kernel& kernel) {
  using namespace ir;  // NOLINT(google-build-using-namespace)
  std::set<std::string> roundings;
  walk(kernel.body, [&](Op& op) {
    if (llvm::none_of(op.results(), [](const Value* result) { return result->element().is_floating(); })) return;
    const int line = op.location ? op.location->line : 0;
    if (op.is(OpKind::Reduce) || op.is(OpKind::Scan)) {
      const auto& reduction = op.as<Reduction>();
      roundings.insert(cat(line, " along ", reduction.axis, " of ", to_string(reduction.layout)));
    } else if (op.is(OpKind::Elementwise) && !op.is(Math::Select) && !op.is(Math::Convert) && !op.is(Math::Bitcast)) {
      const auto& arithmetic = op.as<Arithmetic>();
      roundings.insert(cat(line, " ", name_of(arithmetic.math), " ", name_of(arithmetic.rounding)));
    }
  });
  return roundings;
}

/// Each product's instruction, and what else orders its terms.
std::set<std::string> products_in(const ir::Kernel& kernel) {
  std::set<std::string> products;
  for (ir::Op* op : collect(kernel.body, ir::OpKind::Mma)) {
    const auto& product = op->as<ir::MmaAttributes>();
    std::string order = cat(product.atom->name, product.partial_columns > 0 ? " in runs" : "");
    for (const ir::MatrixForm& form : product.forms)
      order += form.members > 1 ? cat(" ", form.k_major ? form.vector : 1) : "";
    products.insert(order);
  }
  return products;
}

}  // namespace

bool multiply_alike(const ir::Kernel& a, const ir::Kernel& b) { return products_in(a) == products_in(b); }

bool round_alike(const ir::Kernel& a, const ir::Kernel& b) { return roundings_in(a) == roundings_in(b); }

}  // namespace tile2cu::transforms
