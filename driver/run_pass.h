// `--run-pass`: passes on the text of the IR, for tests and for those who work on the compiler.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <string>

namespace tile2cu::driver {

/// The IR of the file after these passes; "none" stands for no pass.
std::string run_on_ir(const std::string& path, llvm::ArrayRef<std::string> passes);

}  // namespace tile2cu::driver
