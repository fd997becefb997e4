#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/raw_ostream.h>

#include "frontend/program.h"
#include "ir/printer.h"
#include "ir/verifier.h"

int main(int argc, char** argv) {
  using namespace tile2cu;
  const llvm::InitLLVM stack_traces(argc, argv);
  frontend::ParseOptions options;
  frontend::LowerOptions lowering;
  for (const llvm::StringRef argument : llvm::ArrayRef(argv + 1, argv + argc)) {
    if (argument == "--strict") {
      lowering.strict = true;
      options.flags.emplace_back("-DTILE2CU_STRICT");
    } else if (!argument.starts_with("-")) {
      options.file = argument;
    } else if (argument != "--dump-ir=frontend") {
      options.flags.push_back(argument.str());
    }
  }
  try {
    const auto kernels = frontend::read_kernels(options, *ir::find_target("sm_90a"), lowering);
    if (!kernels) return 1;
    for (const auto& kernel : *kernels) {
      llvm::outs() << ir::to_string(*kernel);
      llvm::outs().flush();
      ir::verify(*kernel);
    }
  } catch (const std::exception& error) {
    llvm::errs() << "tile2cu: internal error: " << error.what() << "\n";
    return 70;
  }
}
