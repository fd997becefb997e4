#include "driver/run_pass.h"

#include "driver/files.h"
#include "ir/base/activity.h"
#include "ir/parser.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "transforms/pipeline.h"

namespace tile2cu::driver {

std::string run_on_ir(const std::string& path, llvm::ArrayRef<std::string> passes) {
  std::string text;
  for (const auto& kernel : ir::parse_kernels(read_file(path), path)) {
    try {
      ir::verify(*kernel);
    } catch (const ir::InternalError& error) {
      throw ir::InputError(error.location, error.what());
    }
    for (const std::string& name : passes) {
      const transforms::Pass* pass = transforms::find_pass(name);
      if (!pass) continue;
      ir::in_activity(name, kernel->signature.display_name, kernel->signature.location, [&] {
        pass->run(*kernel, {.pinned = transforms::pins_of(*kernel)});
        ir::verify(*kernel);
      });
    }
    text += ir::to_string(*kernel);
  }
  return text;
}

}  // namespace tile2cu::driver
