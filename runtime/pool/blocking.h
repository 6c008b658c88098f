#pragma once

#include <evco/runtime/pool/detail/pool_call.h>

#include <utility>

namespace evco {
namespace detail {

class BlockingCall : public PoolCall {
 public:
  static constexpr const char* kWaitsFor = "run_blocking";

  Started start() final;

 protected:
  BlockingCall() = default;
  BlockingCall(BlockingCall&&) = default;
  ~BlockingCall() = default;

 private:
  bool withdraw() noexcept final;
};

}  // namespace detail

/// Calls `function(args...)` on a thread of the runtime's blocking pool, and returns its result or
/// throws its exception. The pool starts threads on demand, up to
/// `RuntimeOptions::blocking_threads`; further calls are queued.
///
/// Throws: std::system_error if the pool has no thread and cannot start one.
/// Cancellation: a queued call never starts. A running call completes, and its result is delivered.
/// If the function's first parameter is a `std::stop_token`, as with `std::jthread`, a stop is
/// requested on that; its stop callbacks run on the task's loop.
template <class Function, class... Args>
  requires detail::PoolWork<Function, Args...>
auto run_blocking(Function&& function, Args&&... args) {
  return detail::make_pool_operation<detail::BlockingCall>(std::forward<Function>(function),
                                                           std::forward<Args>(args)...);
}

}  // namespace evco
