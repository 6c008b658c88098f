#pragma once

#include <evco/net/address/address.h>
#include <evco/net/socket/socket_options.h>
#include <evco/net/stream/detail/condition_operations.h>
#include <evco/net/stream/detail/move_operations.h>
#include <evco/net/stream/detail/read_operations.h>
#include <evco/net/stream/detail/write_operations.h>
#include <evco/net/stream/framing.h>
#include <evco/net/transport/transport.h>
#include <evco/runtime/base/buffer_slice.h>
#include <evco/runtime/base/bytes.h>
#include <evco/runtime/base/clock.h>
#include <evco/runtime/base/descriptor.h>
#include <evco/runtime/task/task.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

namespace evco {

class Stream;

namespace detail {

/// Throws: std::logic_error if `stream` is empty.
StreamCore& get_stream_core(const Stream& stream);

}  // namespace detail

/// How `Stream::wait_for_disconnect` treats a peer that has ended its output. In TCP, a peer that
/// has closed its socket looks the same.
enum class HalfClose : bool {
  kDisconnect,  ///< The wait completes.
  kIgnore,      ///< The wait continues.
};

/// A connection: TCP, Unix, TLS, in-memory, or any other Transport.
///
///   while (auto line = co_await stream.read_line()) co_await stream.write(*line, "\n");
///
/// Reads are buffered, and return a BufferSlice that owns its bytes. Small writes are buffered and
/// sent in one system call, at the end of the loop iteration or before a read waits; large ones are
/// sent without a copy. If a deferred send fails, the next write throws, and so does the first read
/// that finds no more input. If no operation has thrown by the time that the stream is destroyed,
/// the discarded output is reported to `RuntimeOptions::on_error`. An idle stream holds no buffer.
///
/// Throws: every operation throws `std::system_error` with the operation and the peer in its
/// message, and `Errc::closed` after `close`, `close_with_error` or `abort`.
/// Thread safety: one reader at a time (a second throws `std::logic_error`), and any number of
/// writers. The loop that first uses the stream owns it; an operation on another loop hops there
/// and back. It may be destroyed on any thread, even after its runtime.
/// Cancellation: received bytes remain buffered in the stream. For writes, see `write`. An
/// operation that is cancelled and fails during one wait throws Cancelled, and the stream keeps the
/// connection's error for its next operation.
class Stream {
 public:
  /// The default limit on a line, in bytes.
  static constexpr std::size_t kDefaultMaxLine = 64 * 1024;
  /// The default limit on buffered output, in bytes.
  static constexpr std::size_t kDefaultOutputLimit = 64 * 1024;
  /// The `count` with which `send_file` sends the rest of the file.
  static constexpr std::uint64_t kToEndOfFile = UINT64_MAX;

  /// Defers small writes while it exists, unless the buffer fills or is flushed, or a read waits.
  class [[nodiscard]] Cork {
   public:
    Cork(Cork&&) noexcept = default;
    Cork& operator=(Cork other) noexcept {
      core_.swap(other.core_);
      return *this;
    }
    ~Cork();

   private:
    friend class Stream;

    explicit Cork(std::shared_ptr<detail::StreamCore> core) noexcept;

    std::shared_ptr<detail::StreamCore> core_;
  };

  /// An empty stream, like one that was moved from. Using it throws `std::logic_error`.
  Stream() = default;
  /// For the library's functions that create streams.
  explicit Stream(std::shared_ptr<detail::StreamCore> core) noexcept : core_(std::move(core)) {}
  Stream(Stream&&) noexcept = default;
  Stream& operator=(Stream other) noexcept {
    core_.swap(other.core_);
    return *this;
  }

  /// Closes as `close` does, but in the background. If an exception or a cancellation destroys the
  /// stream before `shutdown_write` or `close` was called, it closes as `close_with_error` does,
  /// unless no byte has been written or has arrived.
  ///
  /// Output that is still buffered after the write timeout (at most 60 s) with no progress, or 5 s
  /// into the runtime's shutdown, is discarded and reported, and the connection is reset.
  ~Stream();

  /// Takes ownership of a connected TCP or Unix socket, a pipe or a terminal.
  static Stream from_descriptor(Descriptor socket, const SocketOptions& options = {});

  /// Creates a stream on `transport`. `local` and `peer` are what `local_address()` and
  /// `peer_address()` return.
  ///
  /// Throws: std::invalid_argument if `transport` is null.
  static Stream from_transport(std::unique_ptr<Transport> transport, Address local = {},
                               Address peer = {});

  /// Returns two streams that are connected in memory. Each direction holds `capacity` bytes, as a
  /// socket's buffers would.
  ///
  /// Throws: std::invalid_argument if `capacity` is 0.
  static std::pair<Stream, Stream> pair(std::size_t capacity = 64 * 1024);

  /// Whether the stream is not empty. A closed stream is not empty.
  explicit operator bool() const noexcept { return core_ != nullptr; }

