#pragma once

#include <evco/net/http/message/body_writer.h>
#include <evco/runtime/base/clock.h>
#include <evco/runtime/sync/mutex.h>
#include <evco/runtime/task/task.h>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace evco::http {

/// The optional fields of one event.
struct EventOptions {
  /// The event's type. Empty means "message".
  std::string_view name{};
  /// Returned by a reconnecting client in Last-Event-ID. Empty leaves that unchanged.
  std::string_view id{};
  /// How long the client waits before it reconnects.
  std::optional<std::chrono::milliseconds> retry_delay{};
};

/// The options of `Response::event_stream`.
struct EventStreamOptions {
  /// A comment is sent this often, which keeps proxies from timing out and detects a client that
  /// has gone. `Delay::forever()` turns that off.
  Delay heartbeat_interval = std::chrono::seconds(15);
};

/// Sends server-sent events; see `Response::event_stream`.
///
/// Thread safety: any thread. Concurrent senders take turns.
class EventWriter {
 public:
  /// `writer` must outlive this object.
  explicit EventWriter(BodyWriter& writer) noexcept : writer_(writer) {}

  /// Sends one event. Line breaks in `data` arrive as LF. Waits while the client is behind.
  ///
  /// Throws: std::invalid_argument if the name or id has a control character such as CR, LF or
  /// NUL; the connection's error.
  /// Cancellation: the whole event is sent, or none of it.
  Task<> send(std::string_view data, const EventOptions& options = {});

  /// Sends a comment, which clients ignore.
  Task<> send_comment(std::string_view text);

 private:
  Task<> send_text(std::string text);

  BodyWriter& writer_;
  Mutex mutex_;
};

}  // namespace evco::http
