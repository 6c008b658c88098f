#pragma once

#include <evco/runtime/scheduler/detail/job.h>
#include <evco/runtime/sync/detail/channel_state.h>
#include <evco/runtime/task/detail/operation.h>
#include <evco/runtime/waiter.h>

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <new>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

namespace evco::detail {

/// `move_optional`, with the flag of a small value written as a whole word. GCC otherwise stores
/// the flag as one byte and copies the optional with a wider load, which defeats store forwarding
/// and costs more than the rest of a receive.
template <std::move_constructible T>
[[gnu::always_inline]] inline std::optional<T> take_received_value(std::optional<T>& source) {
#ifdef __GLIBCXX__  // Its ABI places the flag directly after the value.
  if constexpr (std::is_scalar_v<T> && (sizeof(T) == 4 || sizeof(T) == 8) &&
                std::endian::native == std::endian::little) {
    struct Layout {
      T value;
      std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t> has_value;
    };
    return std::bit_cast<std::optional<T>>(source ? Layout{*source, 1} : Layout{T(), 0});
  }
#endif
  return move_optional(source);
}

/// The base of a send and a receive. The Waiter is constructed only when the fast path fails.
///
/// There are two ways to move an operation. The BorrowTag constructor moves it into a timeout or a
/// combinator within the same full-expression, where the handle and the sent variable still exist.
/// The move constructor may take it to another task, so it retains the channel.
template <std::move_constructible T, std::derived_from<ClaimingWaiter> W>
class ChannelOperation {
 public:
  const std::exception_ptr& failure() const noexcept {
    if (waiter_) [[unlikely]]
      return waiter_->failure();
    return kNoFailure;
  }

  void set_select_claim(SelectClaim& claim, std::size_t index) noexcept {
    get_waiter().set_select_claim(claim, index);
  }

  /// Identifies the channel for the rotation of `select`.
  const void* get_source_id() const noexcept { return &channel_; }

 protected:
  explicit ChannelOperation(ChannelState<T>& channel) noexcept : channel_(channel) {}
  ChannelOperation(ChannelOperation&& other) noexcept : channel_(other.channel_) {
    get_waiter().retain_channel();
  }
  ChannelOperation(BorrowTag /*tag*/, ChannelOperation& other) noexcept : channel_(other.channel_) {
    if (other.waiter_) [[unlikely]]
      get_waiter().retain_channel();
  }
  ~ChannelOperation() = default;

  W& get_waiter() noexcept { return waiter_ ? *waiter_ : waiter_.emplace(channel_); }

  ChannelState<T>& channel_;
  std::optional<W> waiter_;

 private:
  static inline const std::exception_ptr kNoFailure;
};

/// Owns the value. If it is destroyed unsent while its SourceGuard exists, it moves the value back.
template <std::move_constructible T>
class [[nodiscard]] ChannelSendOperation final
    : public ChannelOperation<T, typename ChannelState<T>::SendWaiter> {
  using State = ChannelState<T>;
  using SendWaiter = typename State::SendWaiter;
  using Base = ChannelOperation<T, SendWaiter>;

  // A variable can take its value back without risk only by a non-throwing move or an assignment.
  static constexpr bool kRestoresSource =
      !std::is_trivially_copy_constructible_v<T> && (!NeedsBox<T> || std::is_move_assignable_v<T>);

 public:
  /// A temporary of the full-expression that calls `send`. The source variable outlives it.
  class SourceGuard {
   public:
    SourceGuard() = default;
    SourceGuard(const SourceGuard&) = delete;
    ~SourceGuard() {
      if (operation_ != nullptr) operation_->source_guard_ = nullptr;
    }

   private:
    friend class ChannelSendOperation;

    T* source_ = nullptr;
    ChannelSendOperation* operation_ = nullptr;
  };

  ChannelSendOperation(State& channel, const T& value) : Base(channel), slot_(value) {}
  ChannelSendOperation(State& channel, T& source, SourceGuard& guard)
      : Base(channel), slot_(forward_source(source)) {
    guard.source_ = std::addressof(source);
    attach_guard(&guard);
  }

  ChannelSendOperation(ChannelSendOperation&& other) noexcept
      : Base(static_cast<Base&&>(other)), slot_(std::move(other.slot_)) {
    other.detach_guard();
  }
  ChannelSendOperation(BorrowTag tag, ChannelSendOperation& other) noexcept
      : Base(tag, other), slot_(std::move(other.slot_)) {
    attach_guard(other.detach_guard());
  }

  ~ChannelSendOperation() {
    if constexpr (kRestoresSource) {
      if (const SourceGuard* const guard = detach_guard()) [[unlikely]]
        restore_source(*guard->source_);
    }
  }

  [[gnu::always_inline]] bool try_complete(const Scheduler& caller) noexcept {
    return this->channel_.try_send_biased(slot_, caller);
  }

  bool try_select(const Scheduler& caller) noexcept {
    if (try_complete(caller)) return true;
    try {
      const ChannelStatus status = this->channel_.send(slot_, nullptr);
      if (status == ChannelStatus::kClosed) this->get_waiter().fail(get_channel_closed_error());
      return status != ChannelStatus::kWouldBlock;
    } catch (const std::bad_alloc&) {
      this->get_waiter().fail(std::current_exception());
      return true;
    }
  }

  SendWaiter& prepare_waiter() noexcept {
    SendWaiter& waiter = this->get_waiter();
    waiter.slot = std::addressof(slot_);
    return waiter;
  }
  bool launch(Fiber& fiber) noexcept { return detail::launch(prepare_waiter(), fiber); }

  void result() noexcept { detach_guard(); }

 private:
  friend ChannelSendOperation to_operation(ChannelSendOperation&& operation) noexcept {
    return {BorrowTag(), operation};
  }

  /// A source that could not take its value back is copied, if its type allows that.
  static decltype(auto) forward_source(T& source) noexcept {
    if constexpr (!kRestoresSource && std::copy_constructible<T>) {
      return std::as_const(source);
    } else {
      return std::move(source);
    }
  }

  void restore_source(T& source) noexcept {
    if constexpr (!NeedsBox<T>) {
      std::destroy_at(std::addressof(source));
      std::construct_at(std::addressof(source), std::move(slot_));
    } else if (slot_.node) {
      try {
        source = std::move(*slot_.node->value);
      } catch (...) {
        report_current_exception();
      }
    }
  }

  void attach_guard(SourceGuard* guard) noexcept {
    if (!kRestoresSource || guard == nullptr) return;
    source_guard_ = guard;
    guard->operation_ = this;
  }

  SourceGuard* detach_guard() noexcept {
    if (!kRestoresSource || source_guard_ == nullptr) return nullptr;
    source_guard_->operation_ = nullptr;
    return std::exchange(source_guard_, nullptr);
  }

  typename State::Slot slot_;
  SourceGuard* source_guard_ = nullptr;
};

/// Takes one value; the derived class defines `result`.
template <std::move_constructible T>
class ChannelReceiveBase : public ChannelOperation<T, typename ChannelState<T>::ReceiveWaiter> {
  using State = ChannelState<T>;
  using ReceiveWaiter = typename State::ReceiveWaiter;
  using Base = ChannelOperation<T, ReceiveWaiter>;

