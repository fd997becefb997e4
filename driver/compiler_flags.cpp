// nvcc's flags are first turned into those that it would give the host compiler's preprocessor.
#include "driver/compiler_flags.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/StringSaver.h>

#include <array>

#include "driver/failure.h"
#include "driver/files.h"

namespace tile2cu::driver {
namespace {

namespace fs = std::filesystem;
using llvm::StringRef;
using WordList = std::vector<std::string>;

/// Hands out the words of a command, and those of its option files in their place.
class WordReader {
 public:
  WordReader(llvm::ArrayRef<std::string> words, const fs::path& folder) : folder_(folder) { push(words); }

  bool at_end() const { return reversed_.empty(); }

  std::string take() {
    if (at_end()) return "";
    std::string word = std::move(reversed_.back());
    reversed_.pop_back();
    return word;
  }

  void push(llvm::ArrayRef<std::string> words) { reversed_.insert(reversed_.end(), words.rbegin(), words.rend()); }

  void push_file(StringRef name) {
    constexpr int kMaxFiles = 256;
    if (++files_ > kMaxFiles) throw Failure(ExitStatus::bad_input, "the compiler's option files name each other");
    push(split_words(read_file(path(name))));
  }

  std::string path(StringRef name) const { return (folder_ / name.str()).lexically_normal(); }

  /// Of `NAME VALUE` or `NAME=VALUE`, and where `joined`, of `NAMEVALUE`.
  std::optional<std::string> value(StringRef word, std::initializer_list<StringRef> names, bool joined = false) {
    for (const StringRef name : names) {
      StringRef rest = word;
      if (!rest.consume_front(name)) continue;
      if (rest.empty()) return take();
      if (rest.consume_front("=") || joined || name.size() == 2) return rest.str();
    }
    return std::nullopt;
  }

 private:
  fs::path folder_;
  WordList reversed_;
  int files_ = 0;
};

bool changes_types(StringRef word) {
  static const llvm::Regex kPattern("^-f(no-)?((un)?signed-char|short-enums|short-wchar|pack-struct(=[0-9]+)?)$");
  return kPattern.match(word);
}

bool changes_host_macros(StringRef word) {
  static const llvm::Regex kPattern(
      "^-(O([0-9sgz]|fast)?|pthread|m(arch|cpu|tune)=.*|m(no-)?(avx|sse|ssse|fma|f16c|bmi|popcnt|lzcnt|aes|pclmul|sha|"
      "amx|cx16).*|"
      "f(no-)?(fast-math|finite-math-only|math-errno|exceptions|rtti|char8_t|pic|PIC|pie|PIE|openmp.*|sanitize=.*|"
      "stack-protector.*|abi-version=.*|gnuc-version=.*))$");
  return kPattern.match(word);
}

/// What tile2cu sets up by itself: the emulator's macros and prelude, and the toolkit's folders.
bool is_own_macro(StringRef macro) {
  return llvm::is_contained({"TILE2CU_ON_CPU", "TILE2CU_REFERENCE", "TILE2CU_EMULATED_ARCH"}, macro.split('=').first);
}

bool is_toolkit_folder(const fs::path& folder) {
  std::error_code error;
  return fs::exists((folder.filename() == "cccl" ? folder.parent_path() : folder) / "crt/host_defines.h", error);
}

class HostFlagReader {
 public:
  HostFlagReader(llvm::ArrayRef<std::string> words, const fs::path& folder, CompilerFlags& flags)
      : words_(words, folder), flags_(flags) {}

  void read() {
    while (!words_.at_end()) read(words_.take());
    // A folder that is given both ways is a system one.
    std::erase_if(flags_.source,
                  [&](const std::string& flag) { return llvm::is_contained(flags_.system_folders, flag); });
    llvm::append_range(flags_.system_folders, last_folders_);
  }

 private:
  void read(StringRef word) {
    if (word.consume_front("@")) {
      words_.push_file(word);
    } else if (word.consume_front("-Wp,")) {
      words_.push(llvm::to_vector_of<std::string>(llvm::split(word, ',')));
    } else if (word == "-Xclang" || word == "-Xpreprocessor") {
      read_passed_on(word);
    } else if (word == "-include-pch" || word == "-mllvm" || (word.starts_with("-X") && !word.contains('='))) {
      words_.take();
    } else if (changes_types(word)) {
      flags_.source.push_back(word.str());
    } else if (changes_host_macros(word)) {
      flags_.host.push_back(word.str());
      flags_.code.push_back(word.str());
    } else if (const auto standard = words_.value(word, {"-std", "--std"})) {
      flags_.source.push_back("-std=" + *standard);
    } else if (const auto macro = words_.value(word, {"-D", "--define-macro"})) {
      if (!is_own_macro(*macro)) flags_.source.push_back("-D" + *macro);
    } else if (const auto name = words_.value(word, {"-U", "--undefine-macro"})) {
      flags_.source.push_back("-U" + *name);
    } else {
      read_path(word);
    }
  }

