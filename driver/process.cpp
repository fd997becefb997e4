#include "driver/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "driver/failure.h"

namespace tile2cu::driver {
namespace {

std::atomic<pid_t> running_child;

pid_t spawn(const std::vector<std::string>& command, const std::string& output, bool takes_errors) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (!output.empty())
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT, 0600);
  if (takes_errors) posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, words.front(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error) throw Failure(ExitStatus::bad_input, "cannot run '" + command.front() + "': " + std::strerror(error));
  return child;
}

}  // namespace

int run_process(const std::vector<std::string>& command, const std::string& output, bool takes_errors) {
  running_child = spawn(command, output, takes_errors);
  const auto forward = [](int number) { kill(running_child, number); };
  const auto on_interrupt = std::signal(SIGINT, forward);
  const auto on_terminate = std::signal(SIGTERM, forward);
  int status = 0;
  while (waitpid(running_child, &status, 0) < 0 && errno == EINTR) {
  }
  std::signal(SIGINT, on_interrupt);
  std::signal(SIGTERM, on_terminate);
  if (!WIFSIGNALED(status)) return WEXITSTATUS(status);
  const std::string name = std::filesystem::path(command.front()).filename();
  print_diagnostic("note", nullptr, name + " was ended by a signal: " + strsignal(WTERMSIG(status)));
  return 128 + WTERMSIG(status);
}

}  // namespace tile2cu::driver
