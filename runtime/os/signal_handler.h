#pragma once

#include <evco/runtime/base/intrusive_list.h>

#include <bitset>
#include <csignal>
#include <cstdint>
#include <functional>
#include <initializer_list>

namespace evco {

namespace detail {

using SignalSet = std::bitset<NSIG>;

/// Throws: std::invalid_argument, naming `function_name`, for a signal that cannot be caught.
SignalSet make_signal_set(const char* function_name, std::initializer_list<int> signals);

class SignalDispatcher;

}  // namespace detail

/// Calls a function for each of `signals` that the process receives, while this object exists.
///
/// The call is made on evco's signal thread, not in signal context. So the function may lock,
/// allocate and block, and it runs even if every loop is stalled or the process has inherited a
/// mask that blocks the signal. An exception from it is logged to stderr.
///
/// Several handlers may share a signal. Its previous action is restored when the last of them is
/// destroyed, and in the child of a `fork`, where inherited handlers have no effect.
///
/// Thread safety: may be constructed and destroyed on any thread, including the signal thread.
class SignalHandler : private ListNode {
 public:
  /// Throws: std::invalid_argument if a signal cannot be caught or `function` is empty;
  /// std::system_error if the signal thread cannot be created.
  SignalHandler(std::initializer_list<int> signals, std::function<void(int)> function);
  SignalHandler(const SignalHandler&) = delete;

  /// Waits for a call that is in progress on another thread.
  ~SignalHandler();

 private:
  friend class detail::SignalDispatcher;
  friend class IntrusiveList<SignalHandler>;

  const detail::SignalSet signals_;
  const std::function<void(int)> function_;
  const std::uint32_t fork_generation_;
};

}  // namespace evco
