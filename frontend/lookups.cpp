#include "frontend/lookups.h"

#include <clang/Basic/FileSystemStatCache.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Lex/HeaderSearchOptions.h>

#include "cache/inputs.h"

namespace tile2cu::frontend {
namespace {

/// It caches nothing: this is Clang's hook for each path that it tries.
class LookupObserver : public clang::FileSystemStatCache {
 protected:
  std::error_code getStat(llvm::StringRef path, llvm::vfs::Status& status, bool is_file,
                          std::unique_ptr<llvm::vfs::File>* file, llvm::vfs::FileSystem& system) override {
    cache::note_input(path);
    return get(path, status, is_file, file, nullptr, system);
  }
};

}  // namespace

void note_lookups_of(clang::CompilerInstance& compiler) {
  // Clang has found these by now.
  for (const clang::FrontendInputFile& input : compiler.getFrontendOpts().Inputs) cache::note_input(input.getFile());
  for (const auto& folder : compiler.getHeaderSearchOpts().UserEntries) cache::note_input(folder.Path);
  compiler.getFileManager().setStatCache(std::make_unique<LookupObserver>());
}

}  // namespace tile2cu::frontend
