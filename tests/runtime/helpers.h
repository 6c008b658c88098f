#pragma once

#include <evco/runtime/control/sleep.h>
#include <evco/runtime/runtime.h>
#include <evco/runtime/schedule.h>
#include <evco/runtime/task/result.h>
#include <evco/runtime/testing/gtest.h>

#include <atomic>
#include <chrono>
#include <concepts>
#include <exception>
#include <functional>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace evco::test {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

/// Counts its live instances, and detects a double destruction or a use after destruction.
class LifetimeTracker {
 public:
  explicit LifetimeTracker(int value = 0) : value_(value) { ++live; }
  LifetimeTracker(const LifetimeTracker& other) : value_(other.value()) { ++live; }
  LifetimeTracker& operator=(const LifetimeTracker&) = default;
  ~LifetimeTracker() {
    EXPECT_NE(value_, kDestroyedValue);
    const_cast<volatile int&>(value_) = kDestroyedValue;
    --live;
  }

  int value() const {
    EXPECT_NE(value_, kDestroyedValue);
    return value_;
  }

  static inline std::atomic<int> live = 0;

 private:
  static constexpr int kDestroyedValue = -0xdead;

  int value_;
};

/// Collects error messages from any thread.
class ErrorLog {
 public:
  void add(std::string text) {
    const std::lock_guard guard(mutex_);
    texts_.push_back(std::move(text));
  }
  std::function<void(std::exception_ptr)> on_error() {
    return [this](const std::exception_ptr& error) { add(describe_exception(error)); };
  }
  std::vector<std::string> texts() const {
    const std::lock_guard guard(mutex_);
    return texts_;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> texts_;
};

inline Loop& get_loop(std::size_t index) { return Loop::current()->runtime().loop(index); }
inline std::size_t get_loop_index() { return Loop::current()->index(); }

inline Task<> sleep_forever() { co_await sleep_for(Delay::forever()); }

inline Task<int> value_now(int value) { co_return value; }

inline Task<int> value_after(Delay delay, int value) {
  co_await sleep_for(delay);
  co_return value;
}

inline Task<int> fail_after(Delay delay, const char* text) {
  co_await sleep_for(delay);
  throw std::runtime_error(text);
}

/// Waits until it is cancelled, and then throws std::runtime_error.
inline Task<int> fail_when_cancelled(const char* text) {
  try {
    co_await sleep_forever();
  } catch (const Cancelled&) {
    throw std::runtime_error(text);
  }
  co_return 0;
}

/// Returns "ok", "cancelled", or the exception's message.
template <Awaitable A>
Task<std::string> describe_outcome(A op) {
  try {
    const auto result = co_await as_result(std::move(op));
    co_return result ? "ok" : result.message();
  } catch (const Cancelled&) {
    co_return "cancelled";
  }
}

/// Returns whether awaiting `op` throws an `Error`.
template <std::destructible Error, Awaitable A>
Task<bool> throws(A op) {
  try {
    static_cast<void>(co_await std::move(op));
  } catch (const Error&) {
    co_return true;
  }
  co_return false;
}

}  // namespace evco::test