  // Reading. The first five return `std::optional<BufferSlice>`, which is empty at a clean end.

  /// Waits for at least one byte, and returns all that has arrived.
  detail::ReadSomeOperation read_some() { return detail::ReadSomeOperation(get_core()); }

  /// Waits for the next line, and returns it without its "\n" or "\r\n".
  ///
  /// Throws: `Errc::frame_too_long` as soon as the line exceeds `max_bytes`, and
  /// `Errc::unexpected_eof` for an unterminated last line if `at_end` says so. The bytes remain.
  detail::ReadUntilOperation read_line(std::size_t max_bytes = kDefaultMaxLine,
                                       Unterminated at_end = Unterminated::kDeliver) {
    return {get_core(), {}, max_bytes, at_end};
  }

  /// The same for any `delimiter`, which must stay valid during the wait.
  ///
  /// Throws: std::invalid_argument if `delimiter` is empty.
  detail::ReadUntilOperation read_until(std::string_view delimiter,
                                        std::size_t max_bytes = kDefaultMaxLine,
                                        Unterminated at_end = Unterminated::kError);

  /// Waits for exactly `count` bytes. The buffer grows only as they arrive.
  ///
  /// Throws: `Errc::unexpected_eof` if the stream ends after some of them.
  detail::ReadExactOperation read_exact(std::size_t count) { return {get_core(), count}; }

  /// Waits for a length-prefixed frame, and returns its payload.
  ///
  /// Throws: `Errc::frame_too_long` as soon as the prefix has arrived, and `Errc::unexpected_eof`.
  detail::ReadFrameOperation read_frame(FrameFormat format = {}) { return {get_core(), format}; }

  /// Waits for at least one byte, copies what fits `buffer`, and returns the count: 0 at the end.
  detail::ReadIntoOperation read(std::span<char> buffer) { return {get_core(), buffer}; }
  detail::ReadIntoOperation read(std::span<std::byte> buffer) {
    return {get_core(), {reinterpret_cast<char*>(buffer.data()), buffer.size()}};
  }
  detail::ReadIntoOperation read(std::span<unsigned char> buffer) {
    return read(as_writable_bytes(buffer));
  }

  /// Returns a view of the input that has arrived and is not consumed, valid until the next read.
  std::string_view buffered() const;

  /// Waits until `buffered()` has `min_size` bytes. Returns false if the stream ends first.
  detail::FillOperation fill(std::size_t min_size) { return {get_core(), min_size}; }

  /// Discards the first `count` bytes of `buffered()`.
  ///
  /// Throws: std::out_of_range if it has fewer.
  void consume(std::size_t count);

  // Writing.

  /// Writes `parts` as one unit, and waits only while the remainder exceeds the output limit. The
  /// write owns temporaries. Variables must stay valid during the wait, unless the write is
  /// spawned, which copies them.
  ///
  /// Cancellation: no effect before the first byte is sent. After it, a remainder that fits the
  /// output limit is buffered and the write succeeds; a larger one aborts the stream.
  template <Bytes... Parts>
    requires(sizeof...(Parts) > 0)
  auto write(Parts&&... parts) {
    if constexpr ((TemporaryBytes<Parts> || ...)) {
      return detail::WriteBytesOperation(
          get_core(), detail::OwnedParts<Parts...>(std::forward<Parts>(parts)...));
    } else {
      return detail::WriteBytesOperation(get_core(), std::array{to_string_view(parts)...});
    }
  }
  detail::WriteBytesOperation<std::span<const std::string_view>> write(
      std::span<const std::string_view> parts) {
    return {get_core(), parts};
  }

  /// Writes `payload` as a length-prefixed frame.
  ///
  /// Throws: `Errc::frame_too_long`.
  /// Cancellation: as for `write`.
  template <Bytes Payload>
  detail::WriteFrameOperation write_frame(Payload&& payload, FrameFormat format = {}) {
    return keep_temporary_bytes<Payload>(
        [&] { return detail::WriteFrameOperation(get_core(), to_string_view(payload), format); });
  }

  /// Writes `count` bytes of the open `file` from `offset`, as one unit, and returns the number
  /// written. The blocking pool does the disk reads. A range that fits the output limit is copied.
  /// A plain socket sends a larger one with `sendfile`, from the page cache.
  ///
  /// Throws: `Errc::unexpected_eof` if the file is shorter, or the error of reading it. After the
  /// first byte, either also aborts the stream.
  /// Cancellation: no effect before the first byte. After it, the stream is aborted.
  Task<std::uint64_t> send_file(int file, std::uint64_t offset = 0,
                                std::uint64_t count = kToEndOfFile);

  /// Writes without waiting. Returns false, with nothing written, if the stream is at its output
  /// limit, another write is waiting, the output has ended or failed, or its runtime has stopped.
  ///
  /// Throws: std::logic_error on a plain thread if no loop has used the stream yet.
  /// Thread safety: callable on any thread.
  template <Bytes... Parts>
    requires(sizeof...(Parts) > 0)
  [[nodiscard]] bool try_write(const Parts&... parts) {
    return try_write_parts(std::array{to_string_view(parts)...});
  }

