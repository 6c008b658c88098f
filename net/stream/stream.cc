#include <evco/net/address/detail/native_address.h>
#include <evco/net/socket/detail/socket.h>
#include <evco/net/stream/detail/send_file.h>
#include <evco/net/stream/detail/stream_core.h>
#include <evco/net/stream/stream.h>
#include <evco/net/transport/detail/local_transport.h>
#include <evco/net/transport/detail/memory_transport.h>
#include <evco/runtime/control/sleep.h>

#include <format>
#include <stdexcept>

namespace evco {

using detail::StreamCore;
using detail::StreamTimeouts;

static_assert(Stream::kDefaultOutputLimit == StreamCore::kDefaultOutputLimit);

namespace {

Task<> wait_for_drain(std::shared_ptr<Event> drain_event) {
  if (drain_event) co_return co_await drain_event->wait();
  co_await sleep_for(Delay::forever());
}

}  // namespace

StreamCore& detail::get_stream_core(const Stream& stream) { return stream.get_core(); }

Stream::Cork::Cork(std::shared_ptr<StreamCore> core) noexcept : core_(std::move(core)) {
  core_->add_cork();
}

Stream::Cork::~Cork() {
  if (core_) core_->remove_cork();
}

Stream::~Stream() {
  if (!core_) return;
  const bool is_cut_off = is_unwinding() || core_->has_failed_handler();
  StreamCore::request_close(std::move(core_),
                            is_cut_off ? StreamCore::kUnwind : StreamCore::kClose);
}

Stream Stream::from_descriptor(Descriptor socket, const SocketOptions& options) {
  if (auto transport = detail::try_adopt_pipe(socket)) return from_transport(std::move(transport));
  detail::adopt_socket(socket.get(), SOCK_STREAM);
  Address local = detail::get_socket_address(socket.get());
  Address peer = detail::get_socket_peer_address(socket.get());
  detail::apply_options(socket.get(), local.family(), options);
  return StreamCore::make_stream(std::move(socket), std::move(local), std::move(peer));
}

Stream Stream::from_transport(std::unique_ptr<Transport> transport, Address local, Address peer) {
  if (!transport) throw std::invalid_argument("Stream::from_transport: transport must not be null");
  return StreamCore::make_stream(std::move(transport), std::move(local), std::move(peer));
}

std::pair<Stream, Stream> Stream::pair(std::size_t capacity) {
  if (capacity == 0) throw std::invalid_argument("Stream::pair: capacity (0) must be at least 1");
  auto [first, second] = detail::make_memory_transports(capacity);
  Stream first_stream = from_transport(std::move(first));
  return {std::move(first_stream), from_transport(std::move(second))};
}

std::shared_ptr<StreamCore> Stream::share_core() const { return {core_, &get_core()}; }

detail::ReadUntilOperation Stream::read_until(std::string_view delimiter, std::size_t max_bytes,
                                              Unterminated at_end) {
  if (delimiter.empty()) {
    throw std::invalid_argument("Stream::read_until: delimiter must not be empty");
  }
  return {get_core(), delimiter, max_bytes, at_end};
}

std::string_view Stream::buffered() const { return get_core().get_input().get_view(); }

void Stream::consume(std::size_t count) {
  detail::InputBuffer& input = get_core().get_input();
  if (count > input.size()) {
    throw std::out_of_range(std::format(
        "Stream::consume: count ({}) exceeds the buffered size ({})", count, input.size()));
  }
  input.consume(count);
}

Task<std::uint64_t> Stream::send_file(int file, std::uint64_t offset, std::uint64_t count) {
  return detail::send_file(share_core(), file, offset,
                           count == kToEndOfFile ? std::nullopt : std::optional(count));
}

bool Stream::try_write_parts(std::span<const std::string_view> parts) {
  return get_core().try_write(detail::PartCursor(parts));
}

std::size_t Stream::buffered_output() const { return get_core().get_buffered_output_size(); }

void Stream::set_output_limit(std::size_t bytes) { get_core().set_output_limit(bytes); }

Stream::Cork Stream::cork() { return Cork(share_core()); }

void Stream::close_with_error() { StreamCore::request_close(share_core(), StreamCore::kFail); }

void Stream::abort() { get_core().request(StreamCore::kAbort); }

void Stream::set_read_timeout(Delay timeout) {
  get_core().set_timeout(StreamTimeouts::kRead, timeout);
}

void Stream::set_write_timeout(Delay timeout) {
  get_core().set_timeout(StreamTimeouts::kWrite, timeout);
}

void Stream::set_idle_timeout(Delay timeout) {
  get_core().set_timeout(StreamTimeouts::kIdle, timeout);
}

bool Stream::is_draining() const {
  const std::shared_ptr<detail::StreamOwner> owner = get_core().get_owner();
  return owner && owner->get_drain_event()->is_set();
}

Task<> Stream::draining() {
  const std::shared_ptr<detail::StreamOwner> owner = get_core().get_owner();
  return wait_for_drain(owner ? owner->get_drain_event() : nullptr);
}

const Address& Stream::local_address() const { return get_core().local_address(); }
const Address& Stream::peer_address() const { return get_core().peer_address(); }

void Stream::set_options(const SocketOptions& options) {
  get_core().with_transport([&options](Transport* transport) {
    if (transport != nullptr) transport->set_options(options);
  });
}

int Stream::native_handle() const {
  int descriptor = -1;
  get_core().with_transport([&descriptor](const Transport* transport) {
    if (transport != nullptr) descriptor = transport->get_descriptor();
  });
  return descriptor;
}

}  // namespace evco
