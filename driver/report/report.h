// What `tile2cu explain` says.
#pragma once

#include <llvm/Support/JSON.h>

#include <map>
#include <string>

#include "codegen/instance.h"
#include "transforms/pipeline.h"

namespace tile2cu::report {

struct Subject {
  std::string source;
  llvm::ArrayRef<codegen::Instance> instances;
  const codegen::Descriptions& descriptions;
  const transforms::Rankings& rankings;
  /// What `ptxas -v` printed; empty if it was not run.
  std::string ptxas_log;
};

llvm::json::Object describe(const Subject& subject);

std::string as_text(const llvm::json::Object& report);
/// `generated` is the code of the kernels, with `#line` directives. `sources` has the text of each file by its name.
std::string as_page(llvm::json::Object report, llvm::StringRef generated,
                    const std::map<std::string, std::string>& sources);

}  // namespace tile2cu::report
