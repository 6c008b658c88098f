#pragma once

#include <evco/runtime/base/errors.h>
#include <evco/runtime/base/spin_lock.h>
#include <evco/runtime/sync/wait_queue.h>
#include <evco/runtime/task/detail/operation.h>

#include <concepts>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>

namespace evco {
namespace detail {

/// The failure of a oneshot without a sender. Only the first call allocates, and `oneshot` makes a
/// call, so destroying a sender needs no memory.
const std::exception_ptr& get_sender_dropped_error();

/// Protocol: `lock` guards all members until `is_completed` is set. From then on `value`, `failure`
/// and `is_consumed` belong to the receiver.
template <Returnable T>
struct OneshotState {
  /// Only the first call that returns has an effect.
  bool complete(NonVoid<T>* sent, const std::exception_ptr& error) {
    WakeList woken;
    const std::lock_guard guard(lock);
    if (is_completed || !has_receiver) return false;
    if (sent != nullptr) value.emplace(std::move(*sent));
    failure = error;
    is_completed = true;
    woken.add_all(waiters);
    return true;
  }

  SpinLock lock;
  bool is_completed = false;
  bool has_receiver = true;
  bool is_consumed = false;
  std::optional<NonVoid<T>> value;
  std::exception_ptr failure;
  WaitQueue<QueuedWaiter> waiters;
};

}  // namespace detail

/// The sending half of a `oneshot`. Copies share it, so it fits into a `std::function`. If the
/// last copy is destroyed without a send, the receiver gets `Errc::sender_dropped`.
///
/// Thread safety: any thread, also after the receiver or the runtime is gone.
template <detail::Returnable T = void>
class OneshotSender {
  using State = detail::OneshotState<T>;

 public:
  /// For `oneshot`.
  explicit OneshotSender(std::shared_ptr<State> state)
      : shared_(std::make_shared<Shared>(std::move(state))) {}

  /// Never waits. Returns false, without moving from `value`, if the receiver has been destroyed or
  /// the oneshot has already completed.
  bool send(detail::NonVoid<T>&& value) const { return complete(std::addressof(value), nullptr); }
  /// Sends a copy of `value`.
  bool send(const detail::NonVoid<T>& value) const
    requires std::copy_constructible<T>
  {
    return send(T(value));
  }
  /// Completes a `oneshot<void>`.
  bool send() const
    requires std::is_void_v<T>
  {
    return send(std::monostate());
  }

  /// Makes the receiver throw `error`.
  bool fail(const std::exception_ptr& error) const {
    if (!error) detail::throw_logic_error("OneshotSender::fail: error must not be null");
    return complete(nullptr, error);
  }

  /// Whether a send would return false.
  bool closed() const noexcept {
    if (!shared_) return true;
    State& state = *shared_->state;
    const std::lock_guard guard(state.lock);
    return state.is_completed || !state.has_receiver;
  }

 private:
  struct Shared {
    explicit Shared(std::shared_ptr<State> owned) noexcept : state(std::move(owned)) {}
    Shared(const Shared&) = delete;
    ~Shared() { state->complete(nullptr, detail::get_sender_dropped_error()); }

    std::shared_ptr<State> state;
  };

  bool complete(detail::NonVoid<T>* value, const std::exception_ptr& error) const {
    return shared_ && shared_->state->complete(value, error);
  }

  std::shared_ptr<Shared> shared_;
};

/// The receiving half of a `oneshot`: `co_await receiver` returns the value.
///
/// Throws: what the sender's `fail` passed, or std::system_error(Errc::sender_dropped).
/// Cancellation: the receiver can be awaited again.
template <detail::Returnable T = void>
class OneshotReceiver {
  using State = detail::OneshotState<T>;
  class ReceiveOperation;

 public:
  /// For `oneshot`.
  explicit OneshotReceiver(std::shared_ptr<State> state) noexcept : state_(std::move(state)) {}
  OneshotReceiver(OneshotReceiver&&) noexcept = default;
  OneshotReceiver& operator=(OneshotReceiver other) noexcept {
    state_.swap(other.state_);
    return *this;
  }
  ~OneshotReceiver() {
    if (!state_) return;
    const std::lock_guard guard(state_->lock);
    state_->has_receiver = false;
  }

 private:
  friend ReceiveOperation to_operation(OneshotReceiver& receiver) noexcept {
    return {receiver.state_.get(), OneshotReceiver(nullptr)};
  }
  friend ReceiveOperation to_operation(OneshotReceiver&& receiver) noexcept {
    State* const state = receiver.state_.get();
    return {state, std::move(receiver)};
  }

  std::shared_ptr<State> state_;
};

/// The awaitable of a OneshotReceiver.
template <detail::Returnable T>
class OneshotReceiver<T>::ReceiveOperation final : public QueuedWaiter {
 public:
  /// Describes the wait in task dumps.
  static constexpr const char* kWaitsFor = "a oneshot";

  /// For the receiver's `operator co_await`. `owner`, unless empty, keeps `state` alive.
  ReceiveOperation(State* state, OneshotReceiver owner) noexcept
      : state_(state), owner_(std::move(owner)) {}

  Started start() override {
    if (state_ == nullptr)
      detail::throw_logic_error("OneshotReceiver: awaited after it was moved from");
    const std::lock_guard guard(state_->lock);
    if (state_->is_consumed || !state_->waiters.empty()) {
      detail::throw_logic_error("OneshotReceiver: awaited twice");
    }
    if (state_->is_completed) return Started::kDone;
    state_->waiters.push_back(*this);
    return Started::kWaiting;
  }

  /// Returns the wait's own failure, or else the sender's, or else null.
  const std::exception_ptr& failure() const noexcept {
    if (Waiter::failure()) return Waiter::failure();
    return state_->failure;
  }

  /// Takes the value that was sent.
  T result() {
    state_->is_consumed = true;
    if constexpr (!std::is_void_v<T>) {
      try {
        return std::move(*state_->value);
      } catch (...) {
        state_->is_consumed = false;
        throw;
      }
    }
  }

  /// The value stays in the state until `result`, so the receiver can be awaited again.
  void restore_result() const noexcept {}

 private:
  bool withdraw() noexcept override {
    const std::lock_guard guard(state_->lock);
    return leave_queue();
  }

  State* state_;
  OneshotReceiver owner_;  // Empty if the receiver is the caller's variable.
};

/// The result of `oneshot`.
template <detail::Returnable T = void>
struct Oneshot {
  OneshotSender<T> sender;      ///< The sending half.
  OneshotReceiver<T> receiver;  ///< The receiving half.
};

/// One value from any thread to one task: an adapter for callback APIs.
///
///   auto [sender, receiver] = evco::oneshot<int>();
///   library.start([sender](int answer) { sender.send(answer); });
///   int answer = co_await receiver;
template <detail::Returnable T = void>
Oneshot<T> oneshot() {
  detail::get_sender_dropped_error();
  const auto state = std::make_shared<detail::OneshotState<T>>();
  return {OneshotSender<T>(state), OneshotReceiver<T>(state)};
}

}  // namespace evco
