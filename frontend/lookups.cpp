#include "frontend/lookups.h"

#include <clang/Basic/FileSystemStatCache.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Lex/HeaderSearchOptions.h>
#include <llvm/Support/FileSystem.h>

#include <cstdlib>
#include <fstream>

#include "frontend/installation.h"

namespace tile2cu::frontend {
namespace {

const char* list_of_lookups() { return std::getenv("TILE2CU_LOOKUPS"); }

/// It caches nothing: this is Clang's hook for each path that it tries.
class LookupObserver : public clang::FileSystemStatCache {
 protected:
  std::error_code getStat(llvm::StringRef path, llvm::vfs::Status& status, bool is_file,
                          std::unique_ptr<llvm::vfs::File>* file, llvm::vfs::FileSystem& system) override {
    note_lookup(path);
    return get(path, status, is_file, file, nullptr, system);
  }
};

}  // namespace

void note_lookup(llvm::StringRef path) {
  if (!list_of_lookups()) return;
  static std::ofstream list(list_of_lookups(), std::ios::app);
  llvm::sys::fs::UniqueID id;
  list << (llvm::sys::fs::getUniqueID(path, id) ? 0 : id.getFile()) << ' ' << path.str() << '\0' << std::flush;
}

void note_lookups_of(clang::CompilerInstance& compiler) {
  if (!list_of_lookups()) return;
  note_lookup(llvm::sys::fs::getMainExecutable(nullptr, nullptr));
  note_lookup(installation().emulator_library);
  note_lookup(installation().cuda_toolkit + "/bin/nvcc");
  for (const auto& folder : compiler.getHeaderSearchOpts().UserEntries) note_lookup(folder.Path);
  compiler.getFileManager().setStatCache(std::make_unique<LookupObserver>());
}

}  // namespace tile2cu::frontend