  /// The value of such a flag has the prefix too.
  void read_passed_on(StringRef prefix) {
    const std::string flag = words_.take(), next = words_.take();
    const bool has_value = llvm::is_contained({"-D", "-U", "-I", "-include", "-include-pch"}, StringRef(flag));
    words_.push(has_value && next == prefix ? WordList{flag} : WordList{flag, next});
  }

  void read_path(StringRef word) {
    if (const auto folder = words_.value(word, {"-I", "--include-directory"})) {
      add_folder("-I", *folder, flags_.source);
    } else if (const auto quoted = words_.value(word, {"-iquote"}, /*joined=*/true)) {
      add_folder("-iquote", *quoted, flags_.source);
    } else if (const auto system = words_.value(word, {"-isystem"}, /*joined=*/true)) {
      add_folder("-I", *system, flags_.system_folders);
    } else if (const auto last = words_.value(word, {"-idirafter"}, /*joined=*/true)) {
      add_folder("-I", *last, last_folders_);
    } else if (const auto file = words_.value(word, {"--include", "--imacros"})) {
      add_file(*file);
    } else if (const auto joined = words_.value(word, {"-include", "-imacros"}, /*joined=*/true)) {
      add_file(*joined);
    } else {
      flags_.others.push_back(word.str());
    }
  }

  void add_folder(const std::string& flag, StringRef name, WordList& flags) const {
    const std::string folder = words_.path(name);
    if (!is_toolkit_folder(folder)) flags.push_back(flag + folder);
  }

  void add_file(StringRef name) {
    const std::string file = words_.path(name);
    std::error_code error;
    if (name.ends_with("/cmake_pch.hxx")) {
      // CMake's list of precompiled headers. Those of libraries would only cost time.
      const std::string text = read_file(file);
      for (StringRef line : llvm::split(text, '\n')) {
        if (line.consume_front("#include \"")) add_file(line.rtrim().drop_back());
      }
    } else if (!name.ends_with("tile2cu/emulator/prelude.h")) {
      flags_.source.push_back("--include=" + (fs::exists(file, error) ? file : name.str()));
    }
  }

  WordReader words_;
  CompilerFlags& flags_;
  WordList last_folders_;
};

/// Commas part the items, unless they are in quotes or follow a backslash.
WordList split_nvcc_list(StringRef list) {
  WordList items(1);
  bool is_quoted = false;
  for (size_t index = 0; index < list.size(); ++index) {
    if (list[index] == '\\' && index + 1 < list.size()) {
      items.back() += list[++index];
    } else if (list[index] == ',' && !is_quoted) {
      items.emplace_back();
    } else {
      is_quoted ^= list[index] == '"';
      items.back() += list[index];
    }
  }
  llvm::erase(items, "");
  return items;
}

/// What a shell makes of the backslashes within double quotes.
std::string unescape(StringRef text) {
  std::string result;
  for (size_t index = 0; index < text.size(); ++index) {
    if (text[index] == '\\' && text.substr(index + 1).find_first_of("\\$`") == 0) ++index;
    result += text[index];
  }
  return result;
}

struct NvccSwitch {
  StringRef long_name, short_name, macro;
};

constexpr auto kNvccSwitches = std::to_array<NvccSwitch>({
    {"--expt-relaxed-constexpr", "-expt-relaxed-constexpr", "__CUDACC_RELAXED_CONSTEXPR__"},
    {"--extended-lambda", "-extended-lambda", "__CUDACC_EXTENDED_LAMBDA__"},
    {"--expt-extended-lambda", "-expt-extended-lambda", "__CUDACC_EXTENDED_LAMBDA__"},
    {"--device-c", "-dc", "__CUDACC_RDC__"},
    {"--device-debug", "-G", "__CUDACC_DEBUG__"},
    {"--extensible-whole-program", "-ewp", "__CUDACC_EWP__"},
});

class NvccFlagReader {
 public:
  NvccFlagReader(llvm::ArrayRef<std::string> words, const fs::path& folder) : words_(words, folder), folder_(folder) {}

