#pragma once

#include <evco/net/socket/detail/loop_bound_operation.h>
#include <evco/net/stream/stream.h>
#include <evco/runtime/base/intrusive_list.h>
#include <evco/runtime/block_pool.h>

#include <forward_list>
#include <memory>
#include <utility>

namespace evco::detail {

/// A connection is accepted into a list node, so that restoring it allocates nothing.
using StreamList = std::forward_list<Stream, BlockAllocator<Stream>>;

class [[nodiscard]] AcceptOperation final : public LoopBoundOperation, public ListNode {
 public:
  static constexpr const char* kWaitsFor = "a connection";

  explicit AcceptOperation(std::shared_ptr<LoopBound> listener) noexcept
      : LoopBoundOperation(std::move(listener)) {}

  /// Makes it return an empty Stream after a pause for descriptors or memory, instead of retrying.
  void disable_retry_after_pause() noexcept { retries_after_pause_ = false; }

  Stream result() noexcept { return accepted_.empty() ? Stream() : std::move(accepted_.front()); }

  /// Instead of `result`: returns the connection to the front of the backlog.
  void restore_result() noexcept;

 private:
  Started start_on_owner() override;
  bool withdraw() noexcept override;

  StreamList accepted_;
  bool retries_after_pause_ = true;
  bool has_paused_ = false;
};

}  // namespace evco::detail
