#pragma once

// The request-reply modes, on a socket or a TLS stream.

#include <evco/bench/asio/stream_io.h>
#include <evco/bench/asio/types.h>
#include <evco/bench/common/buffers.h>
#include <evco/bench/common/server_main.h>
#include <evco/bench/common/work.h>

#include <asio/buffer.hpp>
#include <asio/cancel_after.hpp>
#include <asio/deferred.hpp>
#include <asio/write.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

namespace bench {

template <typename Stream>
Task<> echo(Stream* stream) {
  ReadBuffer input;
  while (true) {
    const auto [error, count] = co_await read_into(*stream, input.span());
    if (count == 0) co_return;
    co_await asio::async_write(*stream, asio::buffer(input.data(), count), asio::deferred);
  }
}

template <typename Stream>
Task<> echo_with_timeouts(Stream* stream) {
  Timer timer(stream->get_executor());
  ReadBuffer input;
  while (true) {
    const auto [error, count] =
        co_await read_into(*stream, input.span())(asio::cancel_after(timer, kOperationTimeout));
    if (count == 0) co_return;
    co_await asio::async_write(*stream, asio::buffer(input.data(), count),
                               asio::cancel_after(timer, kOperationTimeout, asio::deferred));
  }
}

/// After each read, writes the results of `next_reply(input)` until one is empty.
template <typename Stream, typename NextReply>
Task<> reply_to_lines(Stream* stream, NextReply next_reply) {
  LineBuffer input;
  while (true) {
    const auto [error, count] = co_await read_into(*stream, input.prepare_input());
    if (count == 0) co_return;
    input.commit(count);
    for (auto reply = next_reply(input); !reply.empty(); reply = next_reply(input)) {
      co_await asio::async_write(*stream, asio::buffer(reply), asio::deferred);
    }
  }
}

/// Serves `stream`, which must outlive the task, until its input ends.
template <typename Stream>
Task<> serve_stream(Mode mode, Stream* stream) {
  switch (mode) {
    case Mode::kEcho:
      return echo(stream);
    case Mode::kEchoDeadline:
      return echo_with_timeouts(stream);
    case Mode::kLines:
      return reply_to_lines(stream, [](LineBuffer& input) { return input.take_line(); });
    case Mode::kLinesBatched:
      return reply_to_lines(stream, [](LineBuffer& input) { return input.take_lines(); });
    case Mode::kWork:
      return reply_to_lines(stream, [](LineBuffer& input) {
        const std::string_view line = input.take_line();
        return line.empty() ? std::string() : compute_work_reply(line);
      });
    default:
      throw std::logic_error("serve_stream: mode must be a request-reply mode");
  }
}

}  // namespace bench
