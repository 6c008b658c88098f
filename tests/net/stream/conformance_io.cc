// Reading, writing, and their timeouts and cancellation.

#include <evco/net/stream/relay.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/schedule.h>
#include <evco/tests/net/stream/conformance.h>
#include <evco/tests/net/support.h>

#include <array>
#include <stdexcept>
#include <vector>

namespace evco::test {

using namespace std::literals;

namespace {

Task<> write_bytewise(Stream& stream, std::string_view bytes) {
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    co_await stream.write(bytes.substr(index, 1));
    co_await stream.flush();
    co_await sleep_for(1us);
  }
}

}  // namespace

// Reading.

EVCO_STREAM_TEST(WriteWithoutFlushIsDeliveredBothWays) {
  co_await local.write("ping");
  EXPECT_EQ(co_await remote.read_some(), "ping"sv);
  co_await remote.write("pong");
  EXPECT_EQ(co_await local.read_some(), "pong"sv);
}

EVCO_STREAM_TEST(ReadAtCleanEndReturnsEmptyResult) {
  co_await local.shutdown_write();
  std::array<char, 8> buffer{};
  EXPECT_FALSE(co_await remote.read_some());
  EXPECT_FALSE(co_await remote.read_line());
  EXPECT_FALSE(co_await remote.read_until("--"));
  EXPECT_FALSE(co_await remote.read_exact(1));
  EXPECT_FALSE(co_await remote.read_frame());
  EXPECT_FALSE(co_await remote.fill(1));
  EXPECT_FALSE(co_await remote.next_request());
  EXPECT_EQ(co_await remote.read(buffer), 0U);
}

EVCO_STREAM_TEST(ReadLineAcceptsLfCrlfAndUnterminatedLastLine) {
  co_await write_and_shutdown(local, "one\ntwo\r\n\n\r\nin\rside\n\xc3\xa9\0\nlast"sv);
  for (const std::string_view line :
       std::array{"one"sv, "two"sv, ""sv, ""sv, "in\rside"sv, "\xc3\xa9\0"sv}) {
    EXPECT_EQ(co_await remote.read_line(), line);
  }
  EXPECT_EQ(CO_ERROR_OF(remote.read_line(100, Unterminated::kError)), Errc::unexpected_eof);
  EXPECT_EQ(co_await remote.read_line(), "last"sv);
  EXPECT_FALSE(co_await remote.read_line());
}

EVCO_STREAM_TEST(ReadLineBeyondLimitThrowsEarlyAndKeepsBytes) {
  co_await local.write("1234\r\n12345");
  EXPECT_EQ(co_await remote.read_line(4), "1234"sv);
  EXPECT_EQ(CO_ERROR_OF(remote.read_line(4)), Errc::frame_too_long);
  co_await local.write("\n");
  EXPECT_EQ(co_await remote.read_line(5), "12345"sv);
}

EVCO_STREAM_TEST(ReadOfBytewiseInputFindsDelimitersAndFrames) {
  JoinHandle<> writer = spawn(write_bytewise(local, "abc\r\na--b--->\0\2xy123"sv));
  EXPECT_EQ(co_await remote.read_line(3), "abc"sv);
  EXPECT_EQ(co_await remote.read_until("-->", 5), "a--b-"sv);
  const FrameFormat two_bytes{.prefix_bytes = 2};
  EXPECT_EQ(co_await remote.read_frame(two_bytes), "xy"sv);
  EXPECT_EQ(co_await remote.read_exact(3), "123"sv);
  co_await writer;
}

EVCO_STREAM_TEST(ReadOfTruncatedMessageThrowsAndKeepsBytes) {
  co_await write_and_shutdown(local, "\0\0\0\5ab"sv);
  EXPECT_EQ(CO_ERROR_OF(remote.read_frame()), Errc::unexpected_eof);
  EXPECT_EQ(CO_ERROR_OF(remote.read_exact(7)), Errc::unexpected_eof);
  EXPECT_EQ(CO_ERROR_OF(remote.read_until(";")), Errc::unexpected_eof);
  EXPECT_FALSE(co_await remote.fill(7));
  EXPECT_EQ(co_await remote.read_until(";", 100, Unterminated::kDeliver), "\0\0\0\5ab"sv);
}

