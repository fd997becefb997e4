// Gives each product the fastest atom of the target that its types and its shape allow, and turns it to suit that atom.
// Once the warps are known, `tile-mma` may still go on to a later row of the table.
//
//   %c: f32[16x128] = mma %a, %b, %zero      becomes      %t: f32[128x16] = mma atom=wgmma.f16 %b_t, %a_t, %zero_t
//                                                         %c: f32[16x128] = permute order=[1, 0] %t
#include "transforms/layout/select_mma.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/builder.h"
#include "transforms/layout/flow.h"
#include "transforms/layout/operand_layouts.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// Tensor cores know neither batches nor sums of 16 bits.
void normalize(Op& product) {
  Builder builder(&product);
  const Type type = product.result()->type;
  const bool is_single = type.rank() == 3 && type.shape[0] == 1;
  if (!is_single && type.element != Scalar::F16) return;
  Values operands(product.operands());
  for (Value*& operand : operands) {
    if (is_single) operand = builder.reshape(operand, llvm::ArrayRef(operand->shape()).drop_front());
  }
  Value* start = builder.convert(operands[2], type.element == Scalar::F16 ? Scalar::F32 : type.element);
  Value* sum = builder.reshape(builder.convert(builder.mma(operands[0], operands[1], start), type.element), type.shape);
  sum->name = product.result()->name;
  product.result()->replace_uses_with(sum);
  product.erase();
}

/// Rounds loaded floats to tf32 before they are transposed or reshaped, where TMA can do it.
void round_at_load(Value* operand) {
  while (operand->op() && rearranges(*operand->op())) operand = operand->op()->operand(0);
  Op* rounding = operand->element() == Scalar::TF32 ? defined_by(operand, Math::Convert) : nullptr;
  if (!rounding) return;
  Value *viewed = rounding->operand(0), *floats = viewed;
  llvm::SmallVector<Op*, 2> views;
  for (; floats->uses().size() == 1 && floats->op() && rearranges(*floats->op()); floats = floats->op()->operand(0))
    views.push_back(floats->op());
  if (views.empty() || floats->uses().size() != 1 || !defined_by(floats, OpKind::Load)) return;
  views.back()->set_operand(0, Builder(views.back()).elementwise(rounding->as<Arithmetic>(), floats, Scalar::TF32));
  for (const Op* view : views) view->result()->type.element = Scalar::TF32;
  operand->replace_uses_with(viewed);
  rounding->erase();
}

/// An atom of several warps needs many rows but few columns, and takes only its first operand from registers. So a
/// product of few rows is made as its transpose, and so is one whose second operand alone passes through registers.
Op* swap_if_better(const Kernel& kernel, const MmaAtom& atom, Op* product) {
  const Shape& shape = product->result()->shape();
  const bool gains_registers = passes_through_registers(kernel, *product, 1) &&
                               !passes_through_registers(kernel, *product, 0) && shape[0] <= atom.widest_n;
  if (atom.warps() == 1 || (shape[0] >= atom.m && !gains_registers) ||
      shape[0] % atom.accumulator_fragment.extent(1) != 0 || shape[1] % atom.m != 0)
    return product;
  Builder builder(product);
  Values turned;
  for (Value* operand : product->operands()) turned.push_back(builder.permute(operand, {1, 0}));
  Value* sum = builder.mma(turned[1], turned[0], turned[2]);
  Value* result = builder.permute(sum, {1, 0});
  sum->name = result->name = product->result()->name;
  product->result()->replace_uses_with(result);
  product->erase();
  return sum->op();
}

/// A sum that a loop carries transposed or reshaped, only to undo that for each product, is carried as the product has
/// it.
void carry_turned(Op& loop, unsigned index) {
  const IterArg iter_arg = carried(loop, index);
  const Op* back = iter_arg.next_value()->op();
  if (!back || !(back->is(OpKind::Permute) || back->is(OpKind::Reshape))) return;
  if (!defined_by(back->operand(0), OpKind::Mma) || iter_arg.argument->uses().size() != 1) return;
  const Op* forth = iter_arg.argument->uses()[0].user;
  if (forth->kind != back->kind || forth->result()->type != back->operand(0)->type) return;
  if (back->is(OpKind::Permute) && back->result()->type.rank() != 2) return;
  const auto like = [](Builder builder, const Op* view, Value* tile) {
    return view->is(OpKind::Permute) ? builder.permute(tile, {1, 0}) : builder.reshape(tile, view->result()->shape());
  };
  Value* turned = add_carried(loop, like(Builder(&loop), forth, iter_arg.initial_value()));
  turned->name = iter_arg.argument->name;
  forth->result()->replace_uses_with(turned);
  loop.region().yield()->add_operand(back->operand(0));
  iter_arg.result->replace_uses_with(like(Builder::after(&loop), back, loop.results().back()));
}

/// What keeps `atom`, which takes the product's types, from it on any number of warps, if it has these lengths.
std::optional<Obstacle> atom_obstacle(const Kernel& kernel, const Op& product, const MmaAtom& atom, int64_t m,
                                      int64_t n, int64_t k) {
  if (atom.uses_tensor_cores()) {
    if (m == 1) return Obstacle{"M is 1", "take at least 2 rows"};
    if (const int64_t step = atom.accumulator_fragment.extent(1); n % step != 0)
      return Obstacle{cat("N is ", n), cat("make it a multiple of ", step)};
  }
  if (k % atom.k != 0) return Obstacle{cat("K is ", k), cat("make it a multiple of ", atom.k)};
  if (!atom.uses_tensor_cores()) return std::nullopt;
  // Smaller ones are better made side by side, with ordinary arithmetic.
  constexpr int64_t kSmallestMember = 16384;
  if (is_batch(product) && m * n * k < kSmallestMember) {
    return Obstacle{cat("it is a batch of products with M * N * K below ", kSmallestMember),
                    "make them larger, or make one at a time"};
  }
  // The products of narrower operands are exact in a float, so that fusing them changes nothing.
  if (!kernel.may_fuse() && product.operand(0)->element().is_floating() && product.operand(0)->element().bits() > 32)
    return Obstacle{"they do not round each product, as the hint fuse_multiply_add = false asks", "remove it"};
  return std::nullopt;
}