  CompilerFlags read() {
    while (!words_.at_end()) read(words_.take());
    llvm::append_range(for_host_, own_);
    HostFlagReader(for_host_, folder_, flags_).read();
    return std::move(flags_);
  }

 private:
  void read(const std::string& word) {
    static const llvm::Regex kArithmetic("^--?(use_fast_math|fmad|ftz|prec-div|prec-sqrt|maxrregcount)");
    const auto* known = llvm::find_if(
        kNvccSwitches, [&](const NvccSwitch& each) { return word == each.long_name || word == each.short_name; });
    if (known != kNvccSwitches.end()) {
      flags_.nvcc_macros[known->macro.str()] = "1";
      flags_.code.push_back(word);
    } else if (kArithmetic.match(word)) {
      flags_.code.push_back(word);
    } else if (const auto separate = words_.value(word, {"-rdc", "--relocatable-device-code"})) {
      flags_.nvcc_macros.erase("__CUDACC_RDC__");
      if (*separate == "true") read("-dc");
    } else if (const auto stream = words_.value(word, {"-default-stream", "--default-stream"})) {
      if (*stream == "per-thread") own_.emplace_back("-DCUDA_API_PER_THREAD_DEFAULT_STREAM=1");
    } else if (const auto compiler = words_.value(word, {"-ccbin", "--compiler-bindir"})) {
      flags_.host_compiler = StringRef(*compiler).contains('/') ? words_.path(*compiler) : *compiler;
    } else if (const auto files = words_.value(word, {"-optf", "--options-file"})) {
      const WordList names = split_nvcc_list(*files);
      for (const std::string& file : llvm::reverse(names)) words_.push_file(file);
    } else if (const auto passed = words_.value(word, {"-Xcompiler", "--compiler-options"})) {
      for (const std::string& item : split_nvcc_list(StringRef(*passed).trim('"')))
        llvm::append_range(for_host_, split_words(item));
    } else if (StringRef(word).starts_with("-X") || StringRef(word).ends_with("-options")) {
      flags_.others.push_back(StringRef(word).contains('=') ? word : word + " " + words_.take());
    } else if (!read_list(word)) {
      // nvcc can be told to forward what it does not know.
      for_host_.push_back(word);
    }
  }

  bool read_list(StringRef word) {
    constexpr auto kLists = std::to_array<std::pair<StringRef, StringRef>>({{"-D", "--define-macro"},
                                                                            {"-U", "--undefine-macro"},
                                                                            {"-I", "--include-path"},
                                                                            {"-isystem", "--system-include"},
                                                                            {"-include", "--pre-include"}});
    for (const auto& [flag, long_name] : kLists) {
      const auto list = words_.value(word, {flag, long_name});
      if (!list) continue;
      for (const std::string& item : split_nvcc_list(*list))
        llvm::append_range(own_, WordList{flag.str(), flag == "-D" ? unescape(item) : StringRef(item).trim('"').str()});
      return true;
    }
    return false;
  }

  WordReader words_;
  fs::path folder_;
  CompilerFlags flags_{.kind = CompilerFlags::Kind::nvcc};
  /// nvcc puts its own after these.
  WordList for_host_, own_;
};

}  // namespace

WordList split_words(StringRef text) {
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<const char*> words;
  llvm::cl::TokenizeGNUCommandLine(text, saver, words);
  return {words.begin(), words.end()};
}

CompilerFlags read_nvcc_flags(llvm::ArrayRef<std::string> words, const fs::path& folder) {
  return NvccFlagReader(words, folder).read();
}

CompilerFlags read_command(llvm::ArrayRef<std::string> command, const fs::path& folder) {
  const auto is_launcher = [](StringRef word) { return word.ends_with("ccache") || word.ends_with("distcc"); };
  command = command.drop_while(is_launcher);
  if (command.empty()) return {};
  const fs::path compiler = command.consume_front();
  if (StringRef(compiler.filename().string()).contains("nvcc")) return read_nvcc_flags(command, folder);
  const bool is_cuda = llvm::any_of(
      command, [](StringRef word) { return word.starts_with("--cuda-") || word.starts_with("--offload-arch"); });
  CompilerFlags flags{.kind = is_cuda ? CompilerFlags::Kind::clang_cuda : CompilerFlags::Kind::host,
                      .host_compiler = compiler.has_parent_path() ? folder / compiler : compiler};
  HostFlagReader(command, folder, flags).read();
  return flags;
}

}  // namespace tile2cu::driver
