#pragma once

#include <evco/runtime/base/intrusive_list.h>
#include <evco/runtime/task/work.h>
#include <evco/runtime/waiter.h>

#include <concepts>
#include <stop_token>
#include <tuple>
#include <type_traits>
#include <utility>

namespace evco::detail {

/// A call in a thread pool's queue. Each pool derives its own `start` and `withdraw`.
class PoolCall : public Waiter, public ListNode {
 public:
  /// Calls the function and stores its result or failure. On a thread of the pool.
  void invoke() noexcept {
    try {
      call_function();
    } catch (...) {
      fail(current_failure());
    }
  }

 protected:
  PoolCall() = default;
  PoolCall(PoolCall&&) = default;
  ~PoolCall() = default;

  /// Called on the loop if the task is cancelled after the call has started.
  virtual void request_stop() noexcept {}

 private:
  virtual void call_function() = 0;
};

template <std::derived_from<PoolCall> Base, class Function, class... Args>
  requires PlainFunction<Function, Args...>
class FunctionCall : public Base {
 public:
  explicit FunctionCall(Function function, Args... args)
      : function_(std::move(function)), args_(std::move(args)...) {}

  WorkResult<Function, Args...> result() { return storage_.take(); }

 protected:
  FunctionCall(FunctionCall&&) = default;
  ~FunctionCall() = default;

 private:
  void call_function() override {
    storage_.fill_from([this]() -> decltype(auto) {
      return std::apply(
          [this](Args&... args) -> decltype(auto) { return call_with_copies(function_, args...); },
          args_);
    });
  }

  Function function_;
  std::tuple<Args...> args_;
  ResultStorage<WorkResult<Function, Args...>> storage_;
};

template <std::derived_from<PoolCall> Base, class Function, class... Args>
  requires PlainFunction<Function, Args...>
class [[nodiscard]] PoolOperation final : public FunctionCall<Base, Function, Args...> {
 public:
  using FunctionCall<Base, Function, Args...>::FunctionCall;
};

template <std::derived_from<PoolCall> Base, class Function, class... Args>
  requires PlainFunction<Function, std::stop_token, Args...>
class [[nodiscard]] StoppablePoolOperation final
    : public FunctionCall<Base, Function, std::stop_token, Args...> {
 public:
  StoppablePoolOperation(std::stop_source stop_source, Function function, Args... args)
      : FunctionCall<Base, Function, std::stop_token, Args...>(
            std::move(function), stop_source.get_token(), std::move(args)...),
        stop_source_(std::move(stop_source)) {}

 private:
  void request_stop() noexcept override { stop_source_.request_stop(); }

  std::stop_source stop_source_;
};

/// Plain work, whose function may take a `std::stop_token` before its arguments.
template <class Function, class... Args>
concept PoolWork = PlainWork<Function, Args...> || PlainWork<Function, std::stop_token, Args...>;

template <std::derived_from<PoolCall> Base, class Function, class... Args>
  requires PoolWork<Function, Args...>
auto make_pool_operation(Function&& function, Args&&... args) {
  if constexpr (PlainWork<Function, Args...>) {
    return PoolOperation<Base, std::decay_t<Function>, std::decay_t<Args>...>(
        std::forward<Function>(function), std::forward<Args>(args)...);
  } else {
    return StoppablePoolOperation<Base, std::decay_t<Function>, std::decay_t<Args>...>(
        std::stop_source(), std::forward<Function>(function), std::forward<Args>(args)...);
  }
}

}  // namespace evco::detail
