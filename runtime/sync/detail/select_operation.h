#pragma once

#include <evco/runtime/sync/detail/select_scope.h>
#include <evco/runtime/task/awaitable.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

namespace evco::detail {

/// An operation that consults a SelectClaim before it takes effect.
template <class Op>
concept ClaimsSelect = requires(Op& op, SelectClaim& claim) { op.set_select_claim(claim, 0); };

template <class Op>
concept Restorable = requires(Op& op) { op.restore_result(); };

/// A Scope is excluded, because its `restore_result` cannot undo a Task or a send inside it.
template <class Op>
concept SelectableOperation = ClaimsSelect<Op> || (std::derived_from<Op, Waiter> &&
                                                   !std::derived_from<Op, Scope> && Restorable<Op>);

/// `try_select` completes the operation and returns true if it is ready, and otherwise has no
/// effect. Unlike `try_complete`, it may not fail spuriously.
template <class Op>
concept HasSelectFastPath = requires(Op& op, const Scheduler& caller) {
  { op.try_select(caller) } noexcept -> std::same_as<bool>;
};

/// `get_source_id` returns the address of the channel or lock that the operation waits for.
template <class Op>
concept HasSourceId = requires(const Op& op) {
  { op.get_source_id() } -> std::same_as<const void*>;
};

/// Constructs an operation in place, and erases its type for a SelectScope.
template <SelectableOperation Op>
struct SelectOperand {
  template <Awaitable A>
  explicit SelectOperand(A&& awaitable) : op(as_operation(std::forward<A>(awaitable))) {}

  ErasedSelectOperand erase(SelectClaim& claim, std::size_t index) noexcept {
    if constexpr (ClaimsSelect<Op>) op.set_select_claim(claim, index);
    if constexpr (std::derived_from<Op, Waiter>) {
      return {&op, launch_waiter<Op>, restore_waiter<Op>};
    } else {
      auto& waiter = op.prepare_waiter();
      using W = std::remove_reference_t<decltype(waiter)>;
      return {&waiter, launch_waiter<W>, restore_waiter<W>};
    }
  }

  template <std::derived_from<Waiter> W>
  static bool launch_waiter(Waiter& waiter, Fiber& fiber) noexcept {
    if constexpr (HasSelectFastPath<W>) {
      if (!fiber.cancelled() && static_cast<W&>(waiter).try_select(fiber.scheduler())) return false;
    }
    return launch(static_cast<W&>(waiter), fiber);
  }

  template <std::derived_from<Waiter> W>
  static void restore_waiter([[maybe_unused]] Waiter& waiter) noexcept {
    if constexpr (Restorable<W>) static_cast<W&>(waiter).restore_result();
  }

  Op op;
};

template <std::size_t OperandCount>
class SelectScopeFor final : public SelectScope {
 public:
  template <SelectableOperation... Ops>
  SelectScopeFor(std::uintptr_t key, std::size_t start_index,
                 SelectOperand<Ops>&... operands) noexcept
      : SelectScopeFor(key, start_index, std::index_sequence_for<Ops...>(), operands...) {}

 private:
  template <std::size_t... Index, SelectableOperation... Ops>
  SelectScopeFor(std::uintptr_t key, std::size_t start_index,
                 std::index_sequence<Index...> /*indices*/,
                 SelectOperand<Ops>&... operands) noexcept
      : SelectScope(key, start_index), storage_{Operand(operands.erase(get_claim(), Index))...} {
    operands_ = storage_;
  }

  std::array<Operand, OperandCount> storage_;
};

/// Tries the operations in rotation order on the caller's fiber. It constructs a SelectScope only
/// if none is ready, or if it reaches one without `try_select`.
template <SelectableOperation... Ops>
class [[nodiscard]] SelectOperation final {
  static constexpr std::uint32_t kOperandCount = sizeof...(Ops);
  using Indices = std::index_sequence_for<Ops...>;
  using Variant = std::variant<NonVoid<ResultOf<Ops>>...>;

 public:
  template <Awaitable... As>
  SelectOperation(std::in_place_t /*tag*/, As&&... ops) : operands_(std::forward<As>(ops)...) {}
  SelectOperation(SelectOperation&& other) noexcept((std::is_nothrow_move_constructible_v<Ops> &&
                                                     ...))
      : operands_(std::move(other.operands_)) {}

  [[gnu::always_inline]] bool try_complete(const Scheduler& caller) noexcept
    requires((HasSourceId<Ops> && HasSelectFastPath<Ops>) && ...)
  {
    return try_operands(get_select_start_index(hash_sources(Indices()), kOperandCount), caller,
                        Indices());
  }