 public:
  [[gnu::always_inline]] bool try_complete(const Scheduler& caller) noexcept {
    return this->channel_.try_receive_biased(slot_, caller);
  }

  [[gnu::always_inline]] bool try_select(const Scheduler& caller) noexcept {
    return try_complete(caller) || try_receive() != ChannelStatus::kWouldBlock;
  }

  ChannelStatus try_receive() noexcept { return this->channel_.receive(slot_, nullptr); }

  ReceiveWaiter& prepare_waiter() noexcept {
    ReceiveWaiter& waiter = this->get_waiter();
    waiter.destination = &slot_;
    waiter.reserves_node = is_moved_;
    return waiter;
  }
  bool launch(Fiber& fiber) noexcept { return detail::launch(prepare_waiter(), fiber); }

  /// Returns the value to the front of the channel, in place of `result`.
  void restore_result() noexcept {
    if (!slot_) return;
    try {
      this->channel_.restore(*slot_, std::move(this->get_waiter().reserved_node));
    } catch (const std::bad_alloc&) {
      report_current_exception();
    }
    slot_.reset();
  }

 protected:
  explicit ChannelReceiveBase(State& channel) noexcept : Base(channel) {}
  ChannelReceiveBase(ChannelReceiveBase&& other) noexcept
      : Base(static_cast<Base&&>(other)), is_moved_(true) {}
  ChannelReceiveBase(BorrowTag tag, ChannelReceiveBase& other) noexcept
      : Base(tag, other), is_moved_(true) {}
  ~ChannelReceiveBase() = default;

  std::optional<typename State::Slot> slot_;

 private:
  bool is_moved_ = false;
};

template <std::move_constructible T>
class [[nodiscard]] ChannelReceiveOperation final : public ChannelReceiveBase<T> {
 public:
  explicit ChannelReceiveOperation(ChannelState<T>& channel) noexcept
      : ChannelReceiveBase<T>(channel) {}
  ChannelReceiveOperation(BorrowTag tag, ChannelReceiveOperation& other) noexcept
      : ChannelReceiveBase<T>(tag, other) {}

  [[gnu::always_inline]] std::optional<T> result() {
    if constexpr (!NeedsBox<T>) {
      return take_received_value(this->slot_);
    } else {
      if (!this->slot_) return std::nullopt;
      try {
        return move_optional(this->slot_->node->value);
      } catch (...) {
        this->restore_result();
        throw;
      }
    }
  }

 private:
  friend ChannelReceiveOperation to_operation(ChannelReceiveOperation&& operation) noexcept {
    return {BorrowTag(), operation};
  }
};

/// Takes one value when it completes, and the rest of the batch in `result`.
template <std::move_constructible T>
class [[nodiscard]] ChannelReceiveManyOperation final : public ChannelReceiveBase<T> {
  using Slot = ChannelSlot<T>;

 public:
  ChannelReceiveManyOperation(ChannelState<T>& channel, std::size_t max_count) noexcept
      : ChannelReceiveBase<T>(channel), max_count_(max_count) {}

  std::vector<T> result() {
    if (!this->slot_) return {};
    std::vector<Slot> slots;
    try {
      slots.push_back(std::move(*this->slot_));
    } catch (const std::bad_alloc&) {
      this->restore_result();
      throw;
    }
    this->channel_.receive_available(slots, max_count_);
    if constexpr (NeedsBox<T>) {
      return unbox_values(slots);
    } else {
      return slots;
    }
  }

 private:
  /// Returns the values before the first whose move throws, and restores the others. Throws only if
  /// that leaves no value to return.
  std::vector<T> unbox_values(std::vector<Slot>& slots) {
    std::vector<T> values;
    try {
      values.reserve(slots.size());
      for (Slot& slot : slots) values.push_back(std::move(*slot.node->value));
    } catch (...) {
      for (; slots.size() > values.size(); slots.pop_back()) {
        this->channel_.restore(slots.back(), nullptr);
      }
      if (values.empty()) throw;
    }
    return values;
  }

  std::size_t max_count_;
};

}  // namespace evco::detail
