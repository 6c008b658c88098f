#pragma once

#include <evco/bench/asio/types.h>

#include <asio/as_tuple.hpp>
#include <asio/basic_stream_socket.hpp>
#include <asio/buffer.hpp>
#include <asio/deferred.hpp>
#include <asio/ip/tcp.hpp>
#include <span>

namespace bench {

using Socket = asio::basic_stream_socket<asio::ip::tcp, Executor>;

/// Reads into `destination`, and returns an error code and a count; end of stream does not throw.
/// The count is zero on any error, and if `destination` is empty.
template <typename Stream>
auto read_into(Stream& stream, std::span<char> destination) {
  return stream.async_read_some(asio::buffer(destination.data(), destination.size()),
                                asio::as_tuple(asio::deferred));
}

}  // namespace bench
