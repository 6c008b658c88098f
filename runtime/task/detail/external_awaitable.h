#pragma once

#include <evco/runtime/block_pool.h>
#include <evco/runtime/task/detail/operation.h>
#include <evco/runtime/waiter.h>

#include <coroutine>
#include <type_traits>
#include <utility>

namespace evco::detail {

template <class A>
concept StandardAwaiter = requires(A& awaiter) {
  awaiter.await_ready();
  awaiter.await_resume();
};

template <class A>
concept HasMemberCoAwait =
    requires(A&& awaitable) { std::forward<A>(awaitable).operator co_await(); };

template <class A>
concept HasFreeCoAwait = requires(A&& awaitable) { operator co_await(std::forward<A>(awaitable)); };

/// An awaitable by the language's rules: one from another library.
template <class A>
concept ExternalAwaitable = HasMemberCoAwait<A> || HasFreeCoAwait<A> || StandardAwaiter<A>;

template <ExternalAwaitable A>
decltype(auto) get_awaiter(A&& awaitable) {
  if constexpr (HasMemberCoAwait<A>) {
    return std::forward<A>(awaitable).operator co_await();
  } else if constexpr (HasFreeCoAwait<A>) {
    return operator co_await(std::forward<A>(awaitable));
  } else {
    return static_cast<std::remove_reference_t<A>&>(awaitable);
  }
}

/// The coroutine that the other library resumes, on any thread. It wakes the
/// waiter once its frame, and the awaiter in it, are destroyed.
struct AdapterCoroutine {
  struct promise_type : FrameAllocated {
    struct WakeAfterDestroy : std::suspend_always {
      void await_suspend(std::coroutine_handle<promise_type> self) const noexcept {
        Waiter& waiter = *self.promise().waiter;
        self.destroy();
        waiter.wake();
      }
    };

    AdapterCoroutine get_return_object() noexcept {
      return {std::coroutine_handle<promise_type>::from_promise(*this)};
    }
    std::suspend_always initial_suspend() const noexcept { return {}; }
    WakeAfterDestroy final_suspend() const noexcept { return {}; }
    void return_void() const noexcept {}
    void unhandled_exception() const noexcept { waiter->fail(current_failure()); }

    Waiter* waiter = nullptr;
  };

  std::coroutine_handle<promise_type> coroutine;
};

/// Awaits another library's awaitable, held as `A`, and returns to the task's own loop. That
/// library cannot be cancelled, so a wait that has begun runs to completion.
template <ExternalAwaitable A>
class ExternalAwaitableAdapter final : public Waiter {
 public:
  static constexpr const char* kWaitsFor = "another library's awaitable";
  using Value = std::remove_cvref_t<decltype(get_awaiter(std::declval<A>()).await_resume())>;

  explicit ExternalAwaitableAdapter(A&& awaitable) : awaitable_(std::forward<A>(awaitable)) {}

  Started start() override {
    const AdapterCoroutine adapter = await_external();
    adapter.coroutine.promise().waiter = this;
    adapter.coroutine.resume();
    return Started::kWaiting;
  }

  Value result() { return storage_.take(); }

 private:
  bool withdraw() noexcept override { return false; }

  AdapterCoroutine await_external() {
    if constexpr (std::is_void_v<Value>) {
      co_await static_cast<A&&>(awaitable_);
    } else {
      storage_.value.emplace(co_await static_cast<A&&>(awaitable_));
    }
  }

  A awaitable_;
  ResultStorage<Value> storage_;
};

}  // namespace evco::detail
