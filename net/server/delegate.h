#pragma once

#include <evco/net/stream/stream.h>
#include <evco/runtime/task/observe_call.h>
#include <evco/runtime/task/task.h>

#include <memory>
#include <utility>

namespace evco {
namespace detail {

class RebalancedConnection;

/// Transfers the right to move a connection from a caller to its callee, until it is destroyed.
class RequestDelegation {
 public:
  explicit RequestDelegation(const Stream& stream);
  RequestDelegation(RequestDelegation&&) noexcept = default;
  ~RequestDelegation();

  void operator()(const void* caller_id, const void* callee_id) noexcept;

 private:
  std::shared_ptr<RebalancedConnection> connection_;  // Null if there is nothing to restore.
  const void* caller_id_ = nullptr;
  const void* callee_id_ = nullptr;
};

}  // namespace detail

/// Awaits `task`, and lets `ServerOptions::rebalance` move the connection when `task` itself awaits
/// `stream.next_request()`. A protocol's request loop can then be a function that handlers call:
///
///   co_await delegate_requests(client, serve_requests(client));
///
/// `task` may change thread in `next_request`, so it must not use the caller's per-loop state. The
/// caller resumes on its own loop. The delegation takes effect only if the handler, or a task that
/// it has delegated to, awaits this directly; otherwise this is a plain `co_await task`.
///
/// Throws: what `task` throws; std::logic_error if `stream` is empty.
/// Cancellation: as for `task`.
template <class T>
  requires Awaitable<Task<T>>
auto delegate_requests(const Stream& stream, Task<T> task) {
  return observe_call(std::move(task), detail::RequestDelegation(stream));
}

}  // namespace evco