EVCO_STREAM_TEST(FrameWithEveryPrefixLengthRoundTrips) {
  for (std::size_t prefix = 1; prefix <= 8; ++prefix) {
    const FrameFormat format{.prefix_bytes = prefix};
    co_await local.write_frame("", format);
    co_await local.write_frame(get_test_payload(255), format);
    EXPECT_EQ(co_await remote.read_frame(format), ""sv);
    EXPECT_EQ(co_await remote.read_frame(format), get_test_payload(255));
  }
  const auto results =
      co_await when_all(local.write_frame(get_test_payload(kMiB)), remote.read_frame());
  EXPECT_TRUE(std::get<1>(results) == get_test_payload(kMiB));
}

EVCO_STREAM_TEST(FrameBeyondLimitThrowsOnItsPrefix) {
  const FrameFormat one_byte{.prefix_bytes = 1};
  const FrameFormat short_frames{.max_bytes = 3};
  EXPECT_THROW(co_await local.write_frame(get_test_payload(256), one_byte), std::system_error);
  EXPECT_THROW(co_await local.write_frame("four", short_frames), std::system_error);
  co_await local.write("\xff\xff\xff\xff");
  EXPECT_EQ(CO_ERROR_OF(remote.read_frame()), Errc::frame_too_long);
  EXPECT_EQ(remote.buffered(), "\xff\xff\xff\xff");
}

EVCO_STREAM_TEST(FillExposesInputWithoutConsumingIt) {
  co_await local.write("head");
  EXPECT_TRUE(co_await remote.next_request());
  co_await local.write("body");
  EXPECT_TRUE(co_await remote.fill(8));
  EXPECT_EQ(remote.buffered(), "headbody");
  remote.consume(4);
  EXPECT_THROW(remote.consume(5), std::out_of_range);
  EXPECT_EQ(co_await remote.read_exact(0), ""sv);
  EXPECT_EQ(co_await remote.read_some(), "body"sv);
}

EVCO_STREAM_TEST(ReadIntoSmallAndLargeBuffersDeliversAllBytes) {
  JoinHandle<> writer = spawn(write_and_shutdown(local, get_test_payload(kMiB)));
  std::vector<char> buffer(100 * kKiB);
  std::string all;
  for (bool small = true;; small = !small) {
    const std::size_t count =
        co_await remote.read(std::span(buffer).first(small ? 3 : buffer.size()));
    if (count == 0) break;
    all.append(buffer.data(), count);
  }
  co_await writer;
  EXPECT_TRUE(all == get_test_payload(kMiB));
}

EVCO_STREAM_TEST(ViewConvertedFromResultIsValidUntilNextRead) {
  co_await local.write("kept\n");
  const std::optional<std::string_view> line = co_await remote.read_line();
  co_await local.write("newer\n");
  co_await when_all(remote.write(get_test_payload(kMiB)),
                    expect_bytes(local, get_test_payload(kMiB)));
  co_await remote.move_to(get_loop(1));
  EXPECT_EQ(line, "kept"sv);
  EXPECT_EQ(co_await remote.read_line(), "newer"sv);
}

// Writing.

