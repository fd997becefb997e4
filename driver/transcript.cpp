#include "driver/transcript.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <utility>

namespace tile2cu::driver {
namespace {

int real_errors = -1, transcript_file = -1;

template <class Visit>
void for_each_block(Visit visit) {
  std::array<char, 4096> block{};
  off_t offset = 0;
  for (ssize_t size = 0; (size = pread(transcript_file, block.data(), block.size(), offset)) > 0; offset += size)
    visit(block.data(), size);
}

}  // namespace

Transcript::Transcript() {
  real_errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  transcript_file = memfd_create("transcript", MFD_CLOEXEC);
  fcntl(transcript_file, F_SETFL, O_APPEND);
  dup2(transcript_file, STDERR_FILENO);
}

std::string Transcript::take() {
  std::string text;
  for_each_block([&](const char* bytes, size_t size) { text.append(bytes, size); });
  return ftruncate(transcript_file, 0) == 0 ? text : "";
}

void Transcript::end() {
  if (transcript_file < 0) return;
  dup2(real_errors, STDERR_FILENO);
  for_each_block([](const char* bytes, size_t size) { return write(STDERR_FILENO, bytes, size); });
  close(real_errors);
  close(std::exchange(transcript_file, -1));
}

}  // namespace tile2cu::driver
