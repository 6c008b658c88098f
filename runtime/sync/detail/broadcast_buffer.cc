#include <evco/runtime/sync/detail/broadcast_buffer.h>
#include <evco/runtime/sync/lagged.h>

#include <algorithm>
#include <exception>
#include <mutex>
#include <stdexcept>
#include <utility>

namespace evco::detail {

BroadcastBuffer::BroadcastBuffer(std::size_t capacity) : capacity_(capacity) {
  if (capacity == 0) throw std::invalid_argument("Broadcast: capacity (0) must be at least 1");
}

Started BroadcastBuffer::ReadOperation::start() {
  BroadcastBuffer& buffer = *cursor_.buffer;
  std::unique_lock lock(buffer.lock_);
  const std::uint64_t oldest_sequence = buffer.end_sequence_ - buffer.values_.size();
  if (cursor_.next_sequence < oldest_sequence && on_lag_ == OnLag::kThrow) {
    lock.unlock();
    report_lag(oldest_sequence);
    return Started::kDone;
  }
  sequence_ = std::max(cursor_.next_sequence, oldest_sequence);
  if (sequence_ < buffer.end_sequence_) {
    value_ = buffer.values_[sequence_ % buffer.capacity_];
  } else if (!buffer.is_closed_) {
    buffer.readers_.push_back(*this);
    return Started::kWaiting;
  }
  return Started::kDone;
}

void BroadcastBuffer::ReadOperation::report_lag(std::uint64_t oldest_sequence) {
  claim_and_fail(std::make_exception_ptr(Lagged(oldest_sequence - cursor_.next_sequence)));
  if (!is_cancellation(failure())) cursor_.next_sequence = oldest_sequence;
}

bool BroadcastBuffer::ReadOperation::withdraw() noexcept {
  const std::lock_guard guard(cursor_.buffer->lock_);
  return leave_queue();
}

const void* BroadcastBuffer::ReadOperation::get_value() noexcept {
  if (value_ && on_lag_ == OnLag::kSkip) {
    // Newer values may have been published since the wake-up.
    const Value stale_value = std::move(value_);  // Destroyed outside the lock.
    const BroadcastBuffer& buffer = *cursor_.buffer;
    const std::lock_guard guard(buffer.lock_);
    sequence_ = buffer.end_sequence_ - 1;
    value_ = buffer.values_[sequence_ % buffer.capacity_];
  }
  return value_.get();
}

bool BroadcastBuffer::publish(Value value) {
  Value evicted_value;  // Destroyed outside the lock.
  WakeList woken;
  const std::lock_guard guard(lock_);
  if (is_closed_) return false;
  if (values_.size() < capacity_) values_.emplace_back();
  readers_.for_each([&value](ReadOperation& reader) { reader.value_ = value; });
  woken.add_all(readers_);
  evicted_value = std::exchange(values_[end_sequence_++ % capacity_], std::move(value));
  return true;
}

void BroadcastBuffer::close() noexcept {
  WakeList woken;
  const std::lock_guard guard(lock_);
  is_closed_ = true;
  woken.add_all(readers_);
}

std::uint64_t BroadcastBuffer::get_end_sequence() const noexcept {
  const std::lock_guard guard(lock_);
  return end_sequence_;
}

BroadcastBuffer::Value BroadcastBuffer::get_latest_value() const noexcept {
  const std::lock_guard guard(lock_);
  return values_[(end_sequence_ - 1) % capacity_];
}

}  // namespace evco::detail
