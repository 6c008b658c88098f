#pragma once

#include <evco/net/address/address.h>
#include <evco/net/socket/detail/loop_bound.h>
#include <evco/net/stream/detail/close_state.h>
#include <evco/net/stream/detail/input_buffer.h>
#include <evco/net/stream/detail/output_queue.h>
#include <evco/net/stream/detail/remote_output.h>
#include <evco/net/stream/detail/stream_operation.h>
#include <evco/net/stream/detail/stream_owner.h>
#include <evco/net/stream/detail/stream_timeouts.h>
#include <evco/net/transport/transport.h>
#include <evco/runtime/base/clock.h>
#include <evco/runtime/base/descriptor.h>
#include <evco/runtime/base/intrusive_list.h>
#include <evco/runtime/io_watcher.h>
#include <evco/runtime/timer.h>
#include <evco/runtime/turn_hook.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

namespace evco {
class Stream;
}

namespace evco::detail {

/// The state behind a Stream: it connects a Transport, an InputBuffer, an OutputQueue, a
/// RemoteOutput and the StreamTimeouts to one loop. Each of those states its own owner.
///
/// Protocol:
/// 1. An operation runs on the owner loop (see LoopBound). It tries the transport in `start`, and
///    parks here if that would block. Readiness, a timeout, a failure or a move only restarts it.
/// 2. Other threads call `request`. They use `transport_` and `owner_` only under `binding_lock_`,
///    which the loop takes to replace them.
/// 3. Closing follows CloseState and allocates nothing. `self_` keeps a closing stream alive.
/// 4. Output that was discarded without an exception to tell of it is reported on destruction.
class StreamCore final : public LoopBound, private IoWatcher, private Timer, private TurnHook {
 public:
  enum Request : Requests {
    kClose = 1 << 0,   ///< Close in the background.
    kFail = 1 << 1,    ///< `Stream::close_with_error`.
    kUnwind = 1 << 2,  ///< kFail, or kClose if the output has ended or the stream is unused.
    kAbort = 1 << 3,   ///< `Stream::abort`.
    kDrain = 1 << 4,   ///< The server drains.
    kReady = 1 << 5,   ///< The transport has called its ReadyCallback.
    kSend = 1 << 6,    ///< A cork is gone, there is remote output, or the stream has moved.
    kEndReservation = 1 << 7,
    kApplyTimeout = 1 << 8,  ///< Shifted left by the `StreamTimeouts::Kind`.
  };

  static constexpr std::size_t kDefaultOutputLimit = 64 * 1024;

  using TransportWrapper = std::function<std::unique_ptr<Transport>(
      std::unique_ptr<Transport>& transport, std::string_view unread_input)>;

  StreamCore(std::unique_ptr<Transport> transport, Address local, Address peer) noexcept;
  ~StreamCore() override;

  static Stream make_stream(std::unique_ptr<Transport> transport, Address local, Address peer);
  /// `socket` is connected and non-blocking.
  static Stream make_stream(Descriptor socket, Address local, Address peer);

  /// Before the stream's first use.
  void set_owner(std::shared_ptr<StreamOwner> owner) noexcept { owner_ = std::move(owner); }

  // Any thread.

  /// Any thread. A Stream that outlives its failed handler, in another task, ends as with kUnwind.
  void set_handler_failed() noexcept { has_failed_handler_.store(true); }
  bool has_failed_handler() const noexcept { return has_failed_handler_.load(); }

  /// `request` for kClose, kFail or kUnwind, which a stopping runtime waits for.
  static void request_close(std::shared_ptr<StreamCore> core, Request request) noexcept;

  const Address& local_address() const noexcept { return local_; }
  const Address& peer_address() const noexcept { return peer_; }
  /// Returns what error messages call this stream.
  std::string get_name() const;
  std::shared_ptr<StreamOwner> get_owner() const noexcept;
  /// Calls `function` with the transport, or with null if it is closed. It stays open meanwhile.
  void with_transport(const std::function<void(Transport*)>& function) const;
  bool has_transferred_bytes() const noexcept {
    return has_transferred_bytes_.load(std::memory_order_relaxed);
  }

  bool try_write(const PartCursor& parts);
  std::size_t get_buffered_output_size() const noexcept {
    return output_.size() + remote_output_.size();
  }
  std::size_t get_output_limit() const noexcept {
    return output_limit_.load(std::memory_order_relaxed);
  }
  void set_output_limit(std::size_t limit) noexcept;
  void set_timeout(StreamTimeouts::Kind kind, Delay timeout);
  void add_cork() noexcept { cork_count_.fetch_add(1, std::memory_order_relaxed); }
  void remove_cork() noexcept;

