#include "driver/translate.h"

#include <llvm/Support/raw_ostream.h>

#include <filesystem>

#include "codegen/instance.h"
#include "driver/failure.h"
#include "driver/output_compiler.h"
#include "driver/profile/profile.h"
#include "driver/second_opinion.h"
#include "driver/settings.h"
#include "driver/tuning_file.h"
#include "driver/winners.h"
#include "frontend/program.h"
#include "frontend/standalone/standalone.h"
#include "ir/base/activity.h"
#include "ir/base/text.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "transforms/pipeline.h"

namespace tile2cu::driver {
namespace {

frontend::ProgramOptions program_options(const Options& options) {
  frontend::ProgramOptions result{
      .parsing = {.file = options.input,
                  .flags = options.source_flags,
                  .compiler = options.compiler,
                  .ask_nvcc = nvcc_as_judge(options),
                  .has_colors = options.has_colors},
      .lowering = {.strict = options.strict},
      .rewriting = {.machine = options.machine.value_or(Machine::gpu), .is_standalone = options.standalone},
      .targets = options.targets,
      .exporting = {options.exports, options.exports_all},
      .tuned = options.tuned};
  // A build's translation is gone by the time that anyone reads a message about it.
  const bool is_kept = options.command == Command::translate;
  result.rewriting.line_directives = options.line_directives || result.rewriting.on_cpu() || !is_kept;
  std::error_code error;
  if (is_kept && !options.output.empty() && !std::filesystem::is_other(options.output, error)) {
    result.rewriting.output_folder = std::filesystem::absolute(options.output).parent_path();
  }
  return result;
}

template <class Work>
auto on_kernel(const std::string& pass, const ir::Kernel& kernel, Work work) {
  return ir::in_activity(pass, kernel.signature.display_name, kernel.signature.location, work);
}

void check_frontend(const frontend::Program& program, const Options& options) {
  for (const frontend::KernelInstance& instance : program.instances) {
    for (const auto& kernel : instance.kernels) {
      on_kernel("frontend", *kernel, [&] {
        if (options.dump_ir == "frontend" || options.dump_ir == "all") llvm::outs() << ir::to_string(*kernel);
        llvm::outs().flush();
        ir::verify(*kernel);
      });
    }
  }
}

codegen::Instance schedule(const frontend::KernelInstance& source, const Options& options,
                           transforms::Rankings& rankings) {
  codegen::Instance instance{.identifier = source.name.identifier, .tag = source.name.tag};
  for (const auto& [type, name] : source.name.parameters) instance.parameters.push_back({type, name});
  const transforms::Options passes{
      .dump_after = options.dump_ir == "frontend" ? "" : options.dump_ir,
      .dump = &llvm::outs(),
      .skipped = options.skipped_passes,
      .rankings = options.command == Command::explain || options.command == Command::tune ? &rankings : nullptr};
  for (const auto& kernel : source.kernels) {
    auto variants = on_kernel("transforms", *kernel, [&] { return transforms::schedule(*kernel, passes); });
    std::ranges::move(variants, std::back_inserter(instance.variants));
  }
  llvm::outs().flush();
  return instance;
}

/// Targets, instances and inlined calls repeat each other's.
void print_frontend_warnings(const frontend::Program& program) {
  std::set<std::string> printed;
  const auto print = [&](llvm::ArrayRef<ir::Diagnostic> warnings) {
    for (const auto& [where, message] : warnings) {
      if (printed.insert(cat(where->file, ":", where->line, message)).second)
        print_diagnostic("warning", where, message);
    }
  };
  print(program.warnings);
  for (const frontend::KernelInstance& instance : program.instances) {
    for (const auto& kernel : instance.kernels) print(kernel->signature.warnings);
  }
}

/// Variants and instances of one kernel tend to repeat each other's.
void print_warnings(const codegen::Instance& instance, const Options& options, std::set<std::string>& printed) {
  for (const auto& variant : instance.variants) {
    const auto warn = [&](const ir::Location& location, const std::string& message, const std::string& remedy) {
      const ir::Location& where = location ? location : variant->signature.location;
      const std::string place = where ? cat(where->file, ":", where->line) : "";
      if (!printed.insert(place + message).second) return;
      print_diagnostic("warning", where, message);
      if (!remedy.empty()) llvm::errs() << place << ":" << where->column << ": note: " << remedy << "\n";
    };
    for (const auto& [location, message] : variant->schedule.warnings) warn(location, message, "");
    for (const auto& [location, path, reason, remedy] : variant->schedule.remarks) {
      if (options.warns_of_missed_paths)
        warn(location, cat("no ", path, ": ", reason, " [-Wmissed-fast-path]"), remedy);
    }
  }
}

void prepare_kernels(frontend::Program& program, const Options& options) {
  apply_hints(options, program);
  print_frontend_warnings(program);
  if (!options.tuning_file.empty())
    program.dependencies.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(options.tuning_file)));
  check_frontend(program, options);
}

