#include <evco/net/stream/detail/stream_core.h>

#include <algorithm>
#include <format>
#include <new>
#include <stdexcept>
#include <utility>

namespace evco::detail {
namespace {

constexpr std::size_t kReceiveBytes = 64 * 1024;
constexpr std::size_t kMinReceiveBytes = 16 * 1024;
/// A read of a large frame yields after this many bytes.
constexpr std::size_t kMaxReceivedBytesPerStart = 256 * 1024;
/// A drain takes the input that has arrived, up to this limit for a peer that never pauses.
constexpr std::int64_t kMaxBytesAfterDrain = 1024 * 1024;
/// Unread input or its end keeps a descriptor readable, so a disconnect is then found by polling.
constexpr std::chrono::milliseconds kDisconnectPollInterval(250);

}  // namespace

Started StreamCore::start_read(ReadOperation& operation) {
  if (reader_ != nullptr && reader_ != &operation) [[unlikely]] {
    throw std::logic_error("Stream: two tasks read from one stream at the same time");
  }
  // The read is registered only while it waits, so an exception needs no cleanup.
  reader_ = nullptr;
  if (is_closed()) [[unlikely]]
    return fail_read(operation, close_state_ == CloseState::kClosed ? input_error_ : Errc::closed);
  for (std::size_t received_size = 0; !operation.try_take();) {
    if (input_error_) return fail_read(operation, input_error_);
    if (is_input_ended_) {
      // A failed send has consumed the socket's error, so the end only appears to be clean.
      if (output_error_) return fail_read(operation, output_error_);
      operation.on_eof();
      break;
    }
    if (!is_readable_) {
      // If this send fails, the input that preceded the failure is still to be received.
      if (has_output()) send_before_waiting();
      if (!is_readable_) return park_reader(operation);
    }
    if (received_size >= kMaxReceivedBytesPerStart) {
      reader_ = &operation;
      return operation.start_later();
    }
    received_size += receive(operation);
  }
  return Started::kDone;
}

Started StreamCore::fail_read(ReadOperation& operation, std::error_code error) {
  operation.fail(make_connection_error(error, "read from"));
  return Started::kDone;
}

[[noreturn]] static void throw_invalid_receive_result(const IoResult& result,
                                                      std::size_t buffer_size) {
  throw std::logic_error(std::format(
      "Transport::receive: bytes ({}) must be from 1 to the buffer's size ({}), or 0 with "
      "would_block, eof or error set",
      result.bytes, buffer_size));
}

// Each level of calls above a system call costs a mispredicted return.
[[gnu::always_inline]] inline std::size_t StreamCore::receive(ReadOperation& operation) {
  std::span<char> buffer = input_.empty() ? operation.get_direct_buffer() : std::span<char>();
  const bool is_direct = !buffer.empty();
  if (!is_direct) buffer = input_.reserve(input_.empty() ? kReceiveBytes : kMinReceiveBytes);
  const IoResult result = transport_->receive(buffer);
  if (result.bytes > buffer.size() ||
      (result.bytes == 0 && !result.would_block && !result.eof && !result.error)) [[unlikely]] {
    abort(std::make_error_code(std::errc::protocol_error));
    throw_invalid_receive_result(result, buffer.size());
  }
  if (is_direct) {
    operation.on_direct_receive(result.bytes);
  } else {
    input_.commit(result.bytes);
  }
  // The large block returns to the thread's cache, and the next stream finds it in the CPU's.
  input_.shrink();

  is_readable_ = !result.would_block;
  is_input_ended_ = result.eof;
  input_error_ = result.error;
  if (is_draining_) [[unlikely]] {
    drain_allowance_ = std::min(drain_allowance_ - static_cast<std::int64_t>(result.bytes),
                                result.would_block ? 0 : kMaxBytesAfterDrain);
  }
  if (result.bytes != 0) {
    get_owner_loop().counters().bytes_received.add(result.bytes);
    operation.has_started_timeout_ = operation.has_timed_out_ = false;
    record_progress();
  }
  if (result.eof || result.error) [[unlikely]]
    restart_condition_waiters();
  if (write_needs_read_ && !is_writable_) [[unlikely]]
    on_writable();
  has_pending_output_ = transport_->get_pending_output_size() != 0;
  if (has_pending_output_) schedule(get_owner_loop());
  operation.consume_io_budget(result.bytes);
  return result.bytes;
}

Started StreamCore::park_reader(ReadOperation& operation) {
  if (output_error_) return fail_read(operation, output_error_);
  if (operation.has_timed_out_) {
    // An idle timeout that has fired starts again, so a heartbeat loop gets one per period.
    const Clock::time_point now = get_owner_loop().now();
    if (timeouts_.get_deadline(kIdle) <= now) timeouts_.restart(kIdle, now);
    operation.fail(make_error(std::make_error_code(std::errc::timed_out), "read from",
                              "no data within the read or idle timeout"));
    return Started::kDone;
  }
  input_.shrink();
  reader_ = &operation;
  operation.park();
  set_read_interest(true);
  if (timeouts_.is_enabled(kRead)) {
    if (!std::exchange(operation.has_started_timeout_, true)) {
      timeouts_.restart(kRead, get_owner_loop().now());
    }
    update_timer();
  } else if (timeouts_.is_enabled(kIdle)) {
    update_timer();
  }
  return Started::kWaiting;
}

void StreamCore::restore_input(std::string_view bytes) noexcept {
  if (bytes.empty()) return;
  try {
    input_.restore(bytes);
  } catch (const std::bad_alloc&) {
    // The reads that follow must not skip these bytes.
    input_.clear();
    if (is_owned_by(Loop::current())) return abort(make_error_code(std::errc::not_enough_memory));
    return request(kAbort);
  }
  if (!is_owned_by(Loop::current()) || reader_ == nullptr) return;
  reader_->on_input_restored();
  restart_reader();
}

bool StreamCore::poll_disconnect(bool includes_eof) noexcept {
  if (is_closed() || input_error_ || output_error_) return true;
  if (includes_eof && is_input_ended_) return true;
  const bool has_descriptor = transport_->get_descriptor() >= 0;
  if (has_descriptor && !is_readable_) {
    set_read_interest(true);
    return false;
  }
  const IoResult result = transport_->poll_disconnect();
  if (result.error) fail_output(result.error);
  if (result.error || (includes_eof && result.eof)) return true;
  if (has_descriptor) arm_timer(get_owner_loop().now() + kDisconnectPollInterval);
  return false;
}

}  // namespace evco::detail
