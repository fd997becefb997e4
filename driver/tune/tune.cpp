#include "driver/tune/tune.h"

#include <fcntl.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/Threading.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "driver/failure.h"
#include "driver/files.h"
#include "driver/output_compiler.h"
#include "driver/process.h"
#include "driver/toolchain.h"
#include "driver/translate.h"
#include "driver/tune/candidates.h"
#include "driver/tune/folder.h"
#include "driver/tuning_file.h"
#include "frontend/installation.h"
#include "ir/base/text.h"

namespace tile2cu::driver {
namespace {

namespace fs = std::filesystem;
namespace json = llvm::json;

constexpr const char* kScript =
#include "embedded/measure.py.inc"
    ;

/// The status of a translation whose buffers had to go to global memory.
constexpr int kDoesNotFit = 3;

volatile std::sig_atomic_t interruption = 0;

/// Where the folder keeps its copy of a file or folder of this machine.
fs::path mirrored(const fs::path& path) { return "files" / fs::weakly_canonical(fs::absolute(path)).relative_path(); }

/// The other machine has a toolkit and a standard library of its own.
void copy_headers(const std::set<std::string>& dependencies, const fs::path& folder) {
  const frontend::Installation& installed = frontend::installation();
  const std::vector<std::string> own = {installed.runtime_include + "/tile2cu", installed.cuda_toolkit,
                                        installed.clang_resources, "/usr/include", "/usr/lib"};
  for (const std::string& path : dependencies) {
    if (llvm::any_of(
            own, [&](const std::string& root) { return path.starts_with(fs::weakly_canonical(root).string() + "/"); }))
      continue;
    const fs::path copy = folder / mirrored(path);
    fs::create_directories(copy.parent_path());
    write_file(copy, read_file(path));
  }
}

int translate_candidate(Options options, const fs::path& folder, const fs::path& stem) {
  // As if the result were to lie beside the source, which leaves its includes as they are.
  options.command = Command::translate;
  options.output = options.input;
  options.profile = Profile::time;
  const Translation translation = translate(options);
  copy_headers(translation.dependencies, folder);
  write_file(stem.string() + ".cu", translation.text);
  const auto fits = [](const codegen::Instance& instance) {
    return instance.variants.front()->schedule.space() == ir::MemorySpace::Shared;
  };
  return llvm::all_of(translation.instances, fits) ? 0 : kDoesNotFit;
}

/// In a process of its own, so that a candidate which crashes the compiler costs only itself.
pid_t start_translation(const Candidate& candidate, const fs::path& folder, size_t number) {
  const pid_t child = fork();
  if (child < 0) throw Failure(ExitStatus::bad_input, "cannot start a process");
  if (child > 0) return child;
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);
  constexpr unsigned kMostSeconds = 600;
  alarm(kMostSeconds);
  const fs::path stem = folder / "candidates" / std::to_string(number);
  dup2(open((stem.string() + ".log").c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0666), STDERR_FILENO);
  _exit(run_guarded([&] { return translate_candidate(candidate.options, folder, stem); }));
}

/// Each one's exit status.
std::vector<int> translate_all(llvm::ArrayRef<Candidate> candidates, const fs::path& folder, unsigned jobs) {
  struct sigaction action = {};
  action.sa_handler = [](int signal) { interruption = signal; };
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  llvm::errs() << "translating " << candidates.size() << " candidates\n";
  std::vector<int> statuses(candidates.size());
  std::map<pid_t, size_t> running;
  for (size_t next = 0, done = 0; !running.empty() || (next < candidates.size() && !interruption);) {
    for (; running.size() < jobs && next < candidates.size() && !interruption; ++next)
      running[start_translation(candidates[next], folder, next)] = next;
    for (const auto& [child, number] : running) {
      if (interruption) kill(child, SIGKILL);
    }
    int status = 0;
    const auto ended = running.find(wait(&status));
    if (ended == running.end()) continue;
    statuses[ended->second] = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    running.erase(ended);
    if (++done < candidates.size() && isatty(STDERR_FILENO)) llvm::errs() << done << "/" << candidates.size() << "\r";
  }
  return statuses;
}

json::Array words_of(llvm::ArrayRef<std::string> words) {
  json::Array list;
  for (const std::string& word : words) {
    if (!json::isUTF8(word))
      throw Failure(ExitStatus::wrong_call, "tile2cu tune takes only arguments and paths in UTF-8");
    list.push_back(word);
  }
  return list;
}

/// Without nvcc's own name. The folder's copies of headers come before the originals.
json::Array compile_flags(const Options& options) {
  std::vector<std::string> flags = Toolchain(options).nvcc_command();
  flags.erase(flags.begin());
  std::vector<std::string> copies = {"-I{folder}/include"};
  const auto in_folder = [](const fs::path& path) { return "{folder}/" + mirrored(path).string(); };
  copies.push_back("-I" + in_folder(fs::absolute(options.input).parent_path()));
  for (size_t i = 0; i < flags.size(); ++i) {
    if (flags[i].starts_with("-I")) copies.push_back("-I" + in_folder(flags[i].substr(2)));
    if (i > 0 && flags[i - 1] == "-include" && fs::exists(flags[i])) flags[i] = in_folder(flags[i]);
  }
  llvm::append_range(copies, flags);
  return words_of(copies);
}

void start_folder(const fs::path& folder) {
  fs::create_directories(folder / "candidates");
  write_file(folder / "measure.py", kScript, /*is_executable=*/true);
  const fs::path runtime = frontend::installation().runtime_include;
  fs::create_directories(folder / "include");
  for (const char* name : {"tile2cu", "cuda_tile.h", "cuda_tf32.h"})
    fs::copy(runtime / name, folder / "include" / name, fs::copy_options::recursive);
}

/// Those that every translated candidate gets are about the program, and nothing else would show them.
void print_common_warnings(llvm::ArrayRef<int> statuses, const fs::path& folder) {
  std::vector<std::string> logs;
  for (const auto [number, status] : llvm::enumerate(statuses)) {
    if (status == 0) logs.push_back(read_file(folder / "candidates" / cat(number, ".log")));
  }
  if (logs.empty()) return;
  for (const llvm::StringRef line : llvm::split(logs.front(), '\n')) {
    const auto has_line = [&](llvm::StringRef log) { return log.contains(line); };
    if (line.contains("warning: ") && llvm::all_of(logs, has_line)) llvm::errs() << line << "\n";
  }
}

void warn_of_idle_options(const Options& options) {
  const auto warn = [](const std::string& message) { print_diagnostic("warning", nullptr, message); };
  if (!options.header.empty()) warn("tile2cu tune writes no header; give --header to the build");
  if (options.profile != Profile::none) warn("tile2cu tune prints no profile; give --profile to the build");
  if (!options.tune.prepared_folder.empty() && fs::path(options.output).has_parent_path())
    warn("with --prepare the results go into its folder, so -o gives only their name; measure.py -o takes a path");
}

void prepare(const Options& options, llvm::ArrayRef<Candidate> candidates, const fs::path& folder,
             const fs::path& results) {
  json::Array list;
  for (const Candidate& candidate : candidates) {
    list.push_back(json::Object{{"macros", words_of(candidate.macros)},
                                {"hints", words_of(candidate.hints)},
                                {"flags", compile_flags(candidate.options)}});
  }
  json::Object sizes;
  for (const auto& [name, value] : options.tune.sizes)
    sizes[words_of({name}).front().getAsString().value_or("").str()] = value;
  json::Object plan{{"version", kTuningVersion},
                    {"source", words_of({fs::path(options.input).filename()}).front()},
                    {"results", words_of({results.filename()}).front()},
                    {"arch", options.targets.front()->name},
                    {"function", words_of({options.tune.function}).front()},
                    {"sizes", std::move(sizes)},
                    {"link_flags", words_of(options.link_flags)},
                    {"arguments", words_of(options.program_arguments)},
                    {"kernels", words_of(options.tune.kernels)},
                    {"runs", options.tune.runs},
                    {"timeout", options.tune.timeout_seconds}};
  start_folder(folder);
  const unsigned jobs = options.tune.jobs ? options.tune.jobs : llvm::hardware_concurrency().compute_thread_count();
  const std::vector<int> statuses = translate_all(candidates, folder, jobs);
  if (interruption) return;
  if (!llvm::is_contained(statuses, 0) && !llvm::is_contained(statuses, kDoesNotFit)) {
    llvm::errs() << read_file(folder / "candidates/0.log");
    throw Failure(ExitStatus::bad_input, "no candidate could be translated; those are the messages of the first");
  }
  print_common_warnings(statuses, folder);
  for (auto&& [entry, status] : llvm::zip(list, statuses))
    (*entry.getAsObject())["translation"] = status == 0 ? "done" : status == kDoesNotFit ? "does not fit" : "refused";
  plan["candidates"] = std::move(list);
  write_file(folder / "plan.json", llvm::formatv("{0:1}\n", json::Value(std::move(plan))).str());
}

int prepare_and_measure(const Options& options) {
  const std::vector<Candidate> candidates = candidates_of(options);
  const fs::path results = options.output.empty() ? fs::path(options.input).filename().replace_extension(".tuning.json")
                                                  : fs::path(options.output);
  warn_of_idle_options(options);
  const TemporaryFolder folder;
  if (const fs::path kept = options.tune.prepared_folder; !kept.empty()) {
    check_prepared_folder(kept);
    prepare(options, candidates, folder.path(), results);
    if (interruption) return 128 + interruption;
    fill_prepared_folder(kept, folder.path());
    llvm::errs() << "on a machine with the GPU, run: python3 " << (kept / "measure.py").string() << "\n";
    return 0;
  }
  const auto python = llvm::sys::findProgramByName("python3");
  if (!python) throw Failure(ExitStatus::bad_input, "cannot find python3, which tile2cu tune measures with");
  prepare(options, candidates, folder.path(), results);
  if (interruption) return 128 + interruption;
  std::vector<std::string> command = {
      *python, folder.path() / "measure.py", "-o", results, "--nvcc", Toolchain(options).nvcc_command().front()};
  if (options.tune.jobs) command.insert(command.end(), {"--jobs", std::to_string(options.tune.jobs)});
  return run_process(command);
}

}  // namespace

int tune(Options options) {
  follow_output_compiler(options);
  try {
    return prepare_and_measure(options);
  } catch (const fs::filesystem_error& error) {
    throw Failure(ExitStatus::bad_input, cat("cannot use '", error.path1().string(), "': ", error.code().message()));
  }
}

}  // namespace tile2cu::driver