  /// Waits until `buffered_output()` is at most `low_watermark` and `try_write` would succeed. It
  /// does not delay other writes, so a producer can choose what to send once there is capacity.
  ///
  /// Throws: as a write does.
  /// Cancellation: no effect.
  detail::WaitWritableOperation wait_writable(std::size_t low_watermark = 0) {
    return {get_core(), low_watermark};
  }

  /// Waits until the kernel has everything that was written.
  detail::FlushOperation flush() { return detail::FlushOperation(get_core()); }

  /// Returns the number of written bytes that the kernel does not have yet.
  std::size_t buffered_output() const;

  /// Sets how many bytes the stream buffers before `write` waits and `try_write` fails.
  void set_output_limit(std::size_t bytes);

  /// Defers small writes across awaits, so that a reply built in steps is sent in one piece.
  Cork cork();

  // Closing.

  /// Flushes and tells the peer that the output is complete. Reading continues.
  ///
  /// Cancellation: once the writes before it have completed, it continues in the background.
  detail::ShutdownWriteOperation shutdown_write() {
    return detail::ShutdownWriteOperation(get_core());
  }

  /// Fails the waiting read and the writes that have not begun, flushes, and closes. The peer
  /// receives all output even if input is unread. A second call does nothing.
  ///
  /// Throws: the error that discarded buffered output, such as TimedOut after the write timeout.
  /// Cancellation: the close continues in the background, as the destructor's does.
  detail::CloseOperation close() { return detail::CloseOperation(get_core()); }

  /// Closes in the background, so that the peer receives all output and then an error instead of a
  /// clean end. A plain Unix socket can show that error only if input is unread.
  ///
  /// Thread safety: callable on any thread.
  void close_with_error();

  /// Discards the output, ends as `close_with_error` does, and fails every waiting operation. After
  /// a completed `close` the output is still delivered.
  ///
  /// Thread safety: callable on any thread.
  void abort();

  /// Waits until the connection has failed or is closed, or the peer has ended its output, unless
  /// `half_close` ignores that. It consumes no input and is not a read, so it may wait beside one.
  /// Behind unread input, a socket's disconnect is noticed within 250 ms of its arrival.
  ///
  /// Cancellation: no effect.
  detail::WaitForDisconnectOperation wait_for_disconnect(
      HalfClose half_close = HalfClose::kDisconnect) {
    return {get_core(), half_close == HalfClose::kDisconnect};
  }

  // Timeouts. Each makes an operation throw TimedOut. `Delay::forever()` disables one. The setters
  // are callable on any thread.

  /// Limits how long a read waits with no input. The stream remains usable. Disabled by default.
  void set_read_timeout(Delay timeout);

  /// Limits how long output makes no progress. The stream is then aborted. 60 s by default.
  void set_write_timeout(Delay timeout);

  /// Limits the time with no bytes in either direction, counted from this call. It acts as the read
  /// timeout on a read, and as the write timeout on stalled output. Disabled by default.
  void set_idle_timeout(Delay timeout);

  // Serving.

  /// Waits between two requests. Returns true when there is input, which it does not consume; false
  /// at the end of the stream, or when the server drains and the requests that had arrived are
  /// consumed. It counts as a read. On a server with `rebalance` it may move the stream and the
  /// handler to another loop; `delegate_requests` extends that to a nested coroutine.
  detail::NextRequestOperation next_request() { return detail::NextRequestOperation(get_core()); }

  /// Waits until the server that accepted the stream drains. Without one it waits forever.
  Task<> draining();

  /// Returns whether `draining` would return immediately. False once the connection is closed.
  bool is_draining() const;

  /// Moves the stream, with its buffers, and the calling coroutine to `loop`.
  ///
  /// Throws: std::logic_error if `loop` belongs to another runtime.
  detail::MoveStreamOperation move_to(Loop& loop) { return {get_core(), loop}; }

  // The socket.

  /// Returns the address of this end of the connection.
  const Address& local_address() const;
  /// Returns the address of the other end of the connection.
  const Address& peer_address() const;

  /// Replaces all of the socket's options. Does nothing on an in-memory or closed stream.
  void set_options(const SocketOptions& options);

  /// Returns the transport's descriptor, for other socket options, or -1 if there is none.
  int native_handle() const;

 private:
  friend detail::StreamCore& detail::get_stream_core(const Stream& stream);

  detail::StreamCore& get_core() const {
    if (!core_) [[unlikely]]
      detail::throw_logic_error("Stream: the stream is empty or moved from");
    return *core_;
  }
  std::shared_ptr<detail::StreamCore> share_core() const;

  bool try_write_parts(std::span<const std::string_view> parts);

  std::shared_ptr<detail::StreamCore> core_;
};

}  // namespace evco
