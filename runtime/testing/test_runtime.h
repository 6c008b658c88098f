#pragma once

#include <evco/runtime/runtime.h>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>

namespace evco::testing {

/// The settings of a TestRuntime.
struct TestRuntimeOptions {
  /// The number of loops.
  std::size_t loops = 2;

  /// Runs ready tasks in a pseudo-random order with this seed, to find code that depends on one
  /// order. Posted functions keep their order.
  std::optional<std::uint64_t> seed{};

  /// As in RuntimeOptions.
  std::function<void(std::exception_ptr)> on_error{};
};

/// A Runtime on virtual time. Whenever every task is waiting, the clock jumps to the next deadline,
/// so an hour of sleeps and timeouts takes no real time. All loops share one thread, so a run that
/// involves no other thread and no socket is reproducible.
///
/// The clock starts at the same time in every run. It advances only during `block_on` and shutdown,
/// and is paused during `run_blocking`. It does not wait for other threads or processes.
///
/// If every task waits and no timer or descriptor can wake one, `block_on` cancels its task and
/// throws std::runtime_error with the task dump. It first waits 0.5 s of real time for another
/// thread to wake a task, and 10 s more if the program has threads of its own.
class TestRuntime : public Runtime {
 public:
  /// Starts the loops.
  explicit TestRuntime(TestRuntimeOptions options = {});
};

/// Returns the number in the environment variable EVCO_SEED, or a random one if that is not set.
///
/// Throws: std::invalid_argument if it is not a number.
std::uint64_t choose_seed();

}  // namespace evco::testing
