#pragma once

#include <evco/runtime/control/task_group.h>
#include <evco/runtime/schedule.h>
#include <evco/runtime/sync/semaphore.h>
#include <evco/runtime/task/task.h>

#include <concepts>
#include <cstddef>
#include <iterator>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

namespace evco::detail {

// `Source` is an lvalue reference if the source is borrowed.

// Not std::ranges::input_range: <ranges> would slow the compilation of every program.
template <class Source>
concept RangeSource = requires(Source& source) {
  { std::ranges::begin(source) } -> std::input_iterator;
  std::ranges::end(source);
};

template <class Source>
concept GeneratorSource = requires(Source& source) {
  { source.next() } -> Awaitable;
};

template <class Source>
concept ReceiverSource = requires(Source& source) {
  { source.receive() } -> Awaitable;
};

template <class Source>
concept ElementSource = RangeSource<Source> || GeneratorSource<Source> || ReceiverSource<Source>;

template <ElementSource Source>
auto request_element(Source& source) {
  if constexpr (GeneratorSource<Source>) {
    return source.next();
  } else {
    return source.receive();
  }
}

template <ElementSource Source>
auto deduce_element() {
  if constexpr (RangeSource<Source>) {
    using Iterator = decltype(std::ranges::begin(std::declval<Source&>()));
    using Reference = std::iter_reference_t<Iterator>;
    if constexpr (std::forward_iterator<Iterator> && std::is_lvalue_reference_v<Reference>) {
      return std::type_identity<Reference>();
    } else {
      return std::type_identity<std::remove_cvref_t<Reference>>();
    }
  } else {
    using Request = decltype(request_element(std::declval<Source&>()));
    return std::type_identity<typename AwaitResult<Request>::value_type>();
  }
}

/// How a call holds its element: by reference if that stays valid as the source advances.
template <ElementSource Source>
using Element = typename decltype(deduce_element<Source>())::type;

template <class Function, ElementSource Source>
  requires std::is_object_v<Function>
auto deduce_element_argument() {
  using Value = std::remove_reference_t<Element<Source>>;
  if constexpr (!std::is_reference_v<Element<Source>>) {
    return std::type_identity<
        std::conditional_t<std::invocable<Function&, Value&&>, Value&&, Value&>>();
  } else if constexpr (std::is_reference_v<Source> || std::invocable<Function&, Value&>) {
    return std::type_identity<Value&>();
  } else {
    return std::type_identity<Value&&>();  // A move-only element of an owned container.
  }
}

template <class Function, class Source>
using ElementArgument = typename decltype(deduce_element_argument<Function, Source>())::type;

template <class Function, class Source>
concept ElementFunction = requires(Function& function, ElementArgument<Function, Source> element) {
  { function(std::forward<ElementArgument<Function, Source>>(element)) } -> Awaitable;
};

template <class Function, class Source>
using ElementResult =
    AwaitResult<std::invoke_result_t<Function&, ElementArgument<Function, Source>>>;

/// The results in source order, or std::nullptr_t to drop them.
template <class Results>
concept ResultSink = std::is_null_pointer_v<Results> || std::is_pointer_v<Results>;

/// Throws: std::invalid_argument if `limit` is zero.
void check_concurrency_limit(const char* function, std::size_t limit);

/// What the calls of one loop share. They all run on the group's loop, so it needs no lock.
template <std::move_constructible Function, ResultSink Results>
struct ConcurrentLoopState {
  Function& function;
  Results results;
  Semaphore permits;
  bool has_cancelled_call = false;
};

template <ElementSource Source, ElementFunction<Source> Function, ResultSink Results>
Task<> process_element(Unnamed /*tag*/, TaskGroup& group,
                       ConcurrentLoopState<Function, Results>& state, Element<Source> element,
                       [[maybe_unused]] Semaphore::Guard permit,
                       [[maybe_unused]] std::size_t index) {
  using Argument = ElementArgument<Function, Source>;
  try {
    if constexpr (std::is_null_pointer_v<Results>) {
      static_cast<void>(co_await state.function(static_cast<Argument>(element)));
    } else {
      auto result = co_await state.function(static_cast<Argument>(element));
      if (state.results->size() <= index) state.results->resize(index + 1);
      (*state.results)[index].emplace(std::move(result));
    }
  } catch (const Cancelled&) {
    // A group ignores a child that throws Cancelled, as after joining a cancelled task.
    state.has_cancelled_call = true;
    group.cancel();
    throw;
  }
}

template <ElementSource Source, ElementFunction<Source> Function, ResultSink Results>
Task<> spawn_element_calls(Unnamed /*tag*/, TaskGroup& group,
                           ConcurrentLoopState<Function, Results>& state, Source& source) {
  std::size_t index = 0;
  Semaphore::Guard permit = co_await state.permits.acquire();
  if constexpr (RangeSource<Source>) {
    const auto end = std::ranges::end(source);
    for (auto iterator = std::ranges::begin(source); iterator != end; ++iterator) {
      group.spawn(process_element<Source>({}, group, state, *iterator, std::move(permit), index++));
      // Before the increment, which consumes an element of a single-pass range.
      permit = co_await state.permits.acquire();
      co_await spend_budget();  // Throws if the permit came from a call that failed.
    }
  } else {
    while (auto element = co_await request_element(source)) {
      group.spawn(process_element<Source>({}, group, state, std::move(*element), std::move(permit),
                                          index++));
      permit = co_await state.permits.acquire();
    }
  }
}

template <ElementSource Source, ElementFunction<Source> Function, ResultSink Results>
Task<> run_concurrent_loop(Unnamed /*tag*/, Source source, std::size_t limit, Function function,
                           Results results) {
  ConcurrentLoopState<Function, Results> state{function, results, Semaphore(limit)};
  co_await with_task_group(
      [&](TaskGroup& group) { return spawn_element_calls<Source>({}, group, state, source); });
  if (state.has_cancelled_call) throw Cancelled();
}

template <ElementSource Source, ElementFunction<Source> Function>
Task<std::vector<ElementResult<Function, Source>>> collect_concurrent_results(Unnamed /*tag*/,
                                                                              Source source,
                                                                              std::size_t limit,
                                                                              Function function) {
  using Result = ElementResult<Function, Source>;
  std::vector<std::optional<Result>> slots;
  Task<> loop = run_concurrent_loop<Source>({}, std::forward<Source>(source), limit,
                                            std::move(function), &slots);
  co_await loop;
  std::vector<Result> results;
  results.reserve(slots.size());
  for (std::optional<Result>& slot : slots) results.push_back(std::move(*slot));
  co_return results;
}

}  // namespace evco::detail