  /// Whether a read on `current_loop` may take buffered input without starting.
  bool can_take_input(const Loop& current_loop) const noexcept {
    return is_owned_by(&current_loop) && !input_.empty() && reader_ == nullptr && !is_closed();
  }
  /// Whether a write on `current_loop` may call `try_buffer_output` without starting.
  bool can_buffer_output(const Loop& current_loop) const noexcept {
    return is_owned_by(&current_loop) && !remote_output_.is_refusing() &&
           remote_output_.size() == 0;
  }

  // The reading task, on any loop.

  InputBuffer& get_input() noexcept { return input_; }
  /// Returns consumed `bytes` to the front of the input. Without memory it aborts the stream.
  void restore_input(std::string_view bytes) noexcept;

  // The owner loop: stream_core.cc.

  /// Returns the exception for a failed `operation`, such as "read from".
  std::exception_ptr make_error(std::error_code error, const char* operation,
                                std::string_view cause = {});
  /// The same for a failure of the connection, which also tells of any discarded output.
  std::exception_ptr make_connection_error(std::error_code error, const char* operation);
  StreamOwner* get_owner_on_loop() const noexcept { return owner_.get(); }
  void add_condition_waiter(ConditionOperation& operation) noexcept;
  void remove_condition_waiter(ConditionOperation& operation) noexcept;
  /// Moves the stream and its parked operations to `loop`.
  void move_to(Loop& loop);
  /// Replaces the transport with a layer on it. `wrap` takes the transport unless it throws.
  ///
  /// Throws: unless the stream is open, flushed and not in use.
  void wrap_transport(const TransportWrapper& wrap);

  // The owner loop: stream_input.cc.

  Started start_read(ReadOperation& operation);
  void withdraw_reader() noexcept { reader_ = nullptr; }
  /// Returns whether the connection has failed, or with `includes_eof`, its input has ended.
  /// Otherwise arranges for the condition waiters to be restarted when that may have changed.
  bool poll_disconnect(bool includes_eof) noexcept;
  bool is_between_requests() const noexcept {
    return input_.empty() && reader_ == nullptr && !is_closed() && !is_draining_;
  }
  /// Whether the server drains and the input that had arrived by then has been consumed.
  bool is_drained() const noexcept {
    return is_draining_ && drain_allowance_ <= -static_cast<std::int64_t>(input_.size());
  }

  // The owner loop: stream_output.cc.

  Started start_write(WriteOperation& operation);
  /// Dequeues `operation` without tearing it. Returns true if that has completed it.
  bool interrupt_writer(WriteOperation& operation) noexcept;
  std::error_code get_output_error() const noexcept { return output_error_; }
  /// Returns the error of an operation on the output that starts now.
  std::error_code get_write_error(bool adds_output) const noexcept;
  bool has_output_capacity(std::size_t size) const noexcept {
    return output_.size() + size <= get_output_limit();
  }
  /// Buffers `parts` if they are small and fit the output limit.
  bool try_buffer_output(const PartCursor& parts);
  void append_output(const PartCursor& parts);
  /// Sends buffered output and then `parts`. Returns the bytes by which `parts` has advanced.
  std::size_t send(PartCursor& parts) noexcept;
  /// Returns true if no output remains in the buffer or pending in the transport.
  bool flush() noexcept;
  /// Sends, and returns whether `try_write` would succeed with at most `size` bytes buffered.
  bool try_drain_output_to(std::size_t size) noexcept;
  /// Suspends the writers' queue until kEndReservation, for a write made of several operations.
  void reserve_output() noexcept;
  bool can_send_file(int file) noexcept { return transport_->send_file(file, 0, 0).has_value(); }
  /// Returns the bytes sent, or nullopt if the file has to be copied instead.
  std::optional<std::size_t> send_file(int file, std::uint64_t offset, std::size_t count) noexcept;

  // The owner loop: stream_close.cc.

  CloseState get_close_state() const noexcept { return close_state_; }
  /// Whether new operations fail. The transport may still be sending.
  bool is_closed() const noexcept { return close_state_ >= CloseState::kClosing; }
  /// Whether output was discarded and no exception has told of it.
  bool has_unreported_loss() const noexcept {
    return discarded_output_size_ != 0 && !is_loss_known_;
  }
  /// Starts or continues `shutdown_write`. Returns true once it is complete.
  bool shut_down_output() noexcept;
  /// Enters kClosing or kFailing, unless it is closed already.
  void begin_close(CloseState state) noexcept;

 private:
  using enum StreamTimeouts::Kind;

  void on_requests(Requests requests, bool has_loop) noexcept override;
  void on_adopted(Loop& loop) noexcept override;
  void on_ready(IoEvents ready) noexcept override;
  void on_deadline() noexcept override;
  void on_loop_stopped() noexcept override;
  void on_turn_end() noexcept override;

