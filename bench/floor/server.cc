// The minimal libev server. For each request: one callback, one recv, one send.

#include <ev.h>
#include <evco/bench/common/buffers.h>
#include <evco/bench/common/server_main.h>
#include <evco/bench/common/socket.h>
#include <sys/socket.h>
#include <sys/types.h>

#include <cerrno>
#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace bench {
namespace {

class Echo {
 public:
  static std::span<char> prepare_input() { return shared_buffer_.span(); }
  static std::string_view make_reply(std::size_t received) {
    return {shared_buffer_.data(), received};
  }

 private:
  static inline ReadBuffer shared_buffer_;
};

class Lines {
 public:
  std::span<char> prepare_input() { return input_.prepare_input(); }

  std::string_view make_reply(std::size_t received) {
    input_.commit(received);
    return input_.take_lines();
  }

 private:
  LineBuffer input_;
};

/// Owned by its watcher, until the connection ends.
template <typename Protocol>
class Connection {
 public:
  Connection(struct ev_loop* loop, int fd) : loop_(loop), socket_(fd) {
    ev_init(&watcher_, on_ready);
    watcher_.data = this;
    set_events(EV_READ);
  }

  static void on_acceptable(struct ev_loop* loop, ev_io* listener, int /*events*/) {
    const int fd = accept4(listener->fd, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) new Connection(loop, fd);
  }

 private:
  static void on_ready(struct ev_loop* loop, ev_io* watcher, int /*events*/) {
    auto* self = static_cast<Connection*>(watcher->data);
    const bool is_open = self->unsent_.empty() ? self->handle_request() : self->send_unsent();
    if (is_open) return;
    ev_io_stop(loop, watcher);
    delete self;
  }

  bool handle_request() {
    const std::span<char> input = protocol_.prepare_input();
    const ssize_t received = recv(socket_.get(), input.data(), input.size(), 0);
    if (received <= 0) return received < 0 && errno == EAGAIN;
    std::string_view reply = protocol_.make_reply(static_cast<std::size_t>(received));
    if (!reply.empty() && !send_some(reply)) return false;
    if (!reply.empty()) {
      unsent_ = reply;
      set_events(EV_WRITE);
    }
    return true;
  }

  bool send_unsent() {
    std::string_view remaining = unsent_;
    if (!send_some(remaining)) return false;
    unsent_.erase(0, unsent_.size() - remaining.size());
    if (unsent_.empty()) set_events(EV_READ);
    return true;
  }

  /// Removes from `bytes` what the kernel accepted. Returns false if the connection has failed.
  bool send_some(std::string_view& bytes) const {
    const ssize_t sent = send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0) return errno == EAGAIN;
    bytes.remove_prefix(static_cast<std::size_t>(sent));
    return true;
  }

  void set_events(int events) {
    ev_io_stop(loop_, &watcher_);
    ev_io_set(&watcher_, socket_.get(), events);
    ev_io_start(loop_, &watcher_);
  }

  struct ev_loop* loop_;
  Descriptor socket_;
  ev_io watcher_{};
  std::string unsent_;
  Protocol protocol_;
};

template <typename Protocol>
void serve_protocol(const ServerFlags& flags) {
  const Descriptor listener = listen_on_loopback(flags.port);
  struct ev_loop* loop = ev_default_loop(EVBACKEND_EPOLL);
  ev_io accept_watcher{};
  ev_io_init(&accept_watcher, Connection<Protocol>::on_acceptable, listener.get(), EV_READ);
  ev_io_start(loop, &accept_watcher);
  print_listen_address(get_local_port(listener));
  ev_run(loop, 0);
}

void serve(const ServerFlags& flags) {
  const bool is_supported = !flags.is_tls_enabled() && flags.threads == 1 && !flags.rebalance;
  if (is_supported && flags.mode == Mode::kEcho) {
    serve_protocol<Echo>(flags);
  } else if (is_supported && flags.mode == Mode::kLines) {
    serve_protocol<Lines>(flags);
  } else {
    throw std::invalid_argument(
        "the floor server requires --mode echo or lines, one thread and no TLS");
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::server_main(argc, argv, bench::serve); }
