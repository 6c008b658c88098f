#pragma once

#include <evco/net/http/websocket/message.h>
#include <evco/runtime/sync/wait_queue.h>

#include <memory>
#include <optional>
#include <utility>

namespace evco::http::detail {

class MessageQueue;

/// The awaitable of `WebSocket::receive`.
class [[nodiscard]] ReceiveMessageOperation final : public QueuedWaiter {
 public:
  static constexpr const char* kWaitsFor = "a WebSocket message";

  explicit ReceiveMessageOperation(std::shared_ptr<MessageQueue> queue) noexcept
      : queue_(std::move(queue)) {}

  Started start() override;
  std::optional<WebSocketMessage> result() noexcept { return std::move(message_); }
  void restore_result() noexcept;

 private:
  friend class MessageQueue;

  bool withdraw() noexcept override;

  std::shared_ptr<MessageQueue> queue_;
  std::optional<WebSocketMessage> message_;
};

}  // namespace evco::http::detail
