#include "driver/tool_inputs.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/Regex.h>
#include <llvm/TargetParser/Host.h>
#include <unistd.h>

#include "cache/inputs.h"
#include "frontend/installation.h"
#include "ir/base/text.h"

namespace tile2cu::driver {
namespace {

std::string value_of(llvm::StringRef variable) { return llvm::sys::Process::GetEnv(variable).value_or(""); }

void note_tool(const std::string& path) {
  cache::note_input(path);
  llvm::SmallString<256> real;
  if (!path.ends_with("nvcc") || llvm::sys::fs::real_path(path, real)) return;
  // Wheels upgrade these one by one.
  for (const char* part :
       {"nvcc.profile", "cudafe++", "ptxas", "fatbinary", "nvlink", "../nvvm/bin/cicc",
        "../nvvm/libdevice/libdevice.10.bc", "../lib64/libcudart_static.a", "../lib/libcudart_static.a"})
    cache::note_input(std::filesystem::path(real.c_str()).replace_filename(part).string());
}

/// Of `-xVALUE`, `-x VALUE` and `--long VALUE`.
std::vector<std::string> values_of(llvm::ArrayRef<llvm::StringRef> words, llvm::StringRef flag,
                                   llvm::StringRef long_flag) {
  std::vector<std::string> values;
  for (const auto [index, word] : llvm::enumerate(words)) {
    if ((word == flag || word == long_flag) && index + 1 < words.size()) values.emplace_back(words[index + 1]);
    if (word.starts_with(flag) && word != flag) values.emplace_back(word.drop_front(flag.size()));
  }
  return values;
}

void note_named_files(const Options& options) {
  std::vector<std::string> texts = options.link_flags;
  llvm::append_range(texts, options.nvcc_flags);
  llvm::copy_if(variables_of_tools(), std::back_inserter(texts),
                [](llvm::StringRef text) { return text.contains("FLAGS="); });
  llvm::SmallVector<llvm::StringRef> words;
  for (const llvm::StringRef text : texts) {
    llvm::SplitString(text, words, ",=@");
    if (text.contains(' ')) llvm::SplitString(text, words, ",=@ ");
  }
  for (const llvm::StringRef word : words) {
    if (llvm::sys::fs::is_regular_file(word)) cache::note_input(word);
  }
  std::vector<std::string> folders = values_of(words, "-L", "--library-path");
  const std::string listed = value_of("LIBRARY_PATH"), triple = llvm::sys::getProcessTriple();
  for (const llvm::StringRef folder : llvm::split(listed, ':')) folders.emplace_back(folder);
  llvm::append_values(folders, "/usr/local/lib", "/usr/lib", "/usr/lib64",
                      cat("/usr/lib/", llvm::StringRef(triple).split('-').first, "-linux-gnu"));
  for (const std::string& name : values_of(words, "-l", "--library")) {
    for (const std::string& folder : folders) {
      for (const char* ending : {".so", ".a"})
        cache::note_input(folder + "/" + (name.starts_with(':') ? name.substr(1) : cat("lib", name, ending)));
    }
  }
}

}  // namespace

std::vector<std::string> variables_of_tools() {
  static const llvm::Regex kRead(
      "^((C|C_INCLUDE_|CPLUS_INCLUDE_|COMPILER_|LIBRARY_|LD_LIBRARY_|LD_RUN_|CUDA_)?PATH"
      "|CUDA_HOME|CC|(CUDA|CUDAHOST)?CXX|GCC_EXEC_PREFIX|CCC_OVERRIDE_OPTIONS|SOURCE_DATE_EPOCH"
      "|(SYSTEM_)?INCLUDES|LIBRARIES|(C|CPP|CXX|CUDA|LD|PTXAS_|CUDAFE_|NVVM_|OCG_)FLAGS|(NVCC|CCACHE|NIX)_[A-Z_0-9a-z]+"
      ")=");
  std::vector<std::string> variables;
  for (char* const* variable = environ; *variable; ++variable) {
    if (kRead.match(*variable)) variables.emplace_back(*variable);
  }
  llvm::sort(variables);
  return variables;
}

void note_tools(const Options& options) {
  const frontend::Installation& installed = frontend::installation();
  const std::string search_path = value_of("PATH");
  for (const std::string& name : std::vector<std::string>{
           installed.cuda_toolkit + "/bin/nvcc", installed.emulator_library, installed.lazy_library, installed.nvrtc,
           "/usr/local/cuda/bin/nvcc", "nvcc", "c++", "g++", "clang++", "gcc", "cc", "ld", "as", value_of("CUDACXX"),
           value_of("CXX"), value_of("NVCC_CCBIN")}) {
    if (name.find('/') != std::string::npos) {
      note_tool(name);
    } else if (!name.empty()) {
      // Every place counts, since the first may be a wrapper that calls the next.
      for (const llvm::StringRef folder : llvm::split(search_path, ':'))
        note_tool(cat(folder.empty() ? "." : folder, "/", name));
    }
  }
  note_named_files(options);
}

HeaderReports::HeaderReports(const std::filesystem::path& scratch) : scratch_(scratch) {
  // With GCC's report, ccache 4.7 compiles nothing. It has no hits here anyway.
  for (const auto& [name, value] : std::map<std::string, std::string>{{"TMPDIR", scratch},
                                                                      {"SUNPRO_DEPENDENCIES", scratch / "gcc"},
                                                                      {"CCACHE_DISABLE", "1"},
                                                                      {"CC_PRINT_HEADERS", "1"},
                                                                      {"CC_PRINT_HEADERS_FILE", scratch / "clang"}}) {
    earlier_[name] = llvm::sys::Process::GetEnv(name);
    setenv(name.c_str(), value.c_str(), /*overwrite=*/1);
  }
}

HeaderReports::~HeaderReports() {
  for (const auto& [name, value] : earlier_) value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  if (const auto rules = llvm::MemoryBuffer::getFile((scratch_ / "gcc").string()))
    cache::note_prerequisites((*rules)->getBuffer());
  if (const auto lines = llvm::MemoryBuffer::getFile((scratch_ / "clang").string())) {
    for (const llvm::StringRef line : llvm::split((*lines)->getBuffer(), '\n')) {
      std::string path;
      for (size_t index = 0; index < line.size(); ++index)
        path += line[index += line[index] == '\\' && index + 1 < line.size()];
      cache::note_input(path);
    }
  }
}

}  // namespace tile2cu::driver
