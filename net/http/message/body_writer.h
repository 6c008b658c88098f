#pragma once

#include <evco/net/http/message/headers.h>
#include <evco/runtime/base/bytes.h>
#include <evco/runtime/task/task.h>

#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

namespace evco::http {

/// The destination of a streamed body, which a producer is given. Each protocol derives one, and
/// so can a filter such as a compressor.
///
/// Thread safety: any thread, one write at a time. A second write throws std::logic_error.
class BodyWriter {
 public:
  BodyWriter(const BodyWriter&) = delete;
  BodyWriter& operator=(const BodyWriter&) = delete;
  virtual ~BodyWriter() = default;

  /// Sends `bytes`. The write owns a temporary, and a variable must stay valid during the wait.
  /// Waits while the peer is behind. There is no need to flush.
  ///
  /// Throws: std::length_error, with nothing written, if that would exceed the declared size; the
  /// connection's error.
  /// Cancellation: all of `bytes` is written, or none.
  template <Bytes Data>
  Task<> write(Data&& bytes) {
    if constexpr (std::is_class_v<Data>) {  // An lvalue deduces a reference.
      return write_owned_bytes(std::forward<Data>(bytes));
    } else {
      return write_view(to_string_view(bytes));
    }
  }

  /// Sends `count` bytes of an open file from `offset`.
  ///
  /// Throws: as `write`; `Errc::unexpected_eof` if the file is shorter.
  /// Cancellation: breaks the body, as any failure does: later writes throw.
  Task<> write_file(int file, std::uint64_t offset, std::uint64_t count);

  /// Waits until the server drains. A producer that never ends by itself should return then.
  virtual Task<> wait_for_drain();

  /// For the owner, once the producer has returned.
  ///
  /// Throws: std::length_error if fewer bytes than the declared size were written;
  /// std::logic_error if the body is broken or a write is in progress.
  void check_complete() const;

  /// Sent after the body. HTTP/1.1 drops them if the size was declared.
  Headers trailers;

 protected:
  /// With a `declared_size`, writing any other number of bytes is an error.
  explicit BodyWriter(std::optional<std::uint64_t> declared_size = std::nullopt) noexcept
      : declared_size_(declared_size) {}

  /// Sends all of `bytes`, which is not empty, or none of it.
  virtual Task<> send_bytes(std::string_view bytes) = 0;

  /// By default reads the file on the blocking pool and calls `send_bytes`.
  virtual Task<> send_file(int file, std::uint64_t offset, std::uint64_t count);

 private:
  class WriteScope;

  Task<> write_view(std::string_view bytes);

  template <Bytes Data>
  Task<> write_owned_bytes(Data bytes) {
    co_await write_view(to_string_view(bytes));
  }

  const std::optional<std::uint64_t> declared_size_;
  std::uint64_t written_size_ = 0;
  std::atomic<bool> is_writing_ = false;  // Guards the two members around it.
  bool is_broken_ = false;
};

}  // namespace evco::http