std::vector<codegen::Instance> schedule_all(const frontend::Program& program, const Options& options,
                                            transforms::Rankings& rankings) {
  std::vector<codegen::Instance> instances;
  std::set<std::string> printed;
  for (const frontend::KernelInstance& source : program.instances)
    print_warnings(instances.emplace_back(schedule(source, options, rankings)), options, printed);
  return instances;
}

bool needs_nvcc(const ir::Kernel& kernel) {
  bool names_program = false;
  ir::walk(kernel.body, [&](ir::Op& op) {
    names_program |=
        std::holds_alternative<ir::Routine>(op.attributes) || std::holds_alternative<ir::Symbol>(op.attributes);
  });
  return names_program || kernel.signature.joins_grid || kernel.schedule.space() != ir::MemorySpace::Shared;
}

}  // namespace

void complete_options(Options& options) {
  follow_output_compiler(options);
  llvm::for_each(options.hints, parse_hint);
  apply_tuning(options);
}

std::optional<KernelsAlone> translate_kernels_alone(const Options& options) {
  std::optional<frontend::Program> program = frontend::read_kernels_alone(program_options(options));
  if (!program) throw Failure(ExitStatus::bad_input, "");
  const auto is_for_nvcc = [](const frontend::KernelInstance& instance) {
    return needs_nvcc(*instance.kernels.front());
  };
  if (program->text.empty() || llvm::any_of(program->instances, is_for_nvcc) || names_other_kernels(options, *program))
    return std::nullopt;
  prepare_kernels(*program, options);
  transforms::Rankings rankings;
  const std::vector<codegen::Instance> instances = schedule_all(*program, options, rankings);
  for (const codegen::Instance& instance : instances) {
    if (llvm::any_of(llvm::make_pointee_range(instance.variants), needs_nvcc)) return std::nullopt;
  }
  KernelsAlone alone{codegen::print_separately(instances, {.macros = program->macros}),
                     std::move(program->dependencies)};
  alone.code.host += program->text;
  return alone;
}

Translation translate(const Options& options) {
  const frontend::ProgramOptions reading = program_options(options);
  std::optional<frontend::Program> program = frontend::read_program(reading);
  if (!program) throw Failure(ExitStatus::bad_input, "");
  const std::string choices = reading.rewriting.replaces_kernels() ? add_winners_of_kernels(options, *program) : "";
  prepare_kernels(*program, options);

  const bool only_dumps = !options.dump_ir.empty() && options.command == Command::translate && options.output.empty();
  if (only_dumps && options.dump_ir == "frontend") return {};
  std::vector<codegen::Instance> instances;
  transforms::Rankings rankings;
  if (reading.rewriting.replaces_kernels()) instances = schedule_all(*program, options, rankings);
  if (only_dumps) return {};

  const Profiler profiler(options.profile, *program, instances);
  std::string generated;
  codegen::Descriptions descriptions;
  if (!instances.empty()) {
    const codegen::PrintOptions printing{.line_directives = reading.rewriting.line_directives,
                                         .macros = program->macros,
                                         .functions = program->functions,
                                         .descriptions = &descriptions};
    generated = "\n" + codegen::print_instances(instances, printing);
  }
  const std::string text = profiler.complete(program->text + generated, descriptions) + choices;
  return {.text = options.standalone ? frontend::make_standalone(text, program->macros_ever_defined) : text,
          .dependencies = std::move(program->dependencies),
          .header = std::move(program->header),
          .generated = generated,
          .instances = std::move(instances),
          .descriptions = std::move(descriptions),
          .rankings = std::move(rankings)};
}

}  // namespace tile2cu::driver
