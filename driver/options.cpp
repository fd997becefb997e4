#include "driver/options.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Process.h>

#include "driver/failure.h"
#include "transforms/pipeline.h"

namespace tile2cu::driver {
namespace {

constexpr llvm::StringLiteral kUsage = R"(Translates CUDA Tile C++ into CUDA C++.

usage: tile2cu FILE [-o OUT.cu] [options]        translate (to standard output without -o)
       tile2cu build FILE -o PROGRAM [options]   translate and compile
       tile2cu run FILE [options] [-- ARGS]      build and run
       tile2cu load FILE [options]               build a library in the cache, for Python
       tile2cu explain FILE [options]            each kernel's schedule, and why
       tile2cu tune FILE [options] [-- ARGS]     search macro values and hints
       tile2cu selftest [--arch] [--prepare DIR] test and time the generated code on this GPU

  --arch ARCH[,ARCH...]   targets as nvcc names them, from sm_80 up; sm_90a by default
  --on MACHINE            gpu, emulator or reference; run takes the GPU if there is one
  -I DIR, -D NAME[=VALUE], -U NAME, -std=STANDARD
  -p DIR                  take those flags from DIR/compile_commands.json
  -Xnvcc FLAG             a flag of nvcc; its macros and folders reach the kernels too
  -MD, -MF FILE           write the files that were read as a Make rule
  --strict                refuse tile2cu's extensions to the language
  --export [NAME=]FUNCTION
                          make a kernel, such as 'fill<16>', callable from C, C++ and Python
  --export-all            the same for every tile kernel that is not a template
  --header OUT.h          declare the launchers of what is exported
  --standalone            write one file that needs only nvcc
  --line-directives       point debuggers and profilers at the source
  -Wmissed-fast-path      warn where TMA, tensor cores, vectors or pipelining are lost
  --hint [KERNEL:]KEY=N   set a kernel's hint, over the source's
  --tuning FILE           take the macros and hints that tune found
  --dump-ir=PASS|all      print the IR after a pass; the first is frontend
  --run-pass=PASS         read FILE as IR, run this pass on it, and print the result
  --skip-pass=PASS|all    leave out a pass that only serves speed
  --cmake-dir             print the folder of the CMake package
  --examples-dir          print the folder of the examples
  --include-dir           print the folder of the headers that the output includes
  --clangd-config         print a .clangd file for tile programs
  -h, --help, --version

build, run and load:
  -g                      debug information
  --sanitize              check the program with the host compiler's sanitizers
  -l LIBRARY, -L DIR      link a library
  --seed N                how the emulator interleaves threads
  --shared                build a shared library
  --profile               the program reports its kernels' time, bytes and operations

explain:
  --json, --html OUT      as JSON, or as a web page
  --no-ptxas              leave out registers, spills and occupancy, which take a compilation

tune, with -l and -L:
  -D NAME=A,B...          values to try; so with --hint KEY=A,B...; else the next-best plans
  --size FUNCTION:N=V,... record the winner for these values of a function's parameters
  -o FILE                 the results; by default the input's name with .tuning.json
  --kernel NAME           count only the time of this kernel
  --runs N                runs of each of the fastest candidates (3)
  --timeout SECONDS       for one run (60)
  --jobs N                compilations at a time
  --prepare DIR           only fill a folder, to be measured on another machine
)";

constexpr auto kNotForBuild = std::to_array<llvm::StringRef>({"-o", "-MD", "-MF", "--header", "--on", "--arch"});

[[noreturn]] void refuse(const llvm::Twine& message) {
  throw Failure(ExitStatus::wrong_call, (message + "; see tile2cu --help").str());
}

Machine parse_machine(llvm::StringRef name) {
  if (name == "gpu") return Machine::gpu;
  if (name == "emulator") return Machine::emulator;
  if (name == "reference") return Machine::reference;
  refuse("--on takes gpu, emulator or reference, not '" + name + "'");
}

void add_targets(llvm::StringRef list, std::vector<const ir::Target*>& targets) {
  for (const llvm::StringRef name : llvm::split(list, ',')) {
    const ir::Target* target = ir::find_target(name);
    if (!target) {
      const auto names = llvm::map_range(ir::targets(), [](const ir::Target& known) { return known.name; });
      refuse("unknown architecture '" + name + "'; choose from " + llvm::join(names, ", "));
    }
    if (!llvm::is_contained(targets, target)) targets.push_back(target);
  }
}

/// Refuses a name that is neither one of `others` nor that of a pass.
void check_pass(llvm::StringRef name, std::vector<std::string> others, bool must_be_optional = false) {
  for (const transforms::Pass& pass : transforms::passes()) {
    if (pass.is_optional || !must_be_optional) others.emplace_back(pass.name);
  }
  if (llvm::is_contained(others, name)) return;
  refuse((transforms::find_pass(name) ? "the kernel needs the pass '" : "unknown pass '") + name + "'; choose from " +
         llvm::join(others, ", "));
}

class OptionReader {
 public:
  explicit OptionReader(llvm::ArrayRef<std::string> arguments) : rest_(arguments) {}

