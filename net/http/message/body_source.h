#pragma once

#include <evco/net/http/message/body_writer.h>
#include <evco/net/http/message/error.h>
#include <evco/net/http/message/headers.h>
#include <evco/runtime/base/buffer_slice.h>
#include <evco/runtime/task/task.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace evco::http {

/// The direction of a message.
enum class MessageKind : bool {
  kRequest,   ///< From a client.
  kResponse,  ///< From a server.
};

/// Returns the Error for a defect in a received message. A request's has `status`. A response's
/// has 502, or 504 for a timeout, so that a handler which lets it escape does not blame its client.
Error create_message_error(MessageKind kind, int status, const std::string& message);

/// Supplies the bytes of a Body that is not in memory: a connection, a file, a producer or a
/// filter over another Body.
///
/// Thread safety: one reader at a time, on any thread.
class BodySource {
 public:
  BodySource(const BodySource&) = delete;
  BodySource& operator=(const BodySource&) = delete;
  virtual ~BodySource() = default;

  /// Returns at least one byte, or nullopt at a clean end and on every call after it.
  ///
  /// Throws: if the body is truncated or malformed, and then on every later call.
  /// Cancellation: loses nothing.
  virtual Task<std::optional<BufferSlice>> read_some() = 0;

  /// Writes the remaining bytes and sets the writer's trailers. By default it uses `read_some`.
  virtual Task<> write_to(BodyWriter& writer);

  /// Returns the number of unread bytes, if that is known.
  virtual std::optional<std::uint64_t> get_size() const noexcept { return std::nullopt; }

  /// Returns the kind of message that the body was received in.
  MessageKind get_message_kind() const noexcept { return message_kind_; }

  /// Complete once `read_some` has returned nullopt.
  const Headers& get_trailers() const noexcept { return trailers_; }

  /// Keeps `owner` alive until this source is destroyed and the tasks that it started have ended.
  void retain_owner(std::shared_ptr<const void> owner) {
    get_owners()->push_back(std::move(owner));
  }

 protected:
  /// The arguments of `retain_owner`.
  using OwnerList = std::vector<std::shared_ptr<const void>>;

  /// Returns the list that a task must hold if it can outlive this source.
  const std::shared_ptr<OwnerList>& get_owners();

  /// `message_kind` selects the status of errors; see `create_message_error`.
  explicit BodySource(MessageKind message_kind) noexcept : message_kind_(message_kind) {}

  /// A derived class sets these before `read_some` returns nullopt.
  Headers trailers_;

 private:
  std::shared_ptr<OwnerList> owners_;
  const MessageKind message_kind_;
};

}  // namespace evco::http
