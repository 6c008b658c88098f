// Owned and restored results, failed closes, and waits that are neither reads nor writes.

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

Task<> throw_after_delay() {
  co_await sleep_for(1ms);
  throw std::runtime_error("injected");
}

Task<> write_and_throw(Stream stream, std::string_view bytes, bool should_shut_down) {
  EXPECT_TRUE(stream.try_write(bytes));
  if (should_shut_down) co_await try_with_timeout(0ms, stream.shutdown_write());
  throw std::runtime_error("injected");
}

}  // namespace

EVCO_STREAM_TEST(SlicesOutliveLaterReadsAndTheStream) {
  std::vector<BufferSlice> slices;
  std::size_t offset = 0;
  JoinHandle<> writer = spawn(write_and_shutdown(local, get_test_payload(kMiB - 1)));
  for (std::size_t size = 1; size < kMiB; size *= 2) {
    slices.push_back((co_await remote.read_exact(size)).value());
  }
  co_await writer;
  remote = {};
  for (const BufferSlice& slice : slices) {
    EXPECT_TRUE(slice == get_test_payload(slice.size(), offset)) << offset;
    EXPECT_FALSE(slice.get_buffer().is_oversized_for(slice.size())) << offset;
    offset += slice.size();
  }
}

EVCO_STREAM_TEST(FailedCombinatorRestoresEveryKindOfRead) {
  constexpr std::string_view kInput = "line\r\n\0\0\0\2abuntil--exactinto"sv;
  co_await local.write(kInput);
  co_await remote.fill(kInput.size());
  std::array<char, 3> buffer{};
  EXPECT_THROW(co_await when_all(remote.read_line(), remote.read_frame(), remote.read_until("--"),
                                 remote.read_exact(5), remote.read(buffer), remote.read_some(),
                                 remote.read_some(), throw_after_delay()),
               std::runtime_error);
  EXPECT_EQ(co_await remote.read_some(), kInput);
}

EVCO_STREAM_TEST(ExceptionDeliversOutputAndThenAnError) {
  EXPECT_THROW(co_await write_and_throw(std::move(local), get_test_payload(kMiB), false),
               std::runtime_error);
  co_await expect_bytes(remote, get_test_payload(kMiB));
  EXPECT_EQ(co_await read_until_error(remote), can_show_reset());
}

EVCO_STREAM_TEST(ExceptionAfterShutdownEndsCleanly) {
  EXPECT_THROW(co_await write_and_throw(std::move(local), get_test_payload(kMiB), true),
               std::runtime_error);
  EXPECT_TRUE(co_await read_all(remote) == get_test_payload(kMiB));
}

EVCO_STREAM_TEST(CancelledOwnerDeliversOutputAndThenAnError) {
  constexpr auto kWriteAndWait = [](Stream stream) -> Task<> {
    co_await stream.write("partial");
    co_await sleep_for(Delay::forever());
  };
  EXPECT_FALSE(co_await try_with_timeout(1ms, kWriteAndWait(std::move(local))));
  co_await expect_bytes(remote, "partial");
  EXPECT_EQ(co_await read_until_error(remote), can_show_reset());
}

EVCO_STREAM_TEST(CloseWithErrorAndUnreadInputIsAnErrorOnEveryTransport) {
  co_await remote.write("unread");
  co_await remote.flush();
  co_await local.write("partial");
  local.close_with_error();
  EXPECT_EQ(CO_ERROR_OF(local.write("x")), Errc::closed);
  co_await expect_bytes(remote, "partial");
  EXPECT_TRUE(co_await read_until_error(remote));
}

EVCO_STREAM_TEST(CloseCompletesAFileInProgress) {
  const Descriptor file = create_temporary_file(get_test_payload(6 * kMiB));
  JoinHandle<std::uint64_t> sender = spawn(local.send_file(file.get()));
  co_await remote.fill(1);
  JoinHandle<> queued = spawn(local.write("never"));
  co_await yield();
  EXPECT_FALSE(local.try_write("never"));
  const auto results = co_await when_all(local.close(), read_all(remote));
  EXPECT_TRUE(std::get<1>(results) == get_test_payload(6 * kMiB));
  EXPECT_EQ(co_await sender, 6 * kMiB);
  EXPECT_EQ(CO_ERROR_OF(queued), Errc::closed);
}

EVCO_STREAM_TEST(WriteQueuedBehindAFileFollowsIt) {
  const Descriptor file = create_temporary_file(get_test_payload(6 * kMiB));
  co_await when_all(local.send_file(file.get()), local.write(get_test_payload(9, 6 * kMiB)),
                    expect_bytes(remote, get_test_payload(6 * kMiB + 9)));
}

EVCO_STREAM_TEST(WaitWritableCompletesAtTheWatermarkAndDelaysNoWrite) {
  local.set_output_limit(8 * kMiB);
  EXPECT_TRUE(local.try_write(get_test_payload(kSocketOverflowSize)));
  JoinHandle<> waiter = spawn([&]() -> Task<> {
    co_await local.wait_writable(kKiB);
    EXPECT_LE(local.buffered_output(), kKiB);
  });
  co_await sleep_for(2ms);
  EXPECT_FALSE(waiter.done());
  EXPECT_TRUE(local.try_write(get_test_payload(9, kSocketOverflowSize)));
  co_await when_all(waiter, expect_bytes(remote, get_test_payload(kSocketOverflowSize + 9)));
  co_await local.shutdown_write();
  EXPECT_EQ(CO_ERROR_OF(local.wait_writable()), Errc::closed);
}

EVCO_STREAM_TEST(WaitForDisconnectIgnoresInputAndConsumesNone) {
  JoinHandle<> waiter = spawn(local.wait_for_disconnect());
  co_await remote.write("request");
  co_await sleep_for(2ms);
  EXPECT_FALSE(waiter.done());
  co_await remote.shutdown_write();
  co_await waiter;
  EXPECT_FALSE(co_await try_with_timeout(1ms, local.wait_for_disconnect(HalfClose::kIgnore)));
  EXPECT_EQ(co_await read_all(local), "request");
}

EVCO_STREAM_TEST(RelayEndsOnAResetAfterAHalfClose) {
  if (!can_show_reset()) co_return;
  std::pair<Stream, Stream> upstream = co_await StreamConformance::GetParam().connect();
  JoinHandle<RelayTotals> relay_task = spawn(relay(remote, upstream.first));
  co_await local.shutdown_write();
  EXPECT_FALSE(co_await upstream.second.read_some());
  local.abort();
  // A TLS stream on a Unix socket has already ended cleanly, and has no reset to follow that.
  if (remote.local_address().family() == Address::Family::kUnix) upstream.second = {};
  const Result<RelayTotals> result = co_await as_result(relay_task);
  if (upstream.second) {
    EXPECT_EQ(result.error(), std::errc::connection_reset);
    co_await upstream.second.wait_for_disconnect(HalfClose::kIgnore);
  }
}

}  // namespace evco::test