  bool launch(Fiber& fiber) noexcept {
    std::uintptr_t key = hash_sources(Indices());
    if constexpr (!(HasSourceId<Ops> && ...)) {
      key = combine_hash(key, reinterpret_cast<std::uintptr_t>(&fiber));
      key = combine_hash(key, fiber.location().line());
    }
    std::uint32_t& start_index = get_select_start_index(key, kOperandCount);
    if (!fiber.cancelled() && try_operands(start_index, fiber.scheduler(), Indices()))
      return fiber.yield_if_over_budget();
    std::apply([&](auto&... operands) { scope_.emplace(key, start_index, operands...); },
               operands_);
    return detail::launch(*scope_, fiber);
  }

  [[gnu::always_inline]] const std::exception_ptr& failure() const noexcept {
    if (scope_ && scope_->failure()) [[unlikely]]
      return scope_->failure();
    return get_failure<0>(get_winner_index());
  }

  [[gnu::always_inline]] Variant result() { return get_result<0>(get_winner_index()); }

  void restore_result() noexcept {
    [this]<std::size_t... Index>(std::index_sequence<Index...> /*indices*/) {
      ((Index == get_winner_index() ? restore_if_succeeded(std::get<Index>(operands_).op) : void()),
       ...);
    }(Indices());
  }

 private:
  friend SelectOperation to_operation(SelectOperation&& other) {
    return std::apply(
        [](SelectOperand<Ops>&... operands) {
          return SelectOperation(std::in_place, std::move(operands.op)...);
        },
        other.operands_);
  }

  static std::uintptr_t combine_hash(std::uintptr_t hash, std::uintptr_t value) noexcept {
    return hash * std::uintptr_t(0x9e37'79b9'7f4a'7c15) + value;
  }

  template <std::size_t... Index>
  [[gnu::always_inline]] std::uintptr_t hash_sources(
      std::index_sequence<Index...> /*indices*/) const noexcept {
    std::uintptr_t hash = 0;
    ((hash = combine_hash(hash, get_source_id(std::get<Index>(operands_).op))), ...);
    return hash;
  }

  template <SelectableOperation Op>
  static std::uintptr_t get_source_id([[maybe_unused]] const Op& op) noexcept {
    if constexpr (HasSourceId<Op>) {
      return reinterpret_cast<std::uintptr_t>(op.get_source_id());
    } else {
      return 1;
    }
  }

  /// Returns true if an operation has completed, and then advances `start_index` past it.
  template <std::size_t... Index>
  [[gnu::always_inline]] bool try_operands(std::uint32_t& start_index, const Scheduler& caller,
                                           std::index_sequence<Index...> /*indices*/) noexcept {
    std::uint32_t index = start_index;
    for (std::uint32_t count = 0; count < kOperandCount; ++count) {
      if (((index == Index && !HasSelectFastPath<Ops>) || ...)) return false;
      const std::uint32_t next_index = index + 1 == kOperandCount ? 0 : index + 1;
      if (((index == Index && try_operand(std::get<Index>(operands_).op, caller)) || ...)) {
        winner_index_ = index;
        start_index = next_index;
        return true;
      }
      index = next_index;
    }
    return false;
  }

  template <SelectableOperation Op>
  [[gnu::always_inline]] static bool try_operand(
      [[maybe_unused]] Op& op, [[maybe_unused]] const Scheduler& caller) noexcept {
    if constexpr (HasSelectFastPath<Op>) {
      return op.try_select(caller);
    } else {
      return false;
    }
  }

  [[gnu::always_inline]] std::size_t get_winner_index() const noexcept {
    return scope_ ? scope_->get_winner_index() : winner_index_;
  }

  template <std::size_t Index>
  [[gnu::always_inline]] const std::exception_ptr& get_failure(
      [[maybe_unused]] std::size_t index) const noexcept {
    if constexpr (Index + 1 < kOperandCount) {
      if (index != Index) return get_failure<Index + 1>(index);
    }
    return std::get<Index>(operands_).op.failure();
  }

  template <std::size_t Index>
  [[gnu::always_inline]] Variant get_result([[maybe_unused]] std::size_t index) {
    if constexpr (Index + 1 < kOperandCount) {
      if (index != Index) return get_result<Index + 1>(index);
    }
    return Variant(std::in_place_index<Index>, non_void_result(std::get<Index>(operands_).op));
  }

  std::tuple<SelectOperand<Ops>...> operands_;
  std::uint32_t winner_index_ = 0;
  std::optional<SelectScopeFor<kOperandCount>> scope_;
};

}  // namespace evco::detail