  Options read() {
    if (flag("build")) {
      options_.command = Command::build;
    } else if (flag("run")) {
      options_.command = Command::run;
    } else if (flag("load")) {
      options_.command = Command::load;
      options_.shared = true;
    } else if (flag("explain")) {
      options_.command = Command::explain;
    } else if (flag("tune")) {
      options_.command = Command::tune;
    } else if (flag("selftest")) {
      options_.command = Command::selftest;
    }
    while (!rest_.empty()) {
      if (flag("--help") || flag("-h")) return {.command = Command::help};
      if (flag("--version")) return {.command = Command::version};
      if (flag("--include-dir")) return {.command = Command::include_dir};
      if (flag("--cmake-dir")) return {.command = Command::cmake_dir};
      if (flag("--examples-dir")) return {.command = Command::examples_dir};
      if (flag("--clangd-config")) return {.command = Command::clangd_config};
      const llvm::ArrayRef<std::string> before = rest_;
      const std::string word = rest_.front();
      if (options_.command == Command::selftest) {
        read_selftest_option();
      } else if (read_build_option()) {
        if (!takes_build_option(word)) refuse("'" + word + "' is for tile2cu build and tile2cu run");
      } else if (read_explain_option()) {
        if (options_.command != Command::explain) refuse("'" + word + "' is for tile2cu explain");
      } else if (read_tune_option()) {
        if (options_.command != Command::tune) refuse("'" + word + "' is for tile2cu tune");
      } else if (!read_schedule_option() && !read_source_option() && !read_output_option() && !read_export_option()) {
        read_operand();
      }
      const auto starts = [&](llvm::StringRef name) { return word.starts_with(name); };
      if (word != "--" && llvm::none_of(kNotForBuild, starts))
        llvm::append_range(options_.words_for_build, before.drop_back(rest_.size()));
    }
    if (options_.command != Command::selftest) finish();
    options_.has_colors = llvm::sys::Process::StandardErrHasColors();
    return options_;
  }

 private:
  bool flag(llvm::StringRef name) {
    const bool is_next = !rest_.empty() && rest_.front() == name;
    if (is_next) rest_ = rest_.drop_front();
    return is_next;
  }

  bool flag(llvm::StringRef name, bool& setting) { return flag(name) && (setting = true); }

  /// Reads `name VALUE`, and also `--name=VALUE` or `-nVALUE`, into `value_`.
  bool valued(llvm::StringRef name) {
    llvm::StringRef word = rest_.front();
    if (!word.consume_front(name)) return false;
    const bool is_separate = word.empty();
    if (!is_separate && name.size() > 2 && !word.consume_front("=") && name != "-MF") return false;
    if (is_separate && rest_.size() > 1) word = rest_[1];
    if (word.empty()) refuse(name + " needs a value");
    value_ = word;
    rest_ = rest_.drop_front(is_separate ? 2 : 1);
    return true;
  }