  // stream_core.cc.
  ReadyCallback make_ready_callback() noexcept;
  void set_interest(IoEvents events) noexcept;
  void set_read_interest(bool is_enabled) noexcept {
    set_interest({.read = is_enabled, .write = watching().write});
  }
  void restart_condition_waiters() noexcept;
  void record_progress() noexcept;
  Clock::time_point get_read_deadline() const noexcept;
  Clock::time_point get_write_deadline() const noexcept;
  Clock::duration get_write_timeout() const noexcept;
  void update_timer() noexcept;
  void arm_timer(Clock::time_point deadline) noexcept;
  void leave_loop() noexcept;

  // stream_input.cc.
  std::size_t receive(ReadOperation& operation);
  Started fail_read(ReadOperation& operation, std::error_code error);
  Started park_reader(ReadOperation& operation);
  void restart_reader() noexcept {
    if (reader_ != nullptr) reader_->unpark();
  }

  // stream_output.cc.
  bool has_output() const noexcept { return !output_.empty() || has_pending_output_; }
  bool is_corked() const noexcept { return cork_count_.load(std::memory_order_relaxed) != 0; }
  bool is_write_in_progress() const noexcept;
  bool try_write_cross_thread(const PartCursor& parts);
  void take_remote_output() noexcept;
  void record_send(const IoResult& result) noexcept;
  void send_before_waiting() noexcept;
  void on_writable() noexcept;
  void end_stall_if_idle() noexcept;
  void update_write_interest() noexcept;
  void dequeue_writer(WriteOperation& operation) noexcept;
  void on_writers_changed() noexcept;
  void restart_first_writer() noexcept;
  void restart_all_writers() noexcept;
  void discard_output() noexcept;
  void fail_output(std::error_code error) noexcept;

  // stream_close.cc.
  bool is_unused() const noexcept;
  CloseState get_requested_close_state(Requests requests) const noexcept;
  void set_close_state(CloseState state) noexcept;
  void advance_close() noexcept;
  bool try_finish_close() noexcept;
  void poll_close(Clock::time_point now) noexcept;
  void discard_input() noexcept;
  void abort(std::error_code error) noexcept;
  void close_transport(bool should_abort) noexcept;
  void close_without_loop(CloseState state) noexcept;
  bool flush_without_loop() noexcept;
  void report_discarded_output() const noexcept;

  std::unique_ptr<Transport> transport_;  // Null in kClosed.
  ReadOperation* reader_ = nullptr;
  IntrusiveList<WriteOperation> writers_;  // Only the first one runs.
  ConditionOperation* condition_waiters_ = nullptr;
  InputBuffer input_;
  OutputQueue output_;
  RemoteOutput remote_output_;
  StreamTimeouts timeouts_;
  std::error_code input_error_;
  std::error_code output_error_;

  // Relaxed: these publish nothing else.
  std::atomic<std::size_t> output_limit_ = kDefaultOutputLimit;
  std::atomic<std::uint32_t> cork_count_ = 0;
  std::atomic<bool> has_transferred_bytes_ = false;
  // Set before the transport is used under `binding_lock_`, after which a ReadyCallback does not
  // take that lock. Sequentially consistent: of two peers that close at once, one sees the other's.
  std::atomic<bool> is_detached_ = false;
  std::atomic<bool> has_failed_handler_ = false;

  std::uint16_t last_batch_size_ = 0;  // The bytes that were buffered for the last send.
  CloseState close_state_ = CloseState::kOpen;
  bool is_readable_ = true;
  bool is_writable_ = true;
  bool is_input_ended_ = false;
  bool is_draining_ = false;
  bool is_output_reserved_ = false;
  bool is_write_stalled_ = false;     // No progress since `stall_start_`.
  bool has_pending_output_ = false;   // In the transport, as of the last call.
  bool write_needs_read_ = false;     // The blocked output waits for readability.
  bool has_discarded_input_ = false;  // Since the last `poll_close`.
  bool is_loss_known_ = false;        // The program knows that output may have been discarded.
  bool has_had_loop_ = false;         // Changed under `binding_lock_`.

  std::uint32_t stall_queued_size_ = 0;  // The transport's queue when it was last sampled.
  Clock::time_point stall_start_;
  Clock::time_point timer_deadline_;
  std::size_t discarded_output_size_ = 0;
  // The bytes still to receive before a drain ends the requests. Negative for those received since.
  std::int64_t drain_allowance_ = INT64_MAX;

  std::shared_ptr<StreamOwner> owner_;
  std::shared_ptr<LoopBound> self_;
  std::unique_ptr<const std::string> name_;  // The transport's, if it has one.
  const Address local_;
  const Address peer_;
};

}  // namespace evco::detail
