#pragma once

#include <evco/runtime/pool/detail/pool_call.h>

#include <atomic>
#include <utility>

namespace evco {
namespace detail {

class ComputeCall : public PoolCall {
 public:
  static constexpr const char* kWaitsFor = "run_compute";

  Started start() final;
  bool is_cancel_requested() const noexcept {
    return is_cancelled_.load(std::memory_order_relaxed);
  }

 protected:
  ComputeCall() = default;
  ComputeCall(ComputeCall&& /*other*/) noexcept : ComputeCall() {}
  ~ComputeCall() = default;

 private:
  bool withdraw() noexcept final;

  // Relaxed: `withdraw` then takes each worker's mutex, which orders it.
  std::atomic<bool> is_cancelled_ = false;
};

}  // namespace detail

/// Calls `function(args...)` on the runtime's compute pool, and returns its result or throws its
/// exception. Inside it, `fork_join`, `parallel_for` and `parallel_reduce` use the whole pool. The
/// first call starts `RuntimeOptions::compute_thread_count` threads. Calls start in order.
///
/// Throws: std::system_error if the pool cannot start a thread.
/// Cancellation: a queued call never starts. In a running one the next fork or iteration throws
/// Cancelled, and so does the co_await once all branches have ended. If the function's first
/// parameter is a `std::stop_token`, a stop is also requested on that.
template <class Function, class... Args>
  requires detail::PoolWork<Function, Args...>
auto run_compute(Function&& function, Args&&... args) {
  return detail::make_pool_operation<detail::ComputeCall>(std::forward<Function>(function),
                                                          std::forward<Args>(args)...);
}

}  // namespace evco
