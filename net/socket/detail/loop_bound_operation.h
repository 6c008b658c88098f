#pragma once

#include <evco/net/socket/detail/loop_bound.h>
#include <evco/runtime/waiter.h>

#include <concepts>
#include <memory>
#include <utility>

namespace evco::detail {

/// An operation that runs on the owner loop of a LoopBound object, and keeps that object alive.
class LoopBoundOperation : public Waiter {
 public:
  Started start() final {
    if (const auto owner = core_->bind_or_get_owner(loop())) return start_on(*owner);
    return start_on_owner();
  }

 protected:
  explicit LoopBoundOperation(std::shared_ptr<LoopBound> core) noexcept : core_(std::move(core)) {}
  LoopBoundOperation(LoopBoundOperation&&) = default;
  ~LoopBoundOperation() = default;

  virtual Started start_on_owner() = 0;

  template <std::derived_from<LoopBound> Core>
  Core& get_core() const noexcept {
    return static_cast<Core&>(*core_);
  }

 private:
  std::shared_ptr<LoopBound> core_;
};

}  // namespace evco::detail
