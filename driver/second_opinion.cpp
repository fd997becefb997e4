#include "driver/second_opinion.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

#include "driver/files.h"
#include "driver/process.h"
#include "driver/toolchain.h"
#include "ir/base/text.h"

namespace tile2cu::driver {
namespace {

using Errors = std::vector<frontend::NvccError>;

// nvcc will object to some of the tile code then, which the front end knows to disregard.
constexpr llvm::StringLiteral kAsOrdinaryCuda = R"(#undef __tile__
#undef __tile_global__
#define __tile__ __device__
#define __tile_global__ __global__
#define __CUDACC_TILE__ 1
)";

Errors errors_in(llvm::StringRef log) {
  const llvm::Regex pattern(R"(^(.+)\(([0-9]+)\): (catastrophic )?error[^:]*: (.*)$)");
  Errors errors;
  for (const llvm::StringRef line : llvm::split(log, '\n')) {
    llvm::SmallVector<llvm::StringRef> parts;
    unsigned number = 0;
    if (pattern.match(line, &parts) && llvm::to_integer(parts[2], number))
      errors.push_back({parts[1].str(), number, parts[4].str()});
  }
  return errors;
}

std::optional<Errors> run_nvcc(const Options& options) {
  const auto nvcc = find_nvcc();
  if (!nvcc) return std::nullopt;
  // nvcc hands its file names to a shell, so the user's are kept away from it.
  const TemporaryFolder folder;
  const std::string source = folder.path() / "ordinary.cu", log = folder.path() / "log";
  write_file(source, cat(kAsOrdinaryCuda, "#include \"", std::filesystem::absolute(options.input).string(), "\"\n"));
  // The flags of the real build are not all known, so these allow the most.
  std::vector<std::string> command = {*nvcc,
                                      "--cuda",
                                      "--fdevice-syntax-only",
                                      "-w",
                                      "-Xcudafe",
                                      "--error_limit=10000",
                                      "--expt-relaxed-constexpr",
                                      "--extended-lambda",
                                      "-rdc=true",
                                      cat("-arch=compute_", options.targets.front()->name.split('_').second),
                                      source,
                                      "-o",
                                      folder.path() / "ordinary.ii"};
  llvm::append_range(command, source_flags_for(options, /*is_nvcc=*/true));
  if (!options.host_compiler.empty()) command.insert(command.end(), {"-ccbin", options.host_compiler});
  const bool has_failed = run_process(command, log, /*takes_errors=*/true) != 0;
  Errors errors = errors_in(read_file(log));
  // It did not come as far as reading the program.
  if (has_failed && errors.empty()) return std::nullopt;
  return errors;
}

}  // namespace

std::function<std::optional<Errors>()> nvcc_as_judge(const Options& options) {
  return [&options, answer = std::make_shared<std::optional<std::optional<Errors>>>()] {
    if (!*answer) answer->emplace(run_nvcc(options));
    return **answer;
  };
}

}  // namespace tile2cu::driver
