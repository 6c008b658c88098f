#pragma once

#include <evco/runtime/base/cpu.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/control/with_cleanup.h>
#include <evco/runtime/loop/loop.h>
#include <evco/runtime/runtime.h>
#include <evco/runtime/schedule.h>
#include <evco/runtime/task/task.h>
#include <evco/runtime/task/work.h>

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

namespace evco {
namespace detail {

struct PerLoopAccess;

/// A factory takes the Loop, or nothing.
template <class Factory>
concept PerLoopFactory = std::invocable<const Factory&, Loop&> || std::invocable<const Factory&>;

template <PerLoopFactory Factory>
decltype(auto) call_factory(const Factory& factory, Loop& loop) {
  if constexpr (std::invocable<const Factory&, Loop&>) {
    return factory(loop);
  } else {
    return factory();
  }
}

template <PerLoopFactory Factory>
using FactoryCall = decltype(call_factory(std::declval<const Factory&>(), std::declval<Loop&>()));

template <PerLoopFactory Factory>
auto deduce_instance_type() {
  if constexpr (Awaitable<FactoryCall<Factory>>) {
    return std::type_identity<AwaitResult<FactoryCall<Factory>>>{};
  } else {
    return std::type_identity<std::remove_cvref_t<FactoryCall<Factory>>>{};
  }
}

template <PerLoopFactory Factory>
using InstanceType = typename decltype(deduce_instance_type<Factory>())::type;

/// Calls `function(instance, args...)`, with `instance` as a plain reference.
struct CallWithInstance {
  template <std::destructible T, class Function, class... Args>
    requires std::invocable<Function, T&, Args...>
  decltype(auto) operator()(Function&& function, T* instance, Args&&... args) const {
    using CallValue = std::invoke_result_t<Function, T&, Args...>;
    if constexpr (Awaitable<CallValue>) {
      return await_call<AwaitResult<CallValue>>({}, std::forward<Function>(function), *instance,
                                                std::forward<Args>(args)...);
    } else {
      return std::invoke(std::forward<Function>(function), *instance, std::forward<Args>(args)...);
    }
  }

  /// The call is part of the co_await expression, so a converted argument outlives its task. The
  /// references refer to the frame that `make_task` created.
  template <Returnable R, std::destructible T, class Function, class... Args>
    requires std::invocable<Function, T&, Args...>
  static Task<R> await_call(Unnamed /*tag*/, Function&& function, T& instance, Args&&... args) {
    if constexpr (std::is_member_function_pointer_v<std::remove_cvref_t<Function>>) {
      co_return co_await (get_call_target(function, instance).*
                          function)(std::forward<Args>(args)...);
    } else {
      std::unwrap_reference_t<std::remove_reference_t<Function>>& callee = function;
      co_return co_await callee(instance, std::forward<Args>(args)...);
    }
  }
};

}  // namespace detail

/// One `T` on each loop, used only from that loop and so without locks. See `with_per_loop`.
///
/// Thread safety: usable from any task of the runtime.
template <std::destructible T>
class PerLoop {
 public:
  PerLoop(const PerLoop&) = delete;

  /// Returns the number of objects, which is the number of loops.
  std::size_t size() const noexcept { return slots_.size(); }

  /// Returns the current loop's instance. Call it again after the task has moved to another loop.
  ///
  /// Throws: std::logic_error on a thread that is not one of the runtime's loops.
  T& local() const {
    const Loop* const loop = Loop::current();
    if (loop == nullptr || &loop->runtime() != &runtime_) {
      detail::throw_logic_error("PerLoop::local: the calling thread is not a loop of its Runtime");
    }
    return slots_[loop->index()]->instance;
  }

  /// Runs `function(instance, args...)` on loop `index`, as `run_on` does.
  ///
  /// Throws: std::out_of_range.
  template <class Function, class... Args>
    requires Work<detail::CallWithInstance, Function, T*, Args...>
  auto invoke_on(std::size_t index, Function&& function, Args&&... args) const {
    Loop& loop = runtime_.loop(index);
    return run_on(loop, detail::CallWithInstance(), std::forward<Function>(function),
                  std::addressof(slots_[index]->instance), std::forward<Args>(args)...);
  }

