#include "driver/explain.h"

#include <llvm/Support/FormatVariadic.h>

#include "driver/failure.h"
#include "driver/files.h"
#include "driver/process.h"
#include "driver/report/report.h"
#include "driver/toolchain.h"
#include "driver/translate.h"

namespace tile2cu::driver {
namespace {

/// The rest of the report is of use without it, most of all for a program that nvcc refuses.
std::string ptxas_log(const Options& options, const Translation& translation) {
  if (options.explain.skips_ptxas || translation.instances.empty()) return "";
  const TemporaryFolder folder;
  const std::string source = folder.path() / "translated.cu", log = folder.path() / "log";
  write_file(source, translation.text);
  try {
    std::vector<std::string> command = Toolchain(options).nvcc_command();
    command.insert(command.end(), {"-fatbin", "-Xptxas", "-v", source, "-o", folder.path() / "code.fatbin"});
    if (run_process(command, log, /*takes_errors=*/true) == 0) return read_file(log);
    llvm::errs() << read_file(log);
    print_diagnostic("warning", nullptr, "nvcc could not compile the translation");
  } catch (const Failure& failure) {
    print_diagnostic("warning", nullptr, failure.what());
  }
  print_diagnostic("note", nullptr, "the report has no registers, spills or occupancy");
  return "";
}

std::map<std::string, std::string> sources_of(const Translation& translation) {
  std::map<std::string, std::string> sources;
  const auto add = [&](const ir::Location& location) {
    std::error_code error;
    if (location && !sources.contains(location->file) && std::filesystem::is_regular_file(location->file, error))
      sources[location->file] = read_file(location->file);
  };
  for (const codegen::Instance& instance : translation.instances) {
    for (const auto& variant : instance.variants) {
      add(variant->signature.location);
      ir::walk(variant->body, [&](ir::Op& op) { add(op.location); });
    }
  }
  return sources;
}

}  // namespace

int explain(const Options& options) {
  const ExplainOptions& form = options.explain;
  const std::string& output = form.html.empty() ? options.output : form.html;
  const Translation translation = translate(options);
  check_output(output, translation.dependencies);
  llvm::json::Object data = report::describe({options.input, translation.instances, translation.descriptions,
                                              translation.rankings, ptxas_log(options, translation)});
  if (!form.html.empty()) {
    write_file(output == "-" ? "" : output,
               report::as_page(std::move(data), translation.generated, sources_of(translation)));
  } else if (form.json) {
    write_file(output, llvm::formatv("{0:2}\n", llvm::json::Value(std::move(data))).str());
  } else {
    write_file(output, report::as_text(data));
  }
  return 0;
}

}  // namespace tile2cu::driver
