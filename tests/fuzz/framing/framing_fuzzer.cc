// However the bytes are cut up on their way, a series of reads gives what a plain parser makes of
// the whole text, and the bytes that those reads leave are all still there.
//
// The input is: the size of the pieces, the number of reads, two bytes for each read, the text.

#include <evco/net/stream/stream.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/task/result.h>
#include <evco/runtime/testing/test_runtime.h>
#include <evco/tests/fuzz/require.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <system_error>

namespace {

using evco::Errc;
using evco::Stream;
using evco::Task;
using evco::Unterminated;

using View = std::optional<std::string_view>;

struct Read {
  enum class Kind : std::uint8_t { kLine, kUntil, kFrame, kExact };

  Read(unsigned char choice, unsigned char size)
      : kind(static_cast<Kind>(choice % 4)),
        at_end(static_cast<Unterminated>(choice / 4 % 2 != 0)),
        delimiter(kind == Kind::kLine ? "\n" : kDelimiters[choice / 8 % kDelimiters.size()]),
        prefix(1 + choice / 32),
        limit(size == UINT8_MAX ? SIZE_MAX : size) {}

  static constexpr std::array<std::string_view, 4> kDelimiters = {";", "\r\n", "aab", "\r\n\r\n"};

  Kind kind;
  Unterminated at_end;
  std::string_view delimiter;
  std::size_t prefix;
  std::size_t limit;
};

struct Outcome {
  View value;
  std::error_code error;
  std::size_t consumed = 0;
};

Outcome parse_delimited(const Read& read, std::string_view text) {
  const std::size_t end = text.find(read.delimiter);
  const bool found = end != std::string_view::npos;
  std::string_view frame = text.substr(0, end);
  if (read.kind == Read::Kind::kLine && frame.ends_with('\r')) frame.remove_suffix(1);
  if (!found && read.at_end == Unterminated::kError) {
    // The last few bytes could have been the start of a delimiter.
    const std::size_t certain = frame.size() - std::min(frame.size(), read.delimiter.size() - 1);
    return {.error = certain > read.limit ? Errc::frame_too_long : Errc::unexpected_eof};
  }
  if (frame.size() > read.limit) return {.error = Errc::frame_too_long};
  return {.value = frame, .consumed = found ? end + read.delimiter.size() : text.size()};
}

Outcome parse_counted(std::string_view text, std::size_t start, std::size_t count) {
  if (text.size() - start < count) return {.error = Errc::unexpected_eof};
  return {.value = text.substr(start, count), .consumed = start + count};
}

Outcome parse(const Read& read, std::string_view text) {
  const bool is_exact = read.kind == Read::Kind::kExact;
  if (text.empty() && !(is_exact && read.limit == 0)) return {};
  if (is_exact) return parse_counted(text, 0, read.limit);
  if (read.kind != Read::Kind::kFrame) return parse_delimited(read, text);
  if (text.size() < read.prefix) return {.error = Errc::unexpected_eof};
  std::uint64_t length = 0;
  for (const unsigned char digit : text.substr(0, read.prefix)) length = 256 * length + digit;
  if (length > read.limit) return {.error = Errc::frame_too_long};
  return parse_counted(text, read.prefix, length);
}

Task<View> perform(Read read, Stream& stream) {
  if (read.kind == Read::Kind::kLine) co_return co_await stream.read_line(read.limit, read.at_end);
  if (read.kind == Read::Kind::kExact) co_return co_await stream.read_exact(read.limit);
  if (read.kind == Read::Kind::kFrame) {
    co_return co_await stream.read_frame({.max_bytes = read.limit, .prefix_bytes = read.prefix});
  }
  co_return co_await stream.read_until(read.delimiter, read.limit, read.at_end);
}

Task<> check(Stream& stream, std::string_view reads, std::string_view text) {
  for (; reads.size() >= 2; reads.remove_prefix(2)) {
    const Read read(reads[0], reads[1]);
    const Outcome expected = parse(read, text);
    const evco::Result<View> got = co_await evco::as_result(perform(read, stream));
    require(got.error() == expected.error, "a read fails as the plain parser does");
    require(!got || *got == expected.value, "a read gives what the plain parser does");
    text.remove_prefix(expected.consumed);
  }
  co_await stream.fill(SIZE_MAX);
  require(stream.buffered() == text, "the rest is still in the stream");
}

Task<> feed(Stream& stream, std::string_view text) {
  co_await stream.write(text);
  co_await stream.shutdown_write();
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 2) return 0;
  const std::string_view rest(reinterpret_cast<const char*>(data) + 2, size - 2);
  const std::string_view reads = rest.substr(0, 2 * (data[1] % 16));
  const std::string_view text = rest.substr(reads.size());
  static evco::testing::TestRuntime runtime({.loops = 1});
  runtime.block_on([&]() -> Task<> {
    auto [near, far] = Stream::pair(1 + data[0] * data[0] / 4);
    co_await evco::when_all(feed(near, text), check(far, reads, text));
  });
  return 0;
}
