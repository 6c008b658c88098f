#pragma once

#include <evco/net/http/message/request.h>
#include <evco/net/http/message/response.h>
#include <evco/runtime/task/task.h>

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace evco::http {

/// What calling a handler returns: a Response, or a task that computes one. It lets plain handlers
/// pass through routers and middleware with no coroutine frame.
class [[nodiscard]] HandlerResult {
 public:
  /// Holds a response that is ready, or the task that computes it.
  HandlerResult(Response&& response) noexcept : response_(std::move(response)) {}
  HandlerResult(Task<Response> task) noexcept : task_(std::move(task)) {}

  /// Returns null if the response has yet to be computed.
  Response* get_ready_response() noexcept { return response_ ? &*response_ : nullptr; }

  /// Returns a task that yields the response.
  Task<Response> to_task() &&;

  /// Calls `function(Response&)` now if the response is ready, and otherwise when it is.
  template <std::invocable<Response&> Function>
  HandlerResult modify_response(Function function) && {
    if (!response_) return await_and_modify(std::move(task_), std::move(function));
    function(*response_);
    return std::move(*this);
  }

 private:
  template <std::invocable<Response&> Function>
  static Task<Response> await_and_modify(Task<Response> task, Function function) {
    Response response = co_await task;
    function(response);
    co_return response;
  }

  std::optional<Response> response_;
  Task<Response> task_;
};

class Handler;

/// A plain function or a coroutine from `Request&` to a Response. It is called concurrently on
/// several loops, so a lambda must not be `mutable`.
template <class Function>
concept HandlerFunction =
    std::move_constructible<Function> && requires(const Function& function, Request& request) {
      { function(request) } -> std::convertible_to<HandlerResult>;
    };

/// A handler that also takes the handler that it wraps: `(Request&, const Handler& next)`.
template <class Function>
concept Middleware = std::move_constructible<Function> &&
                     requires(const Function& function, Request& request, const Handler& next) {
                       { function(request, next) } -> std::convertible_to<HandlerResult>;
                     };

/// Any handler, type-erased. Copies share the function. The handler must outlive its calls.
///
/// Thread safety: any thread.
class Handler {
 public:
  /// Takes any function that satisfies HandlerFunction.
  template <class Function>
    requires(!std::same_as<Function, Handler> && HandlerFunction<Function>)
  Handler(Function function)
      : function_(std::make_shared<const Function>(std::move(function))),
        invoke_(&invoke_function<Function>) {}

  // Moving copies, so that no handler is ever empty.
  Handler(const Handler&) = default;
  Handler& operator=(const Handler&) = default;

  /// Runs the handler. Afterwards `request` can be routed again, as for a retry.
  ///
  /// Throws: what the handler throws.
  Task<Response> operator()(Request& request) const;

  /// Calls the handler now. A plain function has then run, and a coroutine has not started.
  ///
  /// Throws: what a plain function throws.
  HandlerResult start(Request& request) const { return invoke_(function_.get(), request); }

 private:
  template <HandlerFunction Function>
  static HandlerResult invoke_function(const void* erased_function, Request& request) {
    const Function& function = *static_cast<const Function*>(erased_function);
    if constexpr (requires {
                    { function.start(request) } -> std::same_as<HandlerResult>;
                  }) {
      return function.start(request);
    } else {
      return function(request);
    }
  }

  std::shared_ptr<const void> function_;
  HandlerResult (*invoke_)(const void*, Request&);
};

/// Returns a handler that calls `middleware(request, handler)`.
///
///   wrap_handler(router, [](Request& request, const Handler& next) -> Task<Response> {
///     Response response = co_await next(request);
///     response.headers.set("X-Frame-Options", "DENY");
///     co_return response;
///   });
template <Middleware Function>
Handler wrap_handler(const Handler& handler, Function middleware) {
  return [handler, middleware = std::move(middleware)](Request& request) -> HandlerResult {
    return middleware(request, handler);
  };
}

}  // namespace evco::http
