// A server cannot observe a client's reads. TCP reopens a full receive window in steps of 100 KiB
// or more, so a client that reads a steady 64 KiB/s appears stalled for seconds. A client is
// therefore credited with the time that it needs to read the bytes already sent, and is too slow
// only after that time has elapsed.

#include <evco/examples/chat/send_queue.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/loop/loop.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <system_error>
#include <utility>

namespace chat {
namespace {

constexpr std::size_t kFullBacklogBytes = 512 * 1024;
/// Reached only by a client that sends commands faster than it reads their replies.
constexpr std::size_t kMaxBacklogBytes = 4 * 1024 * 1024;
/// Caps the credit from earlier fast reads. About a quarter of it covers unsent bytes.
constexpr auto kMaxReadCredit = compute_read_time(768 * 1024);
constexpr std::chrono::seconds kGracePeriod(1);
constexpr std::chrono::milliseconds kRateCheckInterval(100);

std::size_t count_unsent_bytes(const evco::Stream& client) {
  int kernel_bytes = 0;
  ioctl(client.native_handle(), SIOCOUTQNSD, &kernel_bytes);
  return client.buffered_output() + kernel_bytes;
}

}  // namespace

bool SendQueue::push(Message message) {
  const std::lock_guard lock(mutex_);
  if (is_closed_) return false;
  if (messages_.empty()) has_messages_.set();
  backlog_bytes_ += message->size();
  messages_.push_back(std::move(message));
  if (backlog_bytes_ >= kFullBacklogBytes && !std::exchange(is_full_, true)) has_capacity_.reset();
  return is_full_;
}

bool SendQueue::is_full() const {
  const std::lock_guard lock(mutex_);
  return is_full_ && !is_closed_;
}

void SendQueue::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  has_messages_.set();
  has_capacity_.set();
}

evco::Task<> SendQueue::write_messages(evco::Stream& client) {
  try {
    for (;;) {
      co_await has_messages_.wait();
      std::vector<Message> batch = take_messages();
      if (batch.empty()) break;
      // Recorded once per batch, and before each wait, so that short messages take no lock.
      std::size_t written_bytes = 0;
      for (Message& message : batch) {
        while (!client.try_write(*message)) {
          record_write(std::exchange(written_bytes, 0));
          if (is_too_slow(client)) client.abort();
          co_await evco::try_with_timeout(kRateCheckInterval, client.flush());
        }
        written_bytes += std::exchange(message, nullptr)->size();
      }
      record_write(written_bytes);
    }
  } catch (const std::system_error&) {
    // Not rethrown: the session still has to read the lines that arrived before the failure.
    close();
  }
}

std::vector<Message> SendQueue::take_messages() {
  const std::lock_guard lock(mutex_);
  if (!is_closed_) has_messages_.reset();
  return std::exchange(messages_, {});
}

void SendQueue::record_write(std::size_t byte_count) {
  if (byte_count == 0) return;
  const evco::Clock::time_point now = evco::Loop::current()->get_cached_time();
  // Lag accumulates for as long as the backlog stays full.
  if (!was_full_) read_deadline_ = std::max(read_deadline_, now);
  read_deadline_ = std::min(read_deadline_ + compute_read_time(byte_count), now + kMaxReadCredit);

  const std::lock_guard lock(mutex_);
  backlog_bytes_ -= byte_count;
  if (backlog_bytes_ < kFullBacklogBytes && std::exchange(is_full_, false)) has_capacity_.set();
  was_full_ = is_full_;
}

bool SendQueue::is_too_slow(const evco::Stream& client) const {
  const std::lock_guard lock(mutex_);
  if (backlog_bytes_ > kMaxBacklogBytes) return true;
  if (!is_full_) return false;
  const auto sent_bytes_deadline = read_deadline_ - compute_read_time(count_unsent_bytes(client));
  return evco::Clock::now() > sent_bytes_deadline + kGracePeriod;
}

}  // namespace chat
