#pragma once

#include <evco/runtime/control/detail/scope.h>
#include <evco/runtime/task/awaitable.h>

#include <concepts>
#include <cstddef>
#include <tuple>
#include <utility>
#include <vector>

namespace evco::detail {

/// What `when_all`, `when_any` and `first_success` share. Each derives a policy from it, with:
///
///   Started start_without_children();
///   void on_all_started();
///   void on_child_completed(Fiber& child, const std::exception_ptr& error);
///   bool is_delivered(const Fiber& child) const;  // Given that both it and the scope succeeded.
///   static auto get_child_result(Child<Op>& child);
///
/// A result that is not delivered goes back to its source. Sources serve operations in the order in
/// which they start, so restoring in reverse argument order keeps the order of their values.
class CombinatorPolicy : public Scope {
 public:
  /// If true, the policy also has `bool has_winner() const`.
  static constexpr bool kDeliversAllReadyResults = false;

 protected:
  CombinatorPolicy() = default;
  CombinatorPolicy(CombinatorPolicy&&) = default;
  ~CombinatorPolicy() = default;

  /// Records that `child` has moved its caller. Fails the scope if another child moved elsewhere.
  void record_exit_loop(const Fiber& child, const char* combinator_name) noexcept;

  Scheduler* exit_scheduler_ = nullptr;
};

/// A Waiter whose `try_select` has no effect.
template <class Op>
concept ReportsReadiness =
    std::derived_from<Op, Waiter> && requires(const Op& op, const Scheduler& caller) {
      { op.try_select(caller) } noexcept -> std::same_as<bool>;
    };

enum class RestoreMode : bool { kUndelivered, kDelivered };

template <std::derived_from<CombinatorPolicy> Policy>
class Combinator : public Policy {
 public:
  void restore_result() noexcept { restore_children(RestoreMode::kDelivered); }

 protected:
  Combinator() = default;
  Combinator(Combinator&&) = default;
  ~Combinator() = default;

  /// Calls `restore_child` on each child, in reverse order.
  virtual void restore_children(RestoreMode mode) noexcept = 0;

  template <Operation Op>
  void restore_child(Child<Op>& child, RestoreMode mode) noexcept {
    const bool is_delivered = !this->failure() && this->is_delivered(child);
    if (is_delivered == (mode == RestoreMode::kDelivered)) restore_if_succeeded(child.op);
  }

  /// The children start on the owner's stack, so those that do not wait cost little more than a
  /// call. If the stack is too deep this returns false, and `start` must use the trampoline.
  bool open_for_inline_start(Fiber& parent, const Scheduler& scheduler) noexcept {
    if (!scheduler.can_resume_inline()) [[unlikely]]
      return false;
    this->open_cancellable();
    parent.set_waiter(*this);  // A child may cancel the owner.
    return true;
  }

  /// Runs a child until it completes or waits.
  template <Operation Op>
  [[gnu::always_inline]] void start_child(Child<Op>& child, const Fiber& parent,
                                          Scheduler& scheduler) noexcept {
    const Job* const mark = scheduler.transfer_mark();
    scheduler.set_running(child);
    if (this->begin_inline(child, parent, scheduler)) {
      scheduler.run_transfers_since(mark);
    } else {
      this->on_child_completed(child, child.op.failure());
    }
  }

  /// After all children have started: completes one that waits although it is ready, such as an
  /// expired sleep, if the policy is about to cancel it.
  template <Operation Op>
  void complete_child_if_ready([[maybe_unused]] Child<Op>& child,
                               [[maybe_unused]] const Scheduler& scheduler) noexcept {
    if constexpr (Policy::kDeliversAllReadyResults && ReportsReadiness<Op>) {
      if (this->has_winner() && child.waits_for() != nullptr &&
          !WaiterAccess::has_moved(child.op) && child.op.try_select(scheduler)) {
        WaiterAccess::complete_early(child.op);
      }
    }
  }

  Started end_inline_start(Fiber& parent, Scheduler& scheduler) noexcept {
    this->starting_ = nullptr;
    this->on_all_started();
    parent.set_as_current(scheduler);
    if (!this->children().empty()) return Started::kWaiting;
    parent.stop_waiting();
    this->close();
    restore_undelivered_results();
    return Started::kDone;
  }

 private:
  void child_ended(Fiber& child) noexcept final {
    this->on_child_completed(child, child.failure());
    if (child.has_exit_loop()) [[unlikely]]
      this->record_exit_loop(child, Policy::kWaitsFor);
    if (!this->children().empty() || this->starting_ != nullptr) return;
    restore_undelivered_results();
    if (this->exit_scheduler_ == nullptr || this->failure()) [[likely]]
      return this->finish();
    this->finish_on(*this->exit_scheduler_);
  }

