#include "ir/target/target.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/target/generations.h"

namespace tile2cu::ir {

Target named_target(Target base, llvm::StringRef name, int64_t shared_kib, Multiprocessor multiprocessor) {
  base.name = name;
  name.consume_front("sm_");
  name.consumeInteger(10, base.arch);
  base.arch *= 10;
  base.shared_bytes = shared_kib * 1024;
  base.multiprocessor = multiprocessor;
  return base;
}

void prefer(Target& target, llvm::ArrayRef<MmaAtom> atoms) {
  for (const MmaAtom& atom : llvm::reverse(atoms)) target.mma_atoms.insert(target.mma_atoms.begin(), &atom);
}

std::array<MmaAtom, 3> scaled_forms(const MmaAtom& fp8, llvm::StringRef wrapper,
                                    const std::array<llvm::StringRef, 3>& names) {
  std::array atoms{fp8, fp8, fp8};
  for (auto [index, atom] : llvm::enumerate(atoms)) {
    atom.name = names.at(index);
    atom.wrapper = wrapper;
    atom.can_transpose = false;
    atom.block = index == 2 ? 16 : 32;
    atom.scale = index == 2 ? Scalar::E4M3 : Scalar::E8M0;
    if (index > 0) atom.operands = {Scalar::E2M1};
  }
  return atoms;
}

bool Target::runs_on(int device_arch) const {
  if (is_arch_specific()) return device_arch == arch;
  return device_arch >= arch && (!is_family_specific() || device_arch / 100 == arch / 100);
}

int64_t Target::least_shared_bytes() const {
  int64_t least = shared_bytes;
  for (const Target& device : targets()) {
    if (runs_on(device.arch)) least = std::min(least, device.shared_bytes);
  }
  return least;
}

bool Target::multiplies(Element element) const {
  return llvm::any_of(mma_atoms,
                      [&](const MmaAtom* atom) { return atom->uses_tensor_cores() && atom->takes(element, element); });
}

bool Target::is_accumulator_layout(const Layout& layout, int column_axis) const {
  return llvm::any_of(mma_atoms, [&](const MmaAtom* atom) {
    return atom->uses_tensor_cores() && row_axis_of(layout, atom->accumulator_fragment, column_axis) >= 0;
  });
}

const CopyAtom* Target::copy_atom(MemorySpace from, MemorySpace to, Completion completion) const {
  const auto* found = llvm::find_if(copy_atoms, [&](const CopyAtom& atom) {
    return atom.from == from && atom.to == to && atom.completion == completion;
  });
  return found == copy_atoms.end() ? nullptr : found;
}

bool Target::has_multicast() const {
  return llvm::any_of(copy_atoms, [](const CopyAtom& atom) { return atom.can_multicast; });
}

llvm::ArrayRef<Target> targets() {
  static const std::vector<Target> kTargets = [] {
    std::vector<Target> all;
    for (const auto generation : {sm80_targets, sm90_targets, sm100_targets, sm120_targets})
      llvm::append_range(all, generation());
    return all;
  }();
  return kTargets;
}

const MmaAtom* find_mma_atom(llvm::StringRef name) {
  for (const Target& target : targets()) {
    for (const MmaAtom* atom : llvm::concat<const MmaAtom* const>(target.mma_atoms, target.scaled_atoms)) {
      if (atom->name == name) return atom;
    }
  }
  return nullptr;
}

const Target* find_target(llvm::StringRef name) {
  for (const Target& target : targets()) {
    if (target.name == name) return &target;
  }
  return nullptr;
}

const Target* target_for_device(int arch) {
  const Target* best = nullptr;
  for (const Target& target : targets()) {
    if ((target.is_portable() || target.has_own_instructions) && !target.is_unproven && target.runs_on(arch))
      best = &target;
  }
  return best;
}

}  // namespace tile2cu::ir
