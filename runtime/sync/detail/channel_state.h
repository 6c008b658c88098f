#pragma once

#include <evco/runtime/base/errors.h>
#include <evco/runtime/base/spin_lock.h>
#include <evco/runtime/sync/detail/batching_backoff.h>
#include <evco/runtime/sync/detail/biased_lock.h>
#include <evco/runtime/sync/detail/channel_slot.h>
#include <evco/runtime/sync/detail/ring.h>
#include <evco/runtime/sync/detail/select_claim.h>
#include <evco/runtime/sync/wait_queue.h>
#include <evco/runtime/task/detail/operation.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <new>
#include <optional>
#include <utility>
#include <vector>

namespace evco::detail {

/// The failure of a send on a closed channel. Only the first call allocates, and each channel's
/// constructor makes a call, so closing needs no memory.
const std::exception_ptr& get_channel_closed_error();

enum class ChannelStatus : std::uint8_t {
  kDone,
  kClosed,
  kWouldBlock,
  kSelectLost,  ///< Another operation of the caller's `select` has taken effect.
};

/// A WaitQueue with a search that stops at the first match.
template <class W>
  requires std::is_class_v<W>
class ChannelWaitQueue : public WaitQueue<W> {
 public:
  /// The first waiter that is not in the same `select` as `caller`, or null.
  W* find_peer(const ClaimingWaiter* caller) const noexcept {
    for (ListNode* node = this->next_of(this->end_); node != &this->end_;) {
      W* const waiter = static_cast<W*>(std::exchange(node, this->next_of(*node)));
      if (!waiter->shares_claim_with(caller)) return waiter;
    }
    return nullptr;
  }
};

/// The state that a channel's handles share.
///
/// Protocol:
/// 1. The ring's producer and consumer ends have one lock each, so two loops that stream values do
///    not contend. The fast paths take one lock.
/// 2. Everything else changes only under both locks, taken producer first. Releasing them updates
///    each end's `needs_slow_path`, which disables its fast path.
/// 3. Values are ordered: restored values, then the ring, then those of waiting senders.
/// 4. Receivers wait only while there is no value, and senders only while the channel is full. A
///    waiter whose `select` has been decided may stay queued; whoever finds it cancels it.
/// 5. Waiters are woken after the locks are released, because a woken task may destroy the channel.
template <std::move_constructible T>
class ChannelState {
 public:
  using Slot = ChannelSlot<T>;
  using Node = ValueNode<T>;

  /// The part of a send or receive that exists only if it leaves the fast path.
  class ChannelWaiter : public ClaimingWaiter {
   public:
    /// Makes the operation count as a handle. It costs an atomic increment, so only operations that
    /// wait or are moved do it.
    void retain_channel() noexcept {
      if (!retained_) retained_ = handle_.lock();
    }

   protected:
    ChannelWaiter(ChannelState& channel, const std::weak_ptr<ChannelState>& handle) noexcept
        : channel_(channel), handle_(handle) {}
    ~ChannelWaiter() = default;

    Started finish_start(ChannelStatus status) noexcept {
      if (status == ChannelStatus::kSelectLost) fail(cancellation());
      return status == ChannelStatus::kWouldBlock ? Started::kWaiting : Started::kDone;
    }

    ChannelState& channel_;

   private:
    bool withdraw() noexcept final {
      const ExclusiveGuard guard(channel_);
      return leave_queue();
    }

    const std::weak_ptr<ChannelState>& handle_;
    std::shared_ptr<ChannelState> retained_;
  };

  class SendWaiter final : public ChannelWaiter {
   public:
    static constexpr const char* kWaitsFor = "capacity in a Channel";

    explicit SendWaiter(ChannelState& channel) noexcept
        : ChannelWaiter(channel, channel.sender_handle) {}

    Started start() override {
      const ChannelStatus status = this->channel_.send(*slot, this);
      if (status == ChannelStatus::kClosed) this->claim_and_fail(get_channel_closed_error());
      return this->finish_start(status);
    }

    Slot* slot = nullptr;
  };