  void restore_undelivered_results() noexcept {
    if (Policy::kDeliversOneResult || this->failure()) restore_children(RestoreMode::kUndelivered);
  }
};

/// A combinator over a fixed number of operations.
template <std::derived_from<CombinatorPolicy> Policy, Operation... Ops>
class [[nodiscard]] TupleCombinator final : public Combinator<Policy> {
 public:
  template <Awaitable... As>
  explicit TupleCombinator(std::in_place_t /*tag*/, As&&... ops)
      : children_(std::forward<As>(ops)...) {}

  Started start() override {
    if constexpr (sizeof...(Ops) == 0) {
      return this->start_without_children();
    } else {
      return start_children(std::index_sequence_for<Ops...>());
    }
  }

  auto result() { return get_results(std::index_sequence_for<Ops...>()); }

 private:
  friend TupleCombinator to_operation(TupleCombinator&& other) {
    return std::apply(
        [](Child<Ops>&... children) {
          return TupleCombinator(std::in_place, std::move(children.op)...);
        },
        other.children_);
  }

  template <std::size_t... Index>
  Started start_children(std::index_sequence<Index...> /*indices*/) noexcept {
    Fiber& parent = this->owner();
    Scheduler& scheduler = parent.scheduler();
    if (!this->open_for_inline_start(parent, scheduler)) {
      return WaiterAccess::start_from_trampoline(*this);
    }
    (this->start_child(std::get<Index>(children_), parent, scheduler), ...);
    (this->complete_child_if_ready(std::get<Index>(children_), scheduler), ...);
    return this->end_inline_start(parent, scheduler);
  }

  template <std::size_t... Index>
  auto get_results(std::index_sequence<Index...> /*indices*/) {
    if constexpr (Policy::kDeliversOneResult) {
      return get_delivered_result<0>();
    } else {
      return std::tuple<decltype(Policy::get_child_result(std::get<Index>(children_)))...>{
          Policy::get_child_result(std::get<Index>(children_))...};
    }
  }

  template <std::size_t Index>
  auto get_delivered_result() {
    if constexpr (Index + 1 < sizeof...(Ops)) {
      if (!this->is_delivered(std::get<Index>(children_))) return get_delivered_result<Index + 1>();
    }
    return std::get<Index>(children_).op.result();
  }

  void restore_children([[maybe_unused]] RestoreMode mode) noexcept override {
    [&]<std::size_t... Index>(std::index_sequence<Index...> /*indices*/) {
      (this->restore_child(std::get<sizeof...(Ops) - 1 - Index>(children_), mode), ...);
    }(std::index_sequence_for<Ops...>());
  }

  std::tuple<Child<Ops>...> children_;
};

/// A combinator over any number of operations of one type.
template <std::derived_from<CombinatorPolicy> Policy, Awaitable A>
class [[nodiscard]] VectorCombinator final : public Combinator<Policy> {
  using Element = Child<OperationOf<A>>;

 public:
  explicit VectorCombinator(std::vector<A> ops) {
    children_.reserve(ops.size());
    for (A& op : ops) children_.emplace_back(std::move(op));
    // An operation may refer to the awaitable that it was made from.
    sources_ = std::move(ops);
  }

  Started start() override {
    if (children_.empty()) return this->start_without_children();
    Fiber& parent = this->owner();
    Scheduler& scheduler = parent.scheduler();
    if (!this->open_for_inline_start(parent, scheduler)) {
      return WaiterAccess::start_from_trampoline(*this);
    }
    for (Element& child : children_) this->start_child(child, parent, scheduler);
    for (Element& child : children_) this->complete_child_if_ready(child, scheduler);
    return this->end_inline_start(parent, scheduler);
  }

  auto result() {
    if constexpr (Policy::kDeliversOneResult) {
      Element* child = children_.data();
      while (!this->is_delivered(*child)) ++child;
      return child->op.result();
    } else {
      std::vector<decltype(Policy::get_child_result(children_.front()))> results;
      try {
        results.reserve(children_.size());
      } catch (...) {
        this->restore_result();
        throw;
      }
      for (Element& child : children_) results.push_back(Policy::get_child_result(child));
      return results;
    }
  }

 private:
  void restore_children(RestoreMode mode) noexcept override {
    for (std::size_t index = children_.size(); index > 0; --index) {
      this->restore_child(children_[index - 1], mode);
    }
  }

  std::vector<A> sources_;
  std::vector<Element> children_;
};

}  // namespace evco::detail
