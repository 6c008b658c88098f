#pragma once

#include <evco/runtime/base/intrusive_list.h>
#include <evco/runtime/waiter.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

namespace evco::detail {

class LoopBound;
class StreamCore;

/// An operation that runs on its stream's loop.
class StreamOperation : public Waiter {
 public:
  Started start() final;

 protected:
  explicit StreamOperation(StreamCore& core) noexcept : core_(core) {}
  /// A moved operation, as in a task of its own, may start after the Stream is destroyed.
  StreamOperation(StreamOperation&& other) noexcept
      : core_(other.core_), retained_core_(std::move(other.retained_core_)) {
    retain_core();
  }
  ~StreamOperation() = default;

  virtual Started start_on_owner_loop() = 0;

  /// Calls `start` again after the other ready tasks.
  Started start_later();

  /// Marks the operation as waiting in the core, and returns `Started::kWaiting`.
  Started park() noexcept;

  /// Precedes any wait, during which the Stream may be destroyed.
  void retain_core() noexcept;

  /// Counts a system call that transferred `byte_count` bytes against the task's budget.
  void consume_io_budget(std::size_t byte_count) const noexcept {
    consume_budget(static_cast<int>(16 + byte_count / 1024));
  }

  StreamCore& core_;

 private:
  friend class StreamCore;

  void prefetch() const noexcept final;
  Started deliver_failure();
  void unpark() noexcept {
    if (std::exchange(is_parked_, false)) restart();
  }

  std::shared_ptr<LoopBound> retained_core_;
  Loop* task_loop_ = nullptr;
  bool was_parked_ = false;
  bool is_parked_ = false;  // Waiting in the core, and not scheduled for another `start`.
};

/// An operation that searches the input, and receives until it finds its result.
class ReadOperation : public StreamOperation {
 public:
  static constexpr const char* kWaitsFor = "input on a stream";

  bool try_complete(const Loop& current_loop);

 protected:
  using StreamOperation::StreamOperation;
  ReadOperation(ReadOperation&&) = default;
  ~ReadOperation() = default;

  Started start_on_owner_loop() override;

  /// Returns true if the buffered input completes the operation, with a result or a failure.
  virtual bool try_take() = 0;
  /// Called if the input has ended and `try_take` returned false.
  virtual void on_eof() {}

  /// Called if bytes were put before those that `try_take` has seen.
  virtual void on_input_restored() noexcept {}

  /// Returns memory to receive into instead of the stream's buffer, if any.
  virtual std::span<char> get_direct_buffer() noexcept { return {}; }
  virtual void on_direct_receive(std::size_t /*byte_count*/) noexcept {}

  void fail_with(Errc code);
  void fail_with_size_limit(std::size_t max_bytes);

 private:
  friend class StreamCore;

  bool withdraw() noexcept final;

  bool has_started_timeout_ = false;
  bool has_timed_out_ = false;
};

/// An operation on the output. Those of several tasks run one at a time, in order.
class WriteOperation : public StreamOperation, public ListNode {
 public:
  static constexpr const char* kWaitsFor = "a stream's peer to read";

 protected:
  using StreamOperation::StreamOperation;
  WriteOperation(WriteOperation&&) = default;
  ~WriteOperation() = default;

  Started start_on_owner_loop() override;

  /// Returns true if it has completed. Otherwise it is called again when the stream is writable.
  virtual bool advance() = 0;
  /// Whether it fails after `shutdown_write`.
  virtual bool adds_output() const noexcept { return false; }
  /// Whether some of its bytes have been sent, so that the remainder must follow.
  virtual bool has_begun() const noexcept { return false; }
  /// Completes the operation by buffering that remainder. Returns false if that is impossible.
  virtual bool try_buffer_remainder() noexcept { return false; }
  /// Whether it belongs to the holder of `StreamCore::reserve_output`.
  virtual bool holds_reservation() const noexcept { return false; }

 private:
  friend class StreamCore;

  bool withdraw() noexcept final;
};

/// An operation that waits for a condition of the stream, outside the queue of writers.
class ConditionOperation : public StreamOperation {
 protected:
  using StreamOperation::StreamOperation;
  ConditionOperation(ConditionOperation&&) = default;
  ~ConditionOperation() = default;

  /// Returns true if it has completed. Otherwise it is called again after each change.
  virtual bool check_condition() = 0;

 private:
  friend class StreamCore;

  Started start_on_owner_loop() final;
  bool withdraw() noexcept final;

  ConditionOperation* next_ = nullptr;
};

}  // namespace evco::detail
