// Leaves each `Sum` the terms that a thread holds itself. One reduction then joins the threads of all its axes.
//
//   %all: i32[1x1] = sum layout={l8/4 r4/8, r8 l4} %a   ->   %own: i32[1x32] {, l32} = sum layout={...} %a
//                                                            %all: i32[1x1] = reduce axis=1 %own
#include "transforms/layout/share_sums.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "ir/builder.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {

Op* share_sum(Op& sum) {
  const auto& summation = sum.as<Summation>();
  Value* own = sum.result();
  const int last = summation.axes.back();
  auto axes = llvm::map_to_vector(llvm::seq(own->type.rank()), [&](int axis) { return own->layout.digits(axis); });
  for (const int axis : summation.axes) {
    llvm::copy_if(summation.layout.digits(axis), std::back_inserter(axes[last]),
                  [](const Digit& digit) { return digit.owner != Owner::Register; });
  }
  if (axes[last].empty()) return nullptr;
  llvm::sort(axes[last], [](const Digit& a, const Digit& b) {
    return std::pair(a.owner, a.stride) < std::pair(b.owner, b.stride);
  });
  const Layout threads(axes);

  Builder builder = Builder::after(&sum);
  Op* joint = builder.combine(OpKind::Reduce, {own}, {.axis = last, .commutative = true, .layout = threads});
  Builder inside(joint->region(), builder.location);
  inside.yield({inside.math(Math::Add, joint->region().arguments())});
  own->replace_uses_with(&joint->result()->describe_as(*own));
  joint->set_operand(0, own);
  own->name.clear();
  own->type.shape[last] = threads.extent(last);
  own->layout = threads;
  return joint;
}

void share_sums(Kernel& kernel, const Plan& /*plan*/) {
  for (Op* sum : collect(kernel.body, OpKind::Sum)) share_sum(*sum);
}

}  // namespace tile2cu::transforms
