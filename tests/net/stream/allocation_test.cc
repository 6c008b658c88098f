#include <evco/net/stream/stream.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/testing/gtest.h>
#include <evco/tests/net/support.h>
#include <evco/tests/support/allocation_failure/allocation_failure.h>

#include <string>

namespace evco::test {
namespace {

using namespace std::literals;

EVCO_REAL_TIME_TEST(StreamWithoutMemory, DestructorDeliversBufferedOutputAndEndsCleanly) {
  EVCO_REQUIRE_ALLOCATION_FAILURE(co_return);
  auto [local, remote] = co_await connect_pair();
  const std::string_view expected = get_test_payload(kSocketOverflowSize);
  std::string received(expected.size() + 8 * kKiB, '\0');
  co_await remote.write("unread");
  co_await remote.flush();
  EXPECT_TRUE(local.try_write(expected));
  std::size_t size = 0;
  {
    const AllocationFailure failure(0, AllocationFailure::Mode::kPersistent);
    local = {};
    // A read into a large buffer allocates nothing.
    while (size < expected.size()) size += co_await remote.read(std::span(received).subspan(size));
  }
  EXPECT_TRUE(received.starts_with(expected));
  EXPECT_FALSE(co_await remote.read_some());
}

Task<> exchange_with_timeouts(Stream local, Stream& remote) {
  local.set_idle_timeout(1s);
  co_await local.write(get_test_payload(50 * kKiB));
  co_await remote.read_exact(10);
  co_await try_with_timeout(1ms, when_all(remote.read_exact(10), sleep_for(1h)));
  co_await try_with_timeout(1ms, local.write(get_test_payload(kMiB, 50 * kKiB)));
  co_await try_with_timeout(1ms, local.close());
}

TEST(StreamWithoutMemory, FailureOfAnyAllocationIsAnErrorAndNoCleanEnd) {
  EVCO_REQUIRE_ALLOCATION_FAILURE(return);
  get_test_payload(1);
  for (const auto mode : {AllocationFailure::Mode::kOnce, AllocationFailure::Mode::kPersistent}) {
    bool has_failed = true;
    for (std::uint64_t index = 0; has_failed; ++index) {
      testing::TestRuntime({.on_error = [](auto) {}}).block_on([&]() -> Task<> {
        auto [local, remote] = Stream::pair(kKiB);
        co_await remote.write("request");  // An unused stream has no reply to cut off.
        co_await remote.flush();
        bool is_complete = false;
        {
          Task<> task = exchange_with_timeouts(std::move(local), remote);
          const AllocationFailure failure(index, mode);
          is_complete = (co_await as_result(std::move(task))).has_value();
          has_failed = failure.has_failed();
        }
        const bool is_error = co_await read_until_error(remote);
        EXPECT_TRUE(is_complete || is_error) << index;
      });
    }
  }
}

}  // namespace
}  // namespace evco::test