  bool valued(llvm::StringRef name, std::string& setting) {
    if (!valued(name)) return false;
    setting = value_;
    return true;
  }

  bool passed_on(llvm::StringRef name, std::vector<std::string>& flags, llvm::StringRef joint = "") {
    if (!valued(name)) return false;
    flags.push_back((name + joint + value_).str());
    return true;
  }

  bool read_source_option() {
    return passed_on("-I", options_.source_flags) || passed_on("-D", options_.source_flags) ||
           passed_on("-U", options_.source_flags) || passed_on("-std", options_.source_flags, "=") ||
           valued("-p", options_.compilation_database) || listed("-Xnvcc", options_.nvcc_flags) ||
           flag("--strict", options_.strict);
  }

  bool read_output_option() {
    if (valued("--arch")) {
      add_targets(value_, options_.targets);
    } else if (valued("--on")) {
      options_.machine = parse_machine(value_);
    } else if (valued("--dump-ir", options_.dump_ir)) {
      check_pass(value_, {"all", "frontend"});
    } else if (listed("--run-pass", options_.passes_to_run)) {
      check_pass(value_, {"none"});
    } else if (listed("--skip-pass", options_.skipped_passes)) {
      check_pass(value_, {"all"}, /*must_be_optional=*/true);
    } else {
      return valued("-o", options_.output) || flag("-MD", wants_dependencies_) ||
             valued("-MF", options_.dependency_file) || flag("--line-directives", options_.line_directives) ||
             flag("--standalone", options_.standalone);
    }
    return true;
  }

  bool read_export_option() {
    if (!valued("--export")) return flag("--export-all", options_.exports_all) || valued("--header", options_.header);
    options_.exports.push_back(value_.str());
    return true;
  }

  bool read_build_option() {
    if (valued("--seed")) {
      if (value_.getAsInteger(10, options_.seed.emplace()))
        refuse("--seed takes a number from 0 up, not '" + value_ + "'");
    } else if (flag("--profile")) {
      options_.profile = Profile::time_and_work;
    } else {
      return flag("-g", options_.debug) || flag("--sanitize", options_.sanitize) || flag("--shared", options_.shared) ||
             passed_on("-l", options_.link_flags) || passed_on("-L", options_.link_flags);
    }
    return true;
  }

  bool takes_build_option(llvm::StringRef word) const {
    if (options_.command == Command::tune) return word.starts_with_insensitive("-l");
    return llvm::is_contained({Command::build, Command::run, Command::load}, options_.command);
  }

  bool listed(llvm::StringRef name, std::vector<std::string>& values) {
    if (!valued(name)) return false;
    values.push_back(value_.str());
    return true;
  }

  bool counted(llvm::StringRef name, unsigned& setting) {
    if (!valued(name)) return false;
    if (value_.getAsInteger(10, setting) || setting == 0)
      refuse(name + " takes a number from 1 up, not '" + value_ + "'");
    return true;
  }

  bool read_schedule_option() {
    return flag("-Wmissed-fast-path", options_.warns_of_missed_paths) || listed("--hint", options_.hints) ||
           valued("--tuning", options_.tuning_file);
  }

  bool read_explain_option() {
    ExplainOptions& explain = options_.explain;
    return flag("--json", explain.json) || valued("--html", explain.html) || flag("--no-ptxas", explain.skips_ptxas);
  }

  void read_sizes() {
    const auto [function, sizes] = value_.rsplit(':');
    options_.tune.function = function;
    for (const llvm::StringRef size : llvm::split(sizes, ',')) {
      const auto [name, value] = size.split('=');
      if (function.empty() || name.empty() || value.getAsInteger(10, options_.tune.sizes[name.str()]))
        refuse("--size takes a function and values of its parameters, as in matmul:m=512,n=4096, not '" + value_ + "'");
    }
  }

