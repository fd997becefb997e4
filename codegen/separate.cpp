#include "codegen/separate.h"

#include <llvm/ADT/STLExtras.h>

#include "codegen/names.h"
#include "ir/base/text.h"

namespace tile2cu::codegen {

SeparateKernels print_separately(llvm::ArrayRef<Instance> instances, const PrintOptions& options) {
  SeparateKernels code;
  for (const Instance& instance : instances) {
    const InstanceText text = print_parts(instance, options);
    const std::string space = instance.identifier + "_kernels";
    std::string stand_ins;
    for (const auto [variant, part] : llvm::zip(instance.variants, text.variants)) {
      const ir::Schedule& schedule = variant->schedule;
      std::string kernel = text.constants + part.text;
      if (schedule.shared_bytes) {
        stand_ins += cat("using ", part.shared_struct, " = Bytes<", schedule.shared_bytes, ">;\n");
        kernel += cat("static_assert(sizeof(", part.shared_struct, ") <= ", schedule.shared_bytes, ");\n");
      }
      llvm::StringSet<> words;
      collect_words(kernel, words);
      const std::string source = cat("#include <tile2cu/device.h>\n", includes_for(words),
                                     "namespace tile2cu::runtime::", space, " {\n", kernel, "}\n"),
                        name = cat("tile2cu::runtime::", space, "::", part.function);
      const bool is_first = variant == instance.variants.front();
      stand_ins +=
          cat(schedule.all_aligned ? "template <bool AllAligned>\n" : "", "constexpr LazyKernel* ", part.function,
              " = &lazy_kernels[", code.kernels.size(), schedule.all_aligned ? " + !AllAligned];\n" : "];\n");
      code.kernels.push_back({schedule.all_aligned ? name + "<true>" : name, source, is_first});
      if (schedule.all_aligned) code.kernels.push_back({name + "<false>", source, false});
    }
    code.host += cat("namespace ", space, " {\n", text.constants, stand_ins, "}\n", text.launcher);
  }
  code.host = cat("namespace tile2cu::runtime {\n", code.host, "}\n");
  return code;
}

}  // namespace tile2cu::codegen
