#include <evco/net/http/websocket/detail/message_queue.h>

#include <mutex>
#include <new>
#include <utility>

namespace evco::http::detail {

Started ReceiveMessageOperation::start() { return queue_->start_receive(*this); }

void ReceiveMessageOperation::restore_result() noexcept {
  if (message_) queue_->restore_message(std::move(*message_));
}

bool ReceiveMessageOperation::withdraw() noexcept {
  const std::lock_guard guard(queue_->lock_);
  return leave_queue();
}

bool MessageQueue::push(WebSocketMessage message) {
  WakeList woken;
  const std::lock_guard guard(lock_);
  if (is_finished_ || try_pass_to_receiver(message, woken)) return true;
  pushed_bytes_ += message.data.size() + kOverheadBytesPerMessage;
  messages_.push_back(std::move(message));
  if (pushed_bytes_ < kMaxQueuedBytes) return true;
  if (!is_wait_interrupted_) capacity_event_.reset();
  return false;
}

void MessageQueue::interrupt_wait() noexcept {
  const std::lock_guard guard(lock_);
  is_wait_interrupted_ = true;
  capacity_event_.set();
}

bool MessageQueue::is_full() const noexcept {
  const std::lock_guard guard(lock_);
  return pushed_bytes_ >= kMaxQueuedBytes;
}

void MessageQueue::finish(std::exception_ptr failure) noexcept {
  WakeList woken;
  {
    const std::lock_guard guard(lock_);
    if (std::exchange(is_finished_, true)) return;
    failure_ = std::move(failure);
    if (receivers_.empty() && (is_message_in_progress_ || !messages_.empty())) return;
    while (!receivers_.empty()) {
      receivers_.front().fail(failure_);
      woken.add(receivers_.front());
    }
  }
  on_input_handled();
}

Started MessageQueue::start_receive(ReceiveMessageOperation& operation) {
  {
    const std::lock_guard guard(lock_);
    is_message_in_progress_ = !messages_.empty();
    if (is_message_in_progress_) {
      operation.message_ = std::move(messages_[front_index_++]);
      if (front_index_ < messages_.size()) return Started::kDone;
      messages_.clear();
      if (messages_.capacity() > kMaxRetainedSlotCount) messages_ = Messages();
      front_index_ = 0;
      if (std::exchange(pushed_bytes_, 0) >= kMaxQueuedBytes) capacity_event_.set();
      return Started::kDone;
    }
    if (!is_finished_) {
      receivers_.push_back(operation);
      return Started::kWaiting;
    }
    operation.fail(failure_);
  }
  on_input_handled();
  return Started::kDone;
}

void MessageQueue::restore_message(WebSocketMessage message) noexcept {
  WakeList woken;
  const std::lock_guard guard(lock_);
  if (try_pass_to_receiver(message, woken)) return;
  if (front_index_ > 0) {
    messages_[--front_index_] = std::move(message);
    return;
  }
  try {
    messages_.insert(messages_.begin(), std::move(message));
  } catch (const std::bad_alloc&) {
    // No receiver may skip this message.
    messages_.clear();
    is_finished_ = true;
    failure_ = std::current_exception();
  }
}

bool MessageQueue::try_pass_to_receiver(WebSocketMessage& message, WakeList& woken) noexcept {
  if (receivers_.empty()) return false;
  receivers_.front().message_ = std::move(message);
  woken.add(receivers_.front());
  is_message_in_progress_ = true;
  return true;
}

}  // namespace evco::http::detail
