#pragma once

#include <evco/runtime/pool/detail/fork_stack.h>
#include <evco/runtime/task/work.h>

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

namespace evco {
namespace detail {

/// A plain function that is called as an lvalue with `Args`.
template <class Function, class... Args>
concept ComputeFunction =
    std::invocable<Function&, Args...> && !Awaitable<std::invoke_result_t<Function&, Args...>>;

template <ComputeFunction Function>
using BranchResult = NonVoid<std::remove_cvref_t<std::invoke_result_t<Function&>>>;

template <ComputeFunction Function>
[[gnu::always_inline]] inline BranchResult<Function> call_branch(Function& function) {
  if constexpr (std::is_void_v<std::invoke_result_t<Function&>>) {
    function();
    return {};
  } else {
    return function();
  }
}

/// What a thief needs to run a branch. It is on the stack of the thread that forked.
template <ComputeFunction Function>
struct Branch {
  static void run(void* branch) {
    auto& self = *static_cast<Branch*>(branch);
    self.result.emplace(call_branch(self.function));
  }

  Function& function;
  std::optional<BranchResult<Function>> result{};
};

/// Keeps a branch's stack frame alive until no thief can use it, also during unwinding.
class ForkGuard {
 public:
  ForkGuard(void (*run_branch)(void*), void* branch)
      : stack_(current_fork_stack),
        slot_(stack_ != nullptr ? stack_->push(run_branch, branch) : nullptr) {}
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard() {
    if (stack_ != nullptr) stack_->abandon(slot_);
  }

  /// See `ForkStack::join`.
  bool join() { return stack_ == nullptr || std::exchange(stack_, nullptr)->join(slot_); }

 private:
  ForkStack* stack_;
  ForkSlot* slot_;
};

template <ComputeFunction First, ComputeFunction Second>
[[gnu::always_inline]] inline std::tuple<BranchResult<First>, BranchResult<Second>> fork_pair(
    First& first, Second& second) {
  Branch<Second> branch{second};
  ForkGuard guard(&Branch<Second>::run, &branch);
  BranchResult<First> first_result = call_branch(first);
  if (guard.join()) [[likely]]
    return {std::move(first_result), call_branch(second)};
  return {std::move(first_result), std::move(*branch.result)};
}

/// Runs `Count` functions of the tuple from index `Begin` as a balanced tree of forks.
template <std::size_t Begin, std::size_t Count, ComputeFunction... Functions>
[[gnu::always_inline]] inline auto fork_tree(const std::tuple<Functions&...>& functions) {
  if constexpr (Count == 1) {
    auto& function = std::get<Begin>(functions);
    return std::tuple<decltype(call_branch(function))>(call_branch(function));
  } else if constexpr (Count == 2) {
    return fork_pair(std::get<Begin>(functions), std::get<Begin + 1>(functions));
  } else {
    auto lower = [&] { return fork_tree<Begin, Count / 2>(functions); };
    auto upper = [&] { return fork_tree<Begin + Count / 2, Count - Count / 2>(functions); };
    auto [lower_results, upper_results] = fork_pair(lower, upper);
    return std::tuple_cat(std::move(lower_results), std::move(upper_results));
  }
}

/// Throws: std::invalid_argument, for a range whose `end` has an unsigned type.
[[noreturn]] void throw_negative_begin(std::intmax_t begin);

/// Reduces a range as a binary tree whose shape, where it can affect the result, depends only on
/// the range's size.
template <std::integral Index, std::move_constructible T, ComputeFunction<Index> Map,
          std::invocable<T, T> Combine>
class RangeReduction {
 public:
  RangeReduction(Map& map, Combine& combine) noexcept : map_(map), combine_(combine) {}

  /// Precondition: `begin < end`.
  [[gnu::always_inline]] T run(Index begin, Index end) {
    // Enough leaves to balance uneven work, and large enough ones to amortize their forks.
    constexpr std::uintmax_t kMinLeafCount = 512;
    constexpr std::uintmax_t kMaxLeafSize = 64;
    // Only these types have results that cannot depend on the grouping.
    if constexpr (std::integral<T> || std::is_empty_v<T>) {
      const ForkStack* const stack = current_fork_stack;
      if (get_size(begin, end) <= kMaxLeafSize &&
          (stack == nullptr || stack->has_surplus_forks())) {
        return reduce_leaf(begin, end);
      }
    }
    max_leaf_size_ =
        std::clamp<std::uintmax_t>(get_size(begin, end) / kMinLeafCount, 1, kMaxLeafSize);
    return *reduce_range(begin, end);
  }