  class ReceiveWaiter final : public ChannelWaiter {
   public:
    static constexpr const char* kWaitsFor = "a value from a Channel";

    explicit ReceiveWaiter(ChannelState& channel) noexcept
        : ChannelWaiter(channel, channel.receiver_handle) {}

    Started start() override {
      if (reserves_node && !NeedsBox<T>) reserved_node = std::make_unique<Node>();
      return this->finish_start(this->channel_.receive(*destination, this));
    }

    std::optional<Slot>* destination = nullptr;
    /// Set under a combinator, so that `restore` needs no memory.
    bool reserves_node = false;
    std::unique_ptr<Node> reserved_node;
  };

  explicit ChannelState(std::size_t capacity) : ring_(capacity) { get_channel_closed_error(); }
  ChannelState(const ChannelState&) = delete;
  ~ChannelState() {
    while (restored_ != nullptr) delete std::exchange(restored_, restored_->next);
  }

  // The fast paths. They return false if they had no effect.

  [[gnu::always_inline]] bool try_send_biased(Slot& slot, const Scheduler& caller) noexcept {
    return producer_.lock.invoke_if_biased(
        caller, [&]() __attribute__((always_inline)) { return try_push(slot); });
  }
  [[gnu::always_inline]] bool try_receive_biased(std::optional<Slot>& destination,
                                                 const Scheduler& caller) noexcept {
    return consumer_.lock.invoke_if_biased(
        caller, [&]() __attribute__((always_inline)) { return try_pop(destination); });
  }

  /// Moves from `source` only on kDone. On kWouldBlock it has queued `waiter`, unless that is null.
  template <class Source>
    requires std::constructible_from<Slot, Source>
  ChannelStatus send(Source& source, SendWaiter* waiter) {
    if (waiter == nullptr || !waiter->has_select_claim()) {
      const BiasedLock::Guard guard(producer_.lock, Scheduler::current());
      if (!ring_.has_cached_capacity()) {
        producer_.backoff.delay_before_refresh(consumer_.lock, get_capacity());
        producer_.backoff.record_batch_size(ring_.refresh_capacity());
      }
      if (try_push(source)) return ChannelStatus::kDone;
    }
    return send_slow_path(source, waiter);
  }

  /// Fills `destination` on kDone. On kWouldBlock it has queued `waiter`, unless that is null.
  ChannelStatus receive(std::optional<Slot>& destination, ReceiveWaiter* waiter) noexcept {
    if (waiter == nullptr || !waiter->has_select_claim()) {
      const BiasedLock::Guard guard(consumer_.lock, Scheduler::current());
      if (!ring_.has_cached_value()) {
        consumer_.backoff.delay_before_refresh(producer_.lock, get_capacity());
        consumer_.backoff.record_batch_size(ring_.refresh_values());
      }
      if (try_pop(destination)) return ChannelStatus::kDone;
      if (waiter == nullptr && !consumer_.needs_slow_path && !is_closed_)
        return ChannelStatus::kWouldBlock;
    }
    return receive_slow_path(destination, waiter);
  }

  /// Appends values until `slots` has `max_count`, none is available, or `slots` cannot grow.
  void receive_available(std::vector<Slot>& slots, std::size_t max_count) noexcept {
    WakeList woken;
    const ExclusiveGuard guard(*this);
    while (slots.size() < max_count && (count_values() != 0 || !senders_.empty())) {
      try {
        if (slots.size() == slots.capacity()) slots.reserve(2 * slots.size() + 1);
      } catch (const std::bad_alloc&) {
        return;
      }
      std::optional<Slot> slot;
      if (take_first(slot, nullptr, woken) != ChannelStatus::kDone) return;
      slots.push_back(std::move(*slot));
    }
  }

  /// Returns a received value to the front, even if the channel is full or closed. `node` is its
  /// storage, which is allocated here if it is null and the value is not boxed.
  ///
  /// Throws: std::bad_alloc from that allocation.
  void restore(Slot& slot, std::unique_ptr<Node> node) {
    if (!NeedsBox<T> && !node) node = std::make_unique<Node>();
    WakeList woken;
    const ExclusiveGuard guard(*this);
    if (send_to_waiter(slot, nullptr, woken) == ChannelStatus::kDone) return;
    if constexpr (NeedsBox<T>) {
      node = std::move(slot.node);
    } else {
      node->value.emplace(std::move(slot));
    }
    node->next = restored_;
    restored_ = node.release();
    ++restored_count_;
  }

