// When buffered output leaves, and in which order.

#include <evco/net/stream/stream.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/schedule.h>
#include <evco/runtime/testing/gtest.h>
#include <evco/tests/net/support.h>

#include <string_view>
#include <thread>

namespace evco::test {
namespace {

using namespace std::literals;

/// Returns before the stream's loop has processed the write.
void write_from_plain_thread(Stream& stream, std::string_view bytes) {
  std::thread([&] { EXPECT_TRUE(stream.try_write(bytes)); }).join();
}

EVCO_REAL_TIME_TEST(Flush, CrossThreadWritePrecedesLaterWriteOrClose) {
  auto [local, remote] = Stream::pair();
  co_await local.write("a");
  write_from_plain_thread(local, "b");
  co_await local.write("c");
  write_from_plain_thread(local, "d");
  co_await local.close();
  EXPECT_EQ(co_await read_all(remote), "abcd");
}

EVCO_REAL_TIME_TEST(Flush, CrossThreadWritePrecedesDestructor) {
  auto [local, remote] = Stream::pair();
  co_await local.write("a");
  write_from_plain_thread(local, "b");
  local = Stream();
  EXPECT_EQ(co_await read_all(remote), "ab");
}

EVCO_TEST(Flush, CancelledWriterUnblocksTheNext) {
  auto [local, remote] = Stream::pair(/*capacity=*/16);
  co_await local.write(get_test_payload(100));
  const auto [flushed, written] = co_await when_all(try_with_timeout(1s, local.flush()),
                                                    try_with_timeout(2s, local.write("next")));
  EXPECT_FALSE(flushed);
  EXPECT_TRUE(written);
  EXPECT_EQ(local.buffered_output(), 100 - 16 + 4);
  local.abort();
}

EVCO_REAL_TIME_TEST(Flush, MovedOutputIsSentFromTargetLoop) {
  auto [local, remote] = co_await connect_pair();
  co_await local.write("moved\n");
  co_await local.move_to(get_loop(1));
  EXPECT_EQ(co_await with_timeout(30s, remote.read_line()), "moved");
}

EVCO_TEST(Flush, CorkedOutputIsSentWhileAReadWaits) {
  auto [local, remote] = Stream::pair();
  const Stream::Cork cork = local.cork();
  co_await local.write("held");
  EXPECT_FALSE(co_await try_with_timeout(1s, local.read_some()));
  EXPECT_EQ(co_await with_timeout(1s, remote.read_some()), "held");
  const auto results = co_await when_all(try_with_timeout(1s, local.read_some()),
                                         local.write("later"), remote.read_some());
  EXPECT_EQ(std::get<2>(results), "later");
}

}  // namespace
}  // namespace evco::test