std::optional<Obstacle> atom_obstacle(const Kernel& kernel, const Op& product, const MmaAtom& atom) {
  const auto sum = llvm::ArrayRef(product.result()->shape()).take_back(2);
  return atom_obstacle(kernel, product, atom, sum[0], sum[1], product.operand(0)->shape().back());
}

bool takes_operands(const MmaAtom& atom, const Op& product) {
  return atom.takes(product.operand(0)->element(), product.operand(1)->element());
}

std::optional<Obstacle> tensor_core_obstacle(const Kernel& kernel, const Op& product) {
  auto obstacle = member_obstacle(kernel, product);
  if (obstacle || !is_batch(product)) return obstacle;
  return Obstacle{cat("it is a batch of ", product.result()->shape()[0], ", which cannot be made one after another"),
                  "declare the pointers __restrict__ and keep the members apart until they are stored, or make one "
                  "product at a time"};
}

}  // namespace

bool is_batch(const Op& product) { return product.result()->type.rank() == 3 && product.result()->shape()[0] > 1; }

bool is_long_fp8_sum(const Op& product) {
  const Value* a = product.operand(0);
  return a->element().is_floating() && a->element().bytes() == 1 &&
         (a->shape().back() > kPartialSumTerms || !is_zero(product.operand(2)));
}

bool needs_partial_sums(const Kernel& kernel, const Op& product) {
  return is_long_fp8_sum(product) && kernel.hint(kFastAccumulationHint) != 1 &&
         !atom_of(product).sums_in_tensor_memory() && !is_scaled(product);
}

/// Whether the first operand of one product is computed from the result of another.
bool has_chained_products(llvm::ArrayRef<Op*> products) {
  llvm::DenseSet<const Value*> seen;
  Values work;
  for (const Op* product : products) work.push_back(product->operand(0));
  while (!work.empty()) {
    const Op* op = work.pop_back_val()->op();
    if (op && op->is(OpKind::Mma)) return true;
    if (!op || !(op->is(OpKind::Elementwise) || is_view(*op))) continue;
    llvm::copy_if(op->operands(), std::back_inserter(work),
                  [&](const Value* value) { return seen.insert(value).second; });
  }
  return false;
}

llvm::SmallVector<const MmaAtom*> atoms_for(const Kernel& kernel, const Op& product) {
  llvm::SmallVector<const MmaAtom*> atoms;
  for (const MmaAtom* atom : kernel.target().mma_atoms) {
    if (takes_operands(*atom, product) && !atom_obstacle(kernel, product, *atom)) atoms.push_back(atom);
  }
  return atoms;
}

bool suits_tensor_cores(const Kernel& kernel, const Op& product, int64_t m, int64_t n, int64_t k) {
  return llvm::any_of(kernel.target().mma_atoms, [&](const MmaAtom* atom) {
    return atom->uses_tensor_cores() && takes_operands(*atom, product) &&
           !atom_obstacle(kernel, product, *atom, m, n, k);
  });
}

std::optional<Obstacle> member_obstacle(const Kernel& kernel, const Op& product) {
  std::optional<Obstacle> obstacle =
      Obstacle{cat("the operands are ", to_string(product.operand(0)->element()), " and ",
                   to_string(product.operand(1)->element())),
               "convert both to __nv_tf32, __half, __nv_bfloat16 or an 8-bit type, if that is precise enough"};
  // The last row for these types asks the least.
  for (const MmaAtom* atom : kernel.target().mma_atoms) {
    if (obstacle && atom->uses_tensor_cores() && takes_operands(*atom, product))
      obstacle = atom_obstacle(kernel, product, *atom);
  }
  return obstacle;
}

void select_mma(Kernel& kernel, const Plan& plan) {
  for (Op* product : collect(kernel.body, OpKind::Mma)) normalize(*product);
  std::vector<Op*> on_tensor_cores;
  for (Op* product : collect(kernel.body, OpKind::Mma)) {
    for (const unsigned index : {0, 1}) round_at_load(product->operand(index));
    const auto obstacle = plan.use_workspace ? lack_of_shared_memory() : tensor_core_obstacle(kernel, *product);
    obstacle ? remark(kernel, *product, kTensorCores, *obstacle) : on_tensor_cores.push_back(product);
    product->as<MmaAttributes>().atom = *llvm::find_if(atoms_for(kernel, *product), [&](const MmaAtom* atom) {
      return obstacle ? !atom->uses_tensor_cores() : plan.may_use_tensor_memory || !atom->sums_in_tensor_memory();
    });
    if (!obstacle && atoms_for(kernel, *product).front() != &atom_of(*product))
      remark(kernel, *product, atoms_for(kernel, *product).front()->instruction,
             {"the sums and operands of the products do not fit tensor memory", "use smaller tiles"});
  }
  if (!has_chained_products(on_tensor_cores)) {
    for (Op* product : on_tensor_cores) {
      const MmaAtom& atom = atom_of(*product);
      swap_if_better(kernel, atom, product)->as<MmaAttributes>().atom = &atom;
    }
  }
  for (Op* loop : collect(kernel.body, OpKind::For)) {
    for (unsigned i = 0, count = loop->result_count(); i < count; ++i) carry_turned(*loop, i);
  }
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
