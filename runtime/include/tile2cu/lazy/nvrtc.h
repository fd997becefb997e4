// Compiles one generated kernel with NVRTC. The compiler does that for the usual variants, and a library for the
// others.
#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <string>
#include <vector>

namespace tile2cu::runtime {

struct NvrtcPaths {
  const char* library;
  const char* runtime_include;
  const char* toolkit_include;
};

struct NvrtcResult {
  // A cubin, or PTX for a virtual architecture. Empty after errors.
  std::string image;
  std::string log;
};

// `name` is the kernel as `source` would spell it. NVRTC's own cache starts the driver, so it can be declined.
inline NvrtcResult compile_with_nvrtc(const NvrtcPaths& paths, const char* source, const char* name,
                                      const std::string& arch, bool uses_cache) {
  void* library = dlopen(paths.library, RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return {"", dlerror()};
  const auto call = [&](const std::string& function, auto... arguments) {
    return reinterpret_cast<int (*)(decltype(arguments)...)>(dlsym(library, function.c_str()))(arguments...) == 0;
  };
  int major = 0, minor = 0;
  call("nvrtcVersion", &major, &minor);

  // NVRTC has no standard library, and libcu++ would take longer to read than the kernel takes to compile.
  const std::vector<const char*> names = {"cfenv",       "cmath",   "cstddef",        "cstdint",
                                          "type_traits", "utility", "cuda_runtime.h", "cuda_runtime_api.h"};
  const std::vector<const char*> texts(names.size(), "#include <tile2cu/lazy/standard_library.h>\n");
  void* program = nullptr;
  if (!call("nvrtcCreateProgram", &program, source, "kernel.cu", static_cast<int>(names.size()), texts.data(),
            names.data()))
    return {"", "NVRTC cannot start"};
  call("nvrtcAddNameExpression", program, name);
  const std::string target = "-arch=" + arch, own = std::string("-I") + paths.runtime_include,
                    toolkit = std::string("-I") + paths.toolkit_include,
                    version = "-DCUDART_VERSION=" + std::to_string(1000 * major + 10 * minor);
  std::vector<const char*> options = {"-std=c++20",   "-default-device", "-device-int128", "-w",
                                      target.c_str(), own.c_str(),       toolkit.c_str(),  version.c_str()};
  if (!uses_cache) options.push_back("--no-cache");
  const bool is_compiled = call("nvrtcCompileProgram", program, static_cast<int>(options.size()), options.data());

  const auto fetch = [&](const std::string& part) {
    size_t size = 0;
    call("nvrtcGet" + part + "Size", program, &size);
    std::string bytes(size, '\0');
    call("nvrtcGet" + part, program, bytes.data());
    return bytes;
  };
  NvrtcResult result{is_compiled ? fetch(arch.starts_with("sm_") ? "CUBIN" : "PTX") : "", fetch("ProgramLog")};
  call("nvrtcDestroyProgram", &program);
  return result;
}

}  // namespace tile2cu::runtime
