#include <evco/net/stream/detail/stream_core.h>
#include <evco/net/stream/detail/stream_error.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <stdexcept>
#include <utility>

namespace evco::detail {
namespace {

/// From this size on, a system call costs less than a copy.
constexpr std::size_t kMinDirectWriteBytes = 16 * 1024;
/// A large write yields after this many bytes.
constexpr std::size_t kMaxSentBytesPerStart = 1024 * 1024;
constexpr std::size_t kMaxExpectedBatchBytes = 4000;
constexpr std::size_t kMaxVectorsPerSend = 64;

}  // namespace

Started StreamCore::start_write(WriteOperation& operation) {
  // A layer may have produced output since the stream last called it.
  has_pending_output_ = !output_error_ && transport_ && transport_->get_pending_output_size() != 0;
  take_remote_output();
  // A write that has begun is completed even by a closing stream.
  const bool is_continuation = operation.holds_reservation() || operation.has_begun();
  const auto get_error = [&] {
    const bool has_begun = is_continuation || operation.has_begun();
    return has_begun ? output_error_ : get_write_error(operation.adds_output());
  };
  const bool is_first = is_continuation || (!is_output_reserved_ &&
                                            (writers_.empty() || &writers_.front() == &operation));
  bool is_complete = false;
  try {
    is_complete = is_first && !get_error() && operation.advance();
  } catch (...) {
    // Only buffering throws, so the remainder cannot be kept.
    if (operation.has_begun()) abort(make_error_code(std::errc::not_enough_memory));
    dequeue_writer(operation);
    throw;
  }
  if (const std::error_code error = is_complete ? output_error_ : get_error()) [[unlikely]] {
    dequeue_writer(operation);
    operation.fail(make_connection_error(error, "write to"));
    return Started::kDone;
  }
  if (is_complete) {
    dequeue_writer(operation);
    return Started::kDone;
  }
  if (!operation.linked()) {
    writers_.push_back(operation);
    // The writers that wait for the end of a reservation stay behind its holder.
    while (is_continuation && &writers_.front() != &operation) {
      writers_.push_back(writers_.pop_front());
    }
    remote_output_.set_paused(true);
  }
  // If the transport is still writable, the write is only yielding.
  if (is_first && is_writable_) schedule(get_owner_loop());
  return operation.park();
}

std::error_code StreamCore::get_write_error(bool adds_output) const noexcept {
  if (output_error_) [[unlikely]]
    return output_error_;
  if (adds_output ? close_state_ != CloseState::kOpen : is_closed()) [[unlikely]]
    return Errc::closed;
  return {};
}

bool StreamCore::interrupt_writer(WriteOperation& operation) noexcept {
  const bool is_complete = operation.has_begun() && operation.try_buffer_remainder();
  if (operation.has_begun() && !is_complete) {
    // Otherwise the peer would take the next write for the remainder of this one.
    operation.is_parked_ = false;
    is_loss_known_ = true;
    abort(Errc::closed);
  }
  dequeue_writer(operation);
  return is_complete && !output_error_;
}

void StreamCore::dequeue_writer(WriteOperation& operation) noexcept {
  if (!operation.linked()) return;
  operation.unlink();
  on_writers_changed();
}

void StreamCore::on_writers_changed() noexcept {
  remote_output_.set_paused(is_output_reserved_ || !writers_.empty());
  restart_first_writer();
  if (!transport_) return;
  end_stall_if_idle();
  schedule(get_owner_loop());
}

void StreamCore::restart_first_writer() noexcept {
  if (!writers_.empty()) writers_.front().unpark();
}

void StreamCore::restart_all_writers() noexcept {
  writers_.for_each([](WriteOperation& writer) { writer.unpark(); });
}

void StreamCore::reserve_output() noexcept {
  is_output_reserved_ = true;
  remote_output_.set_paused(true);
}

bool StreamCore::is_write_in_progress() const noexcept {
  return is_output_reserved_ || (!writers_.empty() && writers_.front().has_begun());
}

bool StreamCore::try_buffer_output(const PartCursor& parts) {
  // A raised limit is for a backlog, and is no reason to delay bytes that could be sent.
  const bool is_small =
      parts.size() < kMinDirectWriteBytes && (output_.size() < kDefaultOutputLimit || is_corked());
  if (!is_small || !has_output_capacity(parts.size())) return false;
  output_.append(parts, last_batch_size_);
  schedule(get_owner_loop());
  return true;
}

void StreamCore::append_output(const PartCursor& parts) {
  if (output_error_) return;
  output_.append(parts, last_batch_size_);
  schedule(get_owner_loop());
}

std::size_t StreamCore::send(PartCursor& parts) noexcept {
  std::size_t sent_size = 0;
  if (!output_.empty()) last_batch_size_ = std::min(output_.size(), kMaxExpectedBatchBytes);
  while (is_writable_ && !output_error_ && sent_size < kMaxSentBytesPerStart &&
         (parts.size() != 0 || has_output())) {
    std::array<iovec, kMaxVectorsPerSend> vectors;  // NOLINT(*-member-init): `count` are used.
    std::size_t count = output_.fill_vectors(vectors);
    if (parts.size() != 0) {
      count += parts.fill_vectors(std::span(vectors).subspan(count), kMaxSentBytesPerStart);
    }
    const std::size_t pending_size =
        has_pending_output_ ? transport_->get_pending_output_size() : 0;
    const IoResult result = transport_->send({vectors.data(), count});
    if (!result.error) [[likely]] {
      const std::size_t buffered_size = std::min(result.bytes, output_.size());
      output_.consume(buffered_size);
      parts.advance(result.bytes - buffered_size);
      sent_size += result.bytes - buffered_size;
    } else {
      discarded_output_size_ += pending_size;
      has_pending_output_ = false;
    }
    if (pending_size != 0 && transport_->get_pending_output_size() < pending_size) {
      is_write_stalled_ = false;
      record_progress();
    }
    record_send(result);
    if (result.would_block && parts.size() == 0) end_stall_if_idle();
  }
  return sent_size;
}

void StreamCore::record_send(const IoResult& result) noexcept {
  if (result.error) [[unlikely]]
    return fail_output(result.error);
  has_pending_output_ = transport_->get_pending_output_size() != 0;
  if (result.bytes != 0) {
    get_owner_loop().counters().bytes_sent.add(result.bytes);
    is_write_stalled_ = false;
    record_progress();
  }
  if (!result.would_block) return;
  is_writable_ = false;
  write_needs_read_ = result.needs_read;
  if (!std::exchange(is_write_stalled_, true)) {
    stall_start_ = get_owner_loop().now();
    stall_queued_size_ = static_cast<std::uint32_t>(transport_->get_queued_output_size());
  }
  update_write_interest();
}

void StreamCore::update_write_interest() noexcept {
  const bool needs_read = !is_writable_ && write_needs_read_;
  // A queued writer is likely to block again, and each change costs a system call.
  const bool expects_write = watching().write && !writers_.empty() && !is_output_reserved_;
  const bool needs_write = is_writable_ ? expects_write : !needs_read;
  set_interest({.read = watching().read || needs_read, .write = needs_write});
  if (!is_writable_) update_timer();
}

void StreamCore::on_writable() noexcept {
  is_writable_ = true;
  restart_first_writer();
  schedule(get_owner_loop());
}

// A full transport is no stall while nothing waits to be sent, as after a cancelled write. The
// write timeout would otherwise abort a stream whose transport has all of its output.
void StreamCore::end_stall_if_idle() noexcept {
  if (is_writable_ || has_output() || !writers_.empty()) return;
  is_write_stalled_ = false;
  on_writable();
}

bool StreamCore::flush() noexcept {
  PartCursor no_parts({});
  send(no_parts);
  return !has_output();
}

// The reply that the read waits for may depend on this output, so it ignores corks.
void StreamCore::send_before_waiting() noexcept {
  const bool is_idle = flush() && close_state_ == CloseState::kOpen && !watching().write &&
                       can_buffer_output(get_owner_loop()) && condition_waiters_ == nullptr;
  if (is_idle) unschedule();
}

bool StreamCore::try_drain_output_to(std::size_t size) noexcept {
  const auto is_drained = [&] { return output_.size() <= size && has_output_capacity(1); };
  if (get_write_error(/*adds_output=*/true) || is_output_reserved_ || !writers_.empty()) {
    return false;
  }
  take_remote_output();
  if (!is_drained()) flush();
  return is_drained();
}

std::optional<std::size_t> StreamCore::send_file(int file, std::uint64_t offset,
                                                 std::size_t count) noexcept {
  if (!flush() || !is_writable_ || output_error_) return 0;
  const std::optional<IoResult> result =
      transport_->send_file(file, offset, std::min(count, kMaxSentBytesPerStart));
  // Any other error may be the file's, which copying reports without failing the connection.
  if (!result || result->eof || (result->error && !is_disconnect(result->error))) return {};
  record_send(*result);
  return result->bytes;
}

void StreamCore::on_turn_end() noexcept {
  const std::shared_ptr<LoopBound> self = self_;
  take_remote_output();
  if (close_state_ != CloseState::kOpen) {
    advance_close();
  } else if (!is_corked() || reader_ != nullptr || !has_output_capacity(1)) {
    flush();
  }
  if (!transport_) return;
  update_write_interest();
  if (is_writable_) restart_first_writer();
  restart_condition_waiters();
}

void StreamCore::discard_output() noexcept {
  remote_output_.seal();
  remote_output_.move_to(output_);
  discarded_output_size_ += output_.size();
  if (std::exchange(has_pending_output_, false)) {
    discarded_output_size_ += transport_->get_pending_output_size();
  }
  output_.consume(output_.size());
}

void StreamCore::fail_output(std::error_code error) noexcept {
  output_error_ = error;
  // A server's clients disconnect routinely.
  if (owner_ && is_disconnect(error)) is_loss_known_ = true;
  discard_output();
  is_writable_ = true;
  is_readable_ = true;  // The input that has arrived is still delivered.
  set_interest({.read = watching().read, .write = false});
  restart_all_writers();
  restart_reader();
  restart_condition_waiters();
  if (is_closed()) schedule(get_owner_loop());
}

void StreamCore::set_output_limit(std::size_t limit) noexcept {
  output_limit_.store(std::max<std::size_t>(limit, 1), std::memory_order_relaxed);
}

void StreamCore::remove_cork() noexcept {
  if (cork_count_.fetch_sub(1, std::memory_order_relaxed) == 1) request(kSend);
}

bool StreamCore::try_write(const PartCursor& parts) {
  Loop* const current_loop = Loop::current();
  if (current_loop == nullptr || bind_or_get_owner(*current_loop)) [[unlikely]] {
    return try_write_cross_thread(parts);
  }
  if (remote_output_.is_refusing()) return false;
  take_remote_output();
  if (!has_output_capacity(1) || (output_.size() >= kDefaultOutputLimit && !is_corked())) {
    flush();
    if (output_error_ || !has_output_capacity(1)) return false;
  }
  append_output(parts);
  return true;
}

bool StreamCore::try_write_cross_thread(const PartCursor& parts) {
  if (remote_output_.is_refusing()) return false;
  if (const std::lock_guard guard(binding_lock_); !has_running_owner()) {
    if (has_had_loop_) return false;
    throw std::logic_error(
        "Stream::try_write: called on a plain thread before any loop has used "
        "the stream; await flush() on a loop first");
  }
  if (!remote_output_.try_append(parts, output_, get_output_limit())) return false;
  request(kSend);
  return true;
}

void StreamCore::take_remote_output() noexcept {
  // It must not interleave with a write in progress, whose end schedules another attempt.
  if (remote_output_.size() == 0 || is_write_in_progress()) [[likely]]
    return;
  remote_output_.move_to(output_);
  schedule(get_owner_loop());
}

}  // namespace evco::detail