 private:
  static std::uintmax_t get_size(Index begin, Index end) noexcept {
    return static_cast<std::uintmax_t>(end) - static_cast<std::uintmax_t>(begin);
  }

  /// Returns nullopt if it stopped early because another branch is throwing.
  std::optional<T> reduce_range(Index begin, Index end) {
    const std::uintmax_t size = get_size(begin, end);
    if (has_failed_.load(std::memory_order_relaxed)) return std::nullopt;
    try {
      if (size <= max_leaf_size_) return reduce_leaf(begin, end);
      const auto middle = static_cast<Index>(begin + static_cast<Index>(size / 2));
      auto lower = [=, this] { return reduce_range(begin, middle); };
      auto upper = [=, this] { return reduce_range(middle, end); };
      auto [lower_value, upper_value] = fork_pair(lower, upper);
      if (!lower_value || !upper_value) return std::nullopt;
      return combine_(std::move(*lower_value), std::move(*upper_value));
    } catch (...) {
      has_failed_.store(true, std::memory_order_relaxed);
      throw;
    }
  }

  [[gnu::always_inline]] T reduce_leaf(Index index, Index end) {
    ForkStack* const stack = current_fork_stack;
    if (stack != nullptr) stack->poll();
    T value = map_(Index{index});
    while (++index < end) {
      if (stack != nullptr) stack->poll();
      value = combine_(std::move(value), T(map_(Index{index})));
    }
    return value;
  }

  Map& map_;
  Combine& combine_;
  std::uintmax_t max_leaf_size_ = 1;
  std::atomic<bool> has_failed_ = false;  // Relaxed: the exception itself travels through a join.
};

}  // namespace detail

/// Calls the functions in parallel on the compute pool, and returns their values as a tuple, with
/// `std::monostate` for void. Outside `run_compute` it calls them in order on this thread. A fork
/// that no thread steals costs about a call, so recursion needs no cutoff.
///
/// Throws: the exception of the first function that threw, in argument order, after all that had
/// started have ended. Further exceptions go to `on_error`.
/// Cancellation: throws Cancelled if the enclosing `run_compute` is cancelled.
template <detail::ComputeFunction... Functions>
  requires(sizeof...(Functions) > 0)
[[gnu::always_inline]] inline auto fork_join(Functions&&... functions) {
  return detail::fork_tree<0, sizeof...(Functions)>(std::tie(functions...));
}

/// Returns `initial` combined with `map(index)` for each index in [begin, end), computed in
/// parallel. `combine` must be associative. Its operands stay in index order and their grouping
/// depends only on the range's size, so a floating-point sum is the same in every run.
///
/// Throws: as `fork_join`. An exception stops the remaining iterations.
/// Cancellation: throws Cancelled at the next iteration.
template <std::integral Begin, std::integral End, std::movable T,
          detail::ComputeFunction<std::common_type_t<Begin, End>> Map,
          std::invocable<T, T> Combine = std::plus<>>
T parallel_reduce(Begin begin, End end, T initial, Map&& map, Combine&& combine = {}) {
  using Index = std::common_type_t<Begin, End>;
  using Term = std::remove_cvref_t<std::invoke_result_t<Map&, Index>>;
  if constexpr (std::is_arithmetic_v<T> && std::is_arithmetic_v<Term> && !std::same_as<T, Term>) {
    static_assert(std::same_as<std::common_type_t<T, Term>, T>,
                  "parallel_reduce: initial has a narrower type than map returns; write 0.0 or 0L");
  }
  if (!std::cmp_less(begin, end)) return initial;
  if (!std::in_range<Index>(begin)) detail::throw_negative_begin(static_cast<std::intmax_t>(begin));
  detail::RangeReduction<Index, T, Map, Combine> reduction(map, combine);
  return combine(std::move(initial),
                 reduction.run(static_cast<Index>(begin), static_cast<Index>(end)));
}

/// Calls `function(index)` for each index in [begin, end), in parallel and in any order.
///
/// Throws: as `fork_join`. An exception stops the remaining iterations.
/// Cancellation: throws Cancelled at the next iteration.
template <std::integral Begin, std::integral End,
          detail::ComputeFunction<std::common_type_t<Begin, End>> Function>
void parallel_for(Begin begin, End end, Function&& function) {
  const auto map = [&function](std::common_type_t<Begin, End> index) {
    function(std::move(index));
    return std::monostate();
  };
  parallel_reduce(begin, end, std::monostate(), map,
                  [](std::monostate, std::monostate) { return std::monostate(); });
}

}  // namespace evco
