#pragma once

#include <evco/net/stream/detail/read_operations.h>

namespace evco::detail {

/// Waits for input, and first moves the stream if its server rebalances it.
class [[nodiscard]] NextRequestOperation final : public PeekOperation {
 public:
  static constexpr const char* kWaitsFor = "the next request";

  explicit NextRequestOperation(StreamCore& core) noexcept : PeekOperation(core) {}

 private:
  Started start_on_owner_loop() override;
  bool try_take() override;

  bool has_notified_owner_ = false;
};

class [[nodiscard]] MoveStreamOperation final : public StreamOperation {
 public:
  static constexpr const char* kWaitsFor = "a stream to move";

  MoveStreamOperation(StreamCore& core, Loop& target) noexcept
      : StreamOperation(core), target_(target) {}

 private:
  Started start_on_owner_loop() override;
  bool withdraw() noexcept override { return false; }

  Loop& target_;
  bool has_moved_ = false;  // It moves once, even if another task then moves the stream again.
};

}  // namespace evco::detail