  bool read_tune_option() {
    TuneOptions& tune = options_.tune;
    if (valued("--size")) {
      read_sizes();
      return true;
    }
    return valued("--prepare", tune.prepared_folder) || listed("--kernel", tune.kernels) ||
           counted("--jobs", tune.jobs) || counted("--runs", tune.runs) || counted("--timeout", tune.timeout_seconds);
  }

  void read_selftest_option() {
    if (valued("--arch")) return add_targets(value_, options_.targets);
    if (!valued("--prepare", options_.tune.prepared_folder)) refuse("tile2cu selftest takes only --arch and --prepare");
  }

  void check_inspection() const {
    const bool explains = options_.command == Command::explain, tunes = options_.command == Command::tune;
    if ((explains || tunes) && (options_.machine.value_or(Machine::gpu) != Machine::gpu || wants_dependencies_ ||
                                !options_.dependency_file.empty() || !options_.dump_ir.empty())) {
      refuse("explain and tune are about code for the GPU, and take neither another --on, nor -MD, nor --dump-ir");
    }
    if (!options_.explain.html.empty() && (options_.explain.json || !options_.output.empty()))
      refuse("--html names its own output, and goes with neither --json nor -o");
    if (tunes && options_.targets.size() > 1) refuse("tune takes one architecture at a time");
    if (tunes && !options_.tuning_file.empty()) refuse("tune writes its results to -o, and reads no --tuning");
    if (options_.profile != Profile::none && options_.machine == Machine::reference)
      refuse("--profile is for the GPU, or for counts alone the emulator");
  }

  void read_operand() {
    const std::string& word = rest_.consume_front();
    if (word == "--") {
      if (options_.command != Command::run && options_.command != Command::tune)
        refuse("arguments after -- are for tile2cu run and tile2cu tune");
      options_.program_arguments = std::exchange(rest_, {}).vec();
    } else if (word.starts_with('-')) {
      refuse("unknown option '" + word + "'");
    } else if (!options_.input.empty()) {
      refuse("one input file at a time, not '" + options_.input + "' and '" + word + "'");
    } else {
      options_.input = word;
    }
  }

  void finish() {
    if (options_.input.empty()) refuse("no input file");
    if (options_.output == "-") options_.output.clear();
    check_inspection();
    if (options_.command == Command::build && options_.output.empty()) refuse("tile2cu build needs -o PROGRAM");
    if (options_.command == Command::run && (options_.shared || !options_.output.empty())) {
      refuse("-o and --shared are for tile2cu build");
    }
    if (options_.command == Command::load && !options_.output.empty())
      refuse("tile2cu load takes no -o; use tile2cu build --shared");
    if (options_.standalone &&
        (options_.command != Command::translate || options_.machine.value_or(Machine::gpu) != Machine::gpu))
      refuse("--standalone is for translating for the GPU");
    if ((wants_dependencies_ || !options_.dependency_file.empty()) && options_.output.empty()) refuse("-MD needs -o");
    if (wants_dependencies_ && options_.dependency_file.empty()) options_.dependency_file = options_.output + ".d";
    if (!options_.header.empty() && options_.command != Command::translate && options_.command != Command::build) {
      refuse("--header is for translating and for tile2cu build");
    }
    if (!options_.header.empty() && options_.exports.empty() && !options_.exports_all) {
      refuse("--header needs --export or --export-all");
    }
    if (!options_.passes_to_run.empty() && options_.command != Command::translate)
      refuse("--run-pass goes with no command");
    if (!options_.skipped_passes.empty() && options_.command == Command::tune) refuse("tune takes no --skip-pass");
    if (options_.machine == Machine::reference && !llvm::is_contained({"", "frontend", "all"}, options_.dump_ir)) {
      refuse("--on reference runs no pass after frontend");
    }
  }

  llvm::ArrayRef<std::string> rest_;
  llvm::StringRef value_;
  Options options_;
  bool wants_dependencies_ = false;
};

}  // namespace

Options parse_options(llvm::ArrayRef<std::string> arguments) { return OptionReader(arguments).read(); }

llvm::StringRef usage() { return kUsage; }

}  // namespace tile2cu::driver