  void close() noexcept {
    WakeList woken;
    const ExclusiveGuard guard(*this);
    is_closed_ = true;
    senders_.for_each(
        [](SendWaiter& sender) { sender.claim_and_fail(get_channel_closed_error()); });
    receivers_.for_each([](ReceiveWaiter& receiver) { receiver.claim_and_fail(nullptr); });
    woken.add_all(senders_);
    woken.add_all(receivers_);
  }

  /// Destroys the buffered values, outside the locks.
  void discard_values() noexcept {
    for (std::optional<Slot> slot; receive(slot, nullptr) == ChannelStatus::kDone;) slot.reset();
  }

  bool is_closed() noexcept {
    const BiasedLock::Guard guard(producer_.lock, Scheduler::current());
    return is_closed_;
  }

  std::size_t get_size() noexcept {
    const ExclusiveGuard guard(*this);
    return count_values();
  }

  std::size_t get_capacity() const noexcept { return ring_.get_max_size(); }

  // The ownership that each kind of handle shares. Set once, before the first operation.
  std::weak_ptr<ChannelState> sender_handle;
  std::weak_ptr<ChannelState> receiver_handle;

 private:
  struct alignas(kCacheLine) End {
    BiasedLock lock;
    BatchingBackoff backoff;
    bool needs_slow_path = false;
  };

  class ExclusiveGuard {
   public:
    explicit ExclusiveGuard(ChannelState& channel,
                            const Scheduler* caller = Scheduler::current()) noexcept
        : channel_(channel),
          producer_guard_(channel.producer_.lock, caller),
          consumer_guard_(channel.consumer_.lock, caller) {}
    ~ExclusiveGuard() {
      const bool has_values_outside_ring =
          channel_.restored_ != nullptr || !channel_.senders_.empty();
      channel_.consumer_.needs_slow_path = has_values_outside_ring;
      channel_.producer_.needs_slow_path =
          has_values_outside_ring || channel_.is_closed_ || !channel_.receivers_.empty();
    }

   private:
    ChannelState& channel_;
    BiasedLock::Guard producer_guard_;
    BiasedLock::Guard consumer_guard_;
  };

  template <class Source>
    requires std::constructible_from<Slot, Source>
  [[gnu::always_inline]] bool try_push(Source& source) {
    if (producer_.needs_slow_path || !ring_.has_cached_capacity()) return false;
    ring_.push(std::move(source));
    return true;
  }

  [[gnu::always_inline]] bool try_pop(std::optional<Slot>& destination) noexcept {
    if (consumer_.needs_slow_path || !ring_.has_cached_value()) return false;
    ring_.pop(destination);
    return true;
  }

  template <class Source>
    requires std::constructible_from<Slot, Source>
  [[gnu::noinline]] ChannelStatus send_slow_path(Source& source, SendWaiter* waiter) {
    WakeList woken;
    const ExclusiveGuard guard(*this);
    if (is_closed_) return ChannelStatus::kClosed;
    const ChannelStatus status = send_to_waiter(source, waiter, woken);
    if (status != ChannelStatus::kWouldBlock) return status;
    if (!senders_.empty() || count_values() >= get_capacity()) return enqueue(senders_, waiter);
    ring_.reserve_slot();
    return run_claimed(waiter, [&] { ring_.push(std::move(source)); });
  }

  [[gnu::noinline]] ChannelStatus receive_slow_path(std::optional<Slot>& destination,
                                                    ReceiveWaiter* waiter) noexcept {
    WakeList woken;
    const ExclusiveGuard guard(*this);
    const ChannelStatus status = take_first(destination, waiter, woken);
    if (status != ChannelStatus::kWouldBlock) return status;
    if (!is_closed_) return enqueue(receivers_, waiter);
    if (waiter != nullptr) waiter->claim_and_fail(nullptr);
    return ChannelStatus::kClosed;
  }

