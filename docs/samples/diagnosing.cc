// The code of docs/diagnosing.md.

#include <evco/evco.h>

#include <chrono>
#include <csignal>
#include <utility>

namespace samples::diagnosing {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

// [dump]
void run_with_dumps(evco::Task<> server) {
  evco::Runtime runtime({.stall_threshold = 250ms});
  const evco::SignalHandler dump_handler(
      {SIGUSR1}, [&runtime](int /*signal*/) { evco::write_to_stderr(runtime.dump_tasks(), 1s); });
  runtime.block_on(evco::until_signal(std::move(server)));
}
// [/dump]

}  // namespace samples::diagnosing