  /// The same on every loop concurrently, each with its own copy of the function and the arguments.
  /// Returns a vector by loop index, as `when_all` does.
  template <std::copy_constructible Function, std::copy_constructible... Args>
    requires Work<detail::CallWithInstance, Function&, T*, Args&...>
  auto invoke_on_all(Function function, Args... args) const {
    std::vector<decltype(invoke_on(0, function, args...))> calls;
    calls.reserve(size());
    for (std::size_t index = 0; index < size(); ++index) {
      calls.push_back(invoke_on(index, function, args...));
    }
    return when_all(std::move(calls));
  }

 private:
  friend struct detail::PerLoopAccess;

  struct alignas(kCacheLine) alignas(T) Slot {
    T instance;
  };

  explicit PerLoop(Runtime& runtime) : runtime_(runtime), slots_(runtime.size()) {}

  Runtime& runtime_;
  std::vector<std::unique_ptr<Slot>> slots_;
};

namespace detail {

struct PerLoopAccess {
  template <PerLoopFactory Factory, std::destructible T = InstanceType<Factory>>
  static Task<> create_instance(PerLoop<T>& per_loop, Loop& loop, const Factory& factory) {
    using Slot = typename PerLoop<T>::Slot;
    co_await schedule_on(loop);
    // Constructed in place, so that a T from a plain function need not be movable.
    if constexpr (Awaitable<FactoryCall<Factory>>) {
      T instance = co_await call_factory(factory, loop);
      per_loop.slots_[loop.index()].reset(new Slot{std::move(instance)});
    } else {
      per_loop.slots_[loop.index()].reset(new Slot{call_factory(factory, loop)});
    }
  }

  template <std::destructible T>
  static Task<> destroy_instances(PerLoop<T>& per_loop) {
    for (std::size_t index = 0; index < per_loop.size(); ++index) {
      co_await schedule_on(per_loop.runtime_.loop(index));
      per_loop.slots_[index].reset();
    }
  }

  template <Returnable R, PerLoopFactory Factory, std::move_constructible Body,
            std::destructible T = InstanceType<Factory>>
  static Task<R> create_and_run_body(PerLoop<T>& per_loop, const Factory& factory, Body& body) {
    std::vector<Task<>> creations;
    creations.reserve(per_loop.size());
    for (std::size_t index = 0; index < per_loop.size(); ++index) {
      creations.push_back(create_instance(per_loop, per_loop.runtime_.loop(index), factory));
    }
    co_await when_all(std::move(creations));
    co_return co_await make_task([&]() -> decltype(auto) { return body(per_loop); });
  }

  template <Returnable R, PerLoopFactory Factory, std::move_constructible Body>
  static Task<R> run(Factory factory, Body body) {
    PerLoop<InstanceType<Factory>> per_loop(Loop::current()->runtime());
    co_return co_await with_cleanup(create_and_run_body<R>(per_loop, factory, body),
                                    destroy_instances(per_loop));
  }
};

}  // namespace detail

/// Calls `factory` on every loop, runs `body` with a `PerLoop<T>&` of the results, and then
/// destroys each on its own loop, however the body ended. The factory takes a `Loop&` or nothing,
/// may be a coroutine, and is called on several loops concurrently. Returns the body's value.
template <detail::PerLoopFactory Factory,
          std::invocable<PerLoop<detail::InstanceType<Factory>>&> Body>
auto with_per_loop(Factory factory, Body body) {
  using Instances = PerLoop<detail::InstanceType<Factory>>;
  using Value = WorkResult<detail::CallWithInstance, Body, Instances*>;
  return detail::PerLoopAccess::run<Value>(std::move(factory), std::move(body));
}

}  // namespace evco
