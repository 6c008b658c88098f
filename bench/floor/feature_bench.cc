// The feature cases that have an equivalent in plain system calls.

#include <evco/bench/common/feature_cases.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <string>

namespace bench {
namespace {

Count run_processes(Count size) {
  std::string program = kTrivialProgram;
  const std::array<char*, 2> arguments{program.data(), nullptr};
  Count success_count = 0;
  for (Count i = 0; i < size; ++i) {
    pid_t pid = 0;
    int status = -1;
    if (posix_spawn(&pid, program.c_str(), nullptr, nullptr, arguments.data(), environ) == 0) {
      waitpid(pid, &status, 0);
    }
    if (status == 0) ++success_count;
  }
  return success_count;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::feature_bench_main(argc, argv, {{bench::kProcesses, bench::run_processes}});
}
