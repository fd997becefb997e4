// Spellings that only nvcc can read are changed before the parser sees them, and so in the output too.
//
// - nvcc takes `const int2 __restrict__* sizes` among a kernel's parameters, and ignores the word. It is removed.
// - Where `#ifdef __NVCC__` only chooses specifiers such as `__device__`, a translation for the CPU needs them too. It
//   becomes a test of `__CUDACC__`.
#pragma once

namespace clang {
class Preprocessor;
}  // namespace clang

namespace tile2cu::frontend {

void repair_sources(clang::Preprocessor& preprocessor, bool is_for_nvcc);

}  // namespace tile2cu::frontend