  // The remaining functions require an ExclusiveGuard.

  std::size_t count_values() const noexcept { return restored_count_ + ring_.get_size(); }

  template <class Source>
    requires std::constructible_from<Slot, Source>
  ChannelStatus send_to_waiter(Source& source, const SendWaiter* caller, WakeList& woken) {
    return pair_with_waiter(receivers_, caller, woken, [&source](ReceiveWaiter& receiver) {
      receiver.destination->emplace(std::move(source));
    });
  }

  ChannelStatus take_first(std::optional<Slot>& destination, const ReceiveWaiter* caller,
                           WakeList& woken) noexcept {
    if (restored_ == nullptr && !ring_.has_value()) {
      return pair_with_waiter(senders_, caller, woken, [&destination](SendWaiter& sender) {
        destination.emplace(std::move(*sender.slot));
      });
    }
    const ChannelStatus status = run_claimed(
        caller, [&] { restored_ != nullptr ? pop_restored(destination) : ring_.pop(destination); });
    admit_waiting_senders(woken);
    return status;
  }

  void pop_restored(std::optional<Slot>& destination) noexcept {
    std::unique_ptr<Node> node(std::exchange(restored_, restored_->next));
    --restored_count_;
    if constexpr (NeedsBox<T>) {
      destination.emplace(std::move(node));
    } else {
      destination.emplace(std::move(*node->value));
    }
  }

  void admit_waiting_senders(WakeList& woken) noexcept {
    while (!senders_.empty() && count_values() < get_capacity()) {
      try {
        ring_.reserve_slot();
      } catch (const std::bad_alloc&) {
        return;  // They stay queued, and `take_first` receives from them directly.
      }
      pair_with_waiter(senders_, nullptr, woken,
                       [this](SendWaiter& sender) { ring_.push(std::move(*sender.slot)); });
    }
  }

  /// Calls `transfer` unless `caller`, which may be null, has lost its `select`.
  template <std::invocable Transfer>
  static ChannelStatus run_claimed(const ClaimingWaiter* caller, Transfer transfer) {
    const ClaimGuard claim(caller);
    if (caller != nullptr && caller->has_lost()) return ChannelStatus::kSelectLost;
    transfer();
    claim.commit();
    return ChannelStatus::kDone;
  }

  /// Calls `transfer` on the first waiter of `queue` that can take effect together with `caller`,
  /// and completes that waiter. Returns kWouldBlock if there is none.
  template <std::derived_from<ChannelWaiter> W, std::invocable<W&> Transfer>
  static ChannelStatus pair_with_waiter(ChannelWaitQueue<W>& queue, const ClaimingWaiter* caller,
                                        WakeList& woken, Transfer transfer) {
    while (W* const peer = queue.find_peer(caller)) {
      const ClaimGuard claims(caller, peer);
      if (caller != nullptr && caller->has_lost()) return ChannelStatus::kSelectLost;
      if (peer->has_lost()) {
        peer->fail(cancellation());
        woken.add(*peer);
        continue;
      }
      transfer(*peer);
      claims.commit();
      woken.add(*peer);
      return ChannelStatus::kDone;
    }
    return ChannelStatus::kWouldBlock;
  }

  template <std::derived_from<ChannelWaiter> W>
  static ChannelStatus enqueue(ChannelWaitQueue<W>& queue, W* waiter) noexcept {
    if (waiter != nullptr) {
      waiter->retain_channel();
      queue.push_back(*waiter);
    }
    return ChannelStatus::kWouldBlock;
  }

  alignas(kCacheLine) ChannelWaitQueue<SendWaiter> senders_;
  ChannelWaitQueue<ReceiveWaiter> receivers_;
  Node* restored_ = nullptr;  // A stack: its top is the front of the channel.
  std::size_t restored_count_ = 0;
  bool is_closed_ = false;
  Ring<Slot> ring_;
  // Destroyed before the ring, because that waits for a thread that has not unlocked yet.
  End producer_;
  End consumer_;
};

}  // namespace evco::detail