EVCO_STREAM_TEST(WriteOfAnyPartTypesAndCountIsDelivered) {
  const std::vector<std::byte> bytes(2, std::byte{'b'});
  co_await local.write("a", bytes, ""sv, "c"s);
  co_await local.write("");
  co_await expect_bytes(remote, "abbc");

  std::vector<std::string_view> parts(1000);
  for (std::size_t index = 0; index < parts.size(); ++index)
    parts[index] = get_test_payload(999, index * 999);
  co_await when_all(local.write(parts), expect_bytes(remote, get_test_payload(999'000)));
}

EVCO_STREAM_TEST(LargeWritesInBothDirectionsAreDelivered) {
  const std::string_view one = get_test_payload(kSocketOverflowSize);
  const std::string_view other = get_test_payload(kSocketOverflowSize, 1);
  co_await when_all(local.write(one), remote.write(other), expect_bytes(remote, one),
                    expect_bytes(local, other));
}

EVCO_STREAM_TEST(ConcurrentWritesAreDeliveredInOrder) {
  constexpr std::size_t kFirst = kSocketOverflowSize;
  co_await when_all(
      local.write(get_test_payload(kFirst)), local.write(get_test_payload(5, kFirst)),
      local.write(get_test_payload(kMiB, kFirst + 5), get_test_payload(5, kFirst + 5 + kMiB)),
      expect_bytes(remote, get_test_payload(kFirst + kMiB + 10)));
}

EVCO_STREAM_TEST(WriteToStalledPeerWaitsWithinOutputLimit) {
  constexpr std::size_t kChunkBytes = 1000;
  std::size_t written = 0;
  while (co_await try_with_timeout(5ms, local.write(get_test_payload(kChunkBytes, written)))) {
    written += kChunkBytes;
    CO_ASSERT_LE(local.buffered_output(), Stream::kDefaultOutputLimit);
    CO_ASSERT_LT(written, kSocketOverflowSize);
  }
  co_await when_all(local.flush(), expect_bytes(remote, get_test_payload(written)));
  EXPECT_EQ(local.buffered_output(), 0U);
}

EVCO_STREAM_TEST(TryWriteAtLimitFailsAndLosesNothing) {
  constexpr std::size_t kChunkBytes = 1000;
  constexpr std::size_t kOutputLimit = 200 * kKiB;
  local.set_output_limit(kOutputLimit);
  std::size_t written = 0;
  while (
      local.try_write(get_test_payload(1, written), get_test_payload(kChunkBytes - 1, written + 1)))
    written += kChunkBytes;
  EXPECT_GE(local.buffered_output(), kOutputLimit);
  EXPECT_LT(local.buffered_output(), kOutputLimit + kChunkBytes);
  const auto results = co_await when_all(local.shutdown_write(), read_all(remote));
  EXPECT_TRUE(std::get<1>(results) == get_test_payload(written));
  EXPECT_FALSE(local.try_write("late"));
}

EVCO_STREAM_TEST(TryWriteDuringAnotherWriteFails) {
  JoinHandle<> writer = spawn(local.write(get_test_payload(kSocketOverflowSize)));
  co_await remote.fill(1);
  EXPECT_FALSE(local.try_write("x"));
  co_await expect_bytes(remote, get_test_payload(kSocketOverflowSize));
  co_await writer;
}

EVCO_STREAM_TEST(CorkDefersWritesUntilDestroyedOrFlushed) {
  {
    const Stream::Cork cork = local.cork();
    co_await local.write("one ");
    EXPECT_FALSE(co_await try_with_timeout(2ms, remote.read_some()));
    co_await local.write("piece");
    EXPECT_EQ(local.buffered_output(), 9U);
  }
  EXPECT_EQ(co_await remote.read_some(), "one piece"sv);

  const Stream::Cork cork = local.cork();
  co_await local.write("flushed");
  co_await local.flush();
  EXPECT_EQ(co_await remote.read_some(), "flushed"sv);
  co_await when_all(write_and_shutdown(local, get_test_payload(kMiB)),
                    expect_bytes(remote, get_test_payload(kMiB)));
}

EVCO_STREAM_TEST(SendFileOfAnyRangeIsOrderedWithWrites) {
  const Descriptor file = create_temporary_file(get_test_payload(kSocketOverflowSize));
  const auto send = [&]() -> Task<> {
    co_await local.write("<");
    EXPECT_EQ(co_await local.send_file(file.get()), kSocketOverflowSize);
    EXPECT_EQ(co_await local.send_file(file.get(), 10, 20), 20U);
    EXPECT_EQ(co_await local.send_file(file.get(), 10, 0), 0U);
    EXPECT_EQ(co_await local.send_file(file.get(), kSocketOverflowSize + 1), 0U);
    co_await write_and_shutdown(local, ">");
  };
  const auto results = co_await when_all(send(), read_all(remote));
  EXPECT_TRUE(
      std::get<1>(results) ==
      ("<"s.append(get_test_payload(kSocketOverflowSize)).append(get_test_payload(20, 10)) + ">"));
}

EVCO_STREAM_TEST(SendFileOfInvalidOrShortFileThrowsAndLeavesStreamUsable) {
  const Descriptor file = create_temporary_file("short");
  EXPECT_EQ(CO_ERROR_OF(local.send_file(-1)), std::errc::bad_file_descriptor);
  EXPECT_EQ(CO_ERROR_OF(local.send_file(file.get(), 1, 5)), Errc::unexpected_eof);
  co_await write_and_shutdown(local, "fine");
  EXPECT_EQ(co_await read_all(remote), "fine");
}

// Relaying.

EVCO_STREAM_TEST(RelayForwardsBufferedBytesAndHalfCloses) {
  std::pair<Stream, Stream> upstream = co_await StreamConformance::GetParam().connect();
  co_await local.write("route\nrequest");
  co_await remote.read_line();
  JoinHandle<RelayTotals> relay_task = spawn(relay(remote, upstream.first));
  co_await local.shutdown_write();
  EXPECT_EQ(co_await read_all(upstream.second), "request");
  const auto results = co_await when_all(
      write_and_shutdown(upstream.second, get_test_payload(kMiB)), read_all(local));
  EXPECT_TRUE(std::get<1>(results) == get_test_payload(kMiB));
  const RelayTotals totals = co_await relay_task;
  EXPECT_EQ(totals.first_to_second, 7U);
  EXPECT_EQ(totals.second_to_first, kMiB);
}

EVCO_STREAM_TEST(RelayForwardsResetAndCancellationAsErrors) {
  const StreamKind& kind = StreamConformance::GetParam();
  std::pair<Stream, Stream> upstream = co_await kind.connect();
  EXPECT_FALSE(co_await try_with_timeout(1ms, relay(remote, upstream.first)));
  EXPECT_EQ(co_await read_until_error(local), kind.can_show_reset);
  EXPECT_EQ(co_await read_until_error(upstream.second), kind.can_show_reset);
  if (!kind.can_show_reset) co_return;

  std::pair<Stream, Stream> downstream = co_await kind.connect();
  upstream = co_await kind.connect();
  downstream.first.abort();
  EXPECT_TRUE(CO_ERROR_OF(relay(downstream.second, upstream.first)));
  EXPECT_TRUE(co_await read_until_error(upstream.second));
}

// Timeouts and cancellation.

EVCO_STREAM_TEST(ReadOrIdleTimeoutLeavesStreamUsable) {
  co_await local.write("par");
  co_await remote.fill(3);
  remote.set_read_timeout(2ms);
  Clock::time_point start = Clock::now();
  EXPECT_THROW(co_await remote.read_line(), TimedOut);
  EXPECT_GE(Clock::now() - start, 2ms);
  remote.set_read_timeout(Delay::forever());

  start = Clock::now();
  remote.set_idle_timeout(2ms);
  EXPECT_THROW(co_await remote.read_line(), TimedOut);
  EXPECT_GE(Clock::now() - start, 2ms);
  remote.set_idle_timeout(Delay::forever());

  co_await local.write("tial\n");
  EXPECT_EQ(co_await remote.read_line(), "partial"sv);
}

EVCO_STREAM_TEST(WriteTimeoutWithStalledPeerAborts) {
  local.set_write_timeout(5ms);
  const auto results = co_await when_all(
      as_result(local.write(get_test_payload(kSocketOverflowSize))), as_result(local.read_some()));
  EXPECT_EQ(std::get<0>(results).error(), std::errc::timed_out);
  EXPECT_EQ(std::get<1>(results).error(), std::errc::timed_out);
  EXPECT_EQ(local.buffered_output(), 0U);
  EXPECT_EQ(co_await read_until_error(remote), can_show_reset());
}

EVCO_STREAM_TEST(IdleTimeoutWithStalledOutputAborts) {
  local.set_idle_timeout(5ms);
  EXPECT_THROW(co_await local.write(get_test_payload(kSocketOverflowSize)), TimedOut);
  EXPECT_FALSE(local.try_write("x"));
}

EVCO_STREAM_TEST(CancelledReadKeepsPartialMessage) {
  co_await local.write("\0\0\0\4ab"sv);
  co_await remote.fill(6);
  EXPECT_FALSE(co_await try_with_timeout(0ms, remote.read_frame()));
  EXPECT_FALSE(co_await try_with_timeout(0ms, remote.read_line()));
  EXPECT_FALSE(co_await try_with_timeout(0ms, remote.read_exact(7)));
  EXPECT_FALSE(co_await try_with_timeout(0ms, remote.fill(7)));
  co_await local.write("cd");
  EXPECT_EQ(co_await remote.read_frame(), "abcd"sv);
}

EVCO_STREAM_TEST(CancelledWriteWithRemainderWithinLimitSucceeds) {
  std::string bytes(get_test_payload(kSocketOverflowSize));
  JoinHandle<> writer = spawn(local.write(bytes));
  co_await remote.fill(1);
  EXPECT_FALSE(co_await try_with_timeout(0ms, local.write("never")));
  local.set_output_limit(kSocketOverflowSize);
  writer.cancel();
  co_await writer;
  bytes.assign(bytes.size(), 'x');
  EXPECT_FALSE(co_await try_with_timeout(0ms, local.flush()));
  const auto results = co_await when_all(
      write_and_shutdown(local, get_test_payload(9, kSocketOverflowSize)), read_all(remote));
  EXPECT_TRUE(std::get<1>(results) == get_test_payload(kSocketOverflowSize + 9));
}

EVCO_STREAM_TEST(TimedOutWriteWithRemainderBeyondLimitAborts) {
  EXPECT_THROW(co_await with_timeout(5ms, local.write(get_test_payload(8 * kMiB))), TimedOut);
  EXPECT_EQ(local.buffered_output(), 0U);
  EXPECT_EQ(CO_ERROR_OF(local.write("next")), Errc::closed);
  EXPECT_EQ(co_await read_until_error(remote), can_show_reset());
}

EVCO_STREAM_TEST(CancelledSendFileAfterFirstByteAborts) {
  const Descriptor file = create_temporary_file(get_test_payload(kSocketOverflowSize));
  JoinHandle<std::uint64_t> sender = spawn(local.send_file(file.get()));
  co_await remote.fill(1);
  sender.cancel();
  EXPECT_THROW(co_await sender, Cancelled);
  EXPECT_EQ(CO_ERROR_OF(local.write("next")), Errc::closed);
  EXPECT_EQ(co_await read_until_error(remote), can_show_reset());
}

EVCO_STREAM_TEST(ReadLineRacingWithTimeoutsDeliversEveryLineOnce) {
  constexpr int kLineCount = 200;
  const auto send = [&]() -> Task<> {
    for (int number = 0; number < kLineCount; ++number) {
      co_await local.write(std::to_string(number));
      co_await sleep_for(1us);
      co_await local.write("\n");
    }
  };
  JoinHandle<> writer = get_loop(1).spawn(send());
  remote.set_read_timeout(20us);
  for (int number = 0, attempt = 0; number < kLineCount; ++attempt) {
    const auto line = co_await as_result(with_timeout(attempt % 40 * 1us, remote.read_line()));
    if (line) {
      EXPECT_EQ(*line, std::to_string(number++));
    } else {
      CO_ASSERT_EQ(line.error(), std::errc::timed_out);
    }
  }
  co_await writer;
}

// Misuse.

EVCO_STREAM_TEST(MisuseThrowsAndLeavesStreamUsable) {
  JoinHandle<std::string> first = spawn(read_all(remote));
  co_await yield();
  const auto second = co_await as_result(remote.read_some());
  EXPECT_THROW(second.value(), std::logic_error);
  EXPECT_NE(second.message().find("two tasks read"), std::string::npos);

  const FrameFormat no_prefix{.prefix_bytes = 0};
  const FrameFormat long_prefix{.prefix_bytes = 9};
  EXPECT_THROW(co_await local.read_until(""), std::invalid_argument);
  EXPECT_THROW(co_await local.read_frame(no_prefix), std::invalid_argument);
  EXPECT_THROW(co_await local.write_frame("x", long_prefix), std::invalid_argument);

  Stream moved = std::exchange(local, {});
  EXPECT_THROW(co_await local.write("x"), std::logic_error);
  co_await write_and_shutdown(moved, "intact");
  EXPECT_EQ(co_await first, "intact");
}

}  // namespace evco::test
