#include <evco/net/server/detail/connection_set.h>
#include <sys/ioctl.h>

#include <utility>

namespace evco::detail {
namespace {

/// Input that a busy handler has not read yet counts as transferred.
bool is_silent(const StreamCore& stream) noexcept {
  int unread_size = 0;
  stream.with_transport([&unread_size](const Transport* transport) {
    if (transport != nullptr) ioctl(transport->get_descriptor(), FIONREAD, &unread_size);
  });
  return unread_size == 0 && !stream.has_transferred_bytes();
}

}  // namespace

void ConnectionSet::insert(Connection& connection) noexcept {
  last_accept_time_ = connection.accept_time_;
  const std::lock_guard guard(mutex_);
  unchecked_.push_back(connection);
  ++count_;
}

void ConnectionSet::remove(Connection& connection) noexcept {
  // The server may be destroyed as soon as the mutex is released.
  const std::lock_guard guard(mutex_);
  connection.unlink();
  --count_;
  changed_.set();
}

std::size_t ConnectionSet::get_count() const noexcept {
  const std::lock_guard guard(mutex_);
  return count_;
}

void ConnectionSet::on_handler_ended() noexcept {
  if (handler_count_.fetch_sub(1, std::memory_order_acq_rel) == 1) changed_.set();
}

Clock::time_point ConnectionSet::evict_silent(Delay timeout) noexcept {
  const Clock::time_point now = Clock::now();
  for (;;) {
    std::unique_lock lock(mutex_);
    if (unchecked_.empty()) return Clock::time_point::max();
    const Clock::time_point deadline = timeout.after(unchecked_.front().accept_time_);
    if (deadline > now) return deadline;
    Connection& connection = unchecked_.pop_front();
    checked_.push_back(connection);
    const std::shared_ptr<StreamCore> stream = connection.stream_.lock();
    lock.unlock();
    // A closed stream has no owner. While `owner` is held, the connection cannot be destroyed.
    const std::shared_ptr<StreamOwner> owner = stream ? stream->get_owner() : nullptr;
    if (!owner || !is_silent(*stream)) continue;
    stream->request(StreamCore::kAbort);
    connection.handler_.cancel();
  }
}

template <std::invocable<Connection&> Extract,
          std::invocable<std::invoke_result_t<Extract, Connection&>> Apply>
void ConnectionSet::for_each(Extract extract, Apply apply) noexcept {
  for (IntrusiveList<Connection>* const list : {&unchecked_, &checked_}) {
    // `remove` unlinks a connection from whichever list holds it.
    IntrusiveList<Connection> pending;
    std::unique_lock lock(mutex_);
    while (!list->empty()) pending.push_back(list->pop_front());
    while (!pending.empty()) {
      Connection& connection = pending.pop_front();
      list->push_back(connection);
      {
        auto extracted = extract(connection);
        lock.unlock();
        apply(std::move(extracted));
      }
      lock.lock();
    }
  }
}

void ConnectionSet::drain_streams(Clock::time_point after, Clock::time_point until) noexcept {
  for_each(
      [after, until](const Connection& connection) {
        const bool is_due = connection.accept_time_ > after && connection.accept_time_ <= until;
        return is_due ? connection.stream_.lock() : nullptr;
      },
      [](std::shared_ptr<StreamCore> stream) {
        if (stream) stream->request(StreamCore::kDrain);
      });
}

void ConnectionSet::abort_streams() noexcept {
  for_each([](const Connection& connection) { return connection.stream_.lock(); },
           [](std::shared_ptr<StreamCore> stream) {
             if (stream) stream->request(StreamCore::kAbort);
           });
}

void ConnectionSet::cancel_handlers() noexcept {
  for_each([](Connection& connection) { return std::move(connection.handler_); },
           [](JoinHandle<> handler) { handler.cancel(); });
}

}  // namespace evco::detail
