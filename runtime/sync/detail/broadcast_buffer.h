#pragma once

#include <evco/runtime/base/spin_lock.h>
#include <evco/runtime/sync/detail/select_claim.h>
#include <evco/runtime/sync/wait_queue.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace evco::detail {

/// A sequence of values that retains the latest `capacity`, for any number of readers. It
/// implements Broadcast and Watch.
///
/// Protocol: `lock_` guards all members. Values are reference-counted, so none is copied or
/// destroyed under the lock. A cursor belongs to one task, and advances only when a value or a
/// Lagged error is delivered.
class BroadcastBuffer {
 public:
  using Value = std::shared_ptr<const void>;

  /// A reader's position in the sequence.
  struct Cursor {
    std::shared_ptr<BroadcastBuffer> buffer;
    std::uint64_t next_sequence;
  };

  enum class OnLag : bool { kThrow, kSkip };

  /// Waits for the value at a cursor.
  class ReadOperation : public ClaimingWaiter {
   public:
    static constexpr const char* kWaitsFor = "a Broadcast or Watch";

    Started start() final;

    /// The cursor has not advanced, so the next receive reads the same position.
    void restore_result() noexcept { value_.reset(); }

   protected:
    ReadOperation(Cursor& cursor, OnLag on_lag) noexcept : cursor_(cursor), on_lag_(on_lag) {}
    ReadOperation(ReadOperation&&) = default;
    ~ReadOperation() = default;

    /// Returns the value to deliver, or null at the end of the sequence.
    const void* get_value() noexcept;
    void advance_cursor() noexcept { cursor_.next_sequence = sequence_ + 1; }

   private:
    friend class BroadcastBuffer;

    bool withdraw() noexcept final;
    void report_lag(std::uint64_t oldest_sequence);

    Cursor& cursor_;
    OnLag on_lag_;
    std::uint64_t sequence_ = 0;
    Value value_;
  };

  /// Throws: std::invalid_argument if `capacity` is zero.
  explicit BroadcastBuffer(std::size_t capacity);

  /// Returns false once closed.
  bool publish(Value value);
  void close() noexcept;

  /// The sequence number that the next value will have.
  std::uint64_t get_end_sequence() const noexcept;
  Value get_latest_value() const noexcept;

 private:
  const std::size_t capacity_;
  mutable SpinLock lock_;
  bool is_closed_ = false;
  std::uint64_t end_sequence_ = 0;
  std::vector<Value> values_;  // Indexed by sequence number modulo `capacity_`.
  WaitQueue<ReadOperation> readers_;
};

template <std::copy_constructible T>
class [[nodiscard]] BroadcastReceiveOperation final : public BroadcastBuffer::ReadOperation {
 public:
  BroadcastReceiveOperation(BroadcastBuffer::Cursor& cursor, BroadcastBuffer::OnLag on_lag) noexcept
      : ReadOperation(cursor, on_lag) {}

  /// If T's copy constructor throws, the cursor stays at the value.
  std::optional<T> result() {
    std::optional<T> copy;
    if (const void* const value = get_value()) {
      copy.emplace(*static_cast<const T*>(value));
      advance_cursor();
    }
    return copy;
  }
};

}  // namespace evco::detail
