#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/sync/channel.h>
#include <evco/runtime/sync/oneshot.h>
#include <evco/runtime/sync/pool.h>
#include <evco/runtime/sync/select.h>
#include <evco/tests/runtime/helpers.h>
#include <evco/tests/support/allocation_failure/allocation_failure.h>

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <array>
#include <cerrno>
#include <cstddef>
#include <thread>

namespace evco::test {
namespace {

EVCO_TEST(AllocationFailure, ClosingCancellingAndRestoringNeedNoMemory) {
  EVCO_REQUIRE_ALLOCATION_FAILURE(co_return);
  auto [sender, receiver] = make_channel<int>(0);
  const Channel<int> channel(1);
  auto reply = oneshot<int>();
  const Pool<int> pool([] { return value_now(1); }, {.max_size = 1});
  Pool<int>::Lease lease = co_await pool.acquire();
  co_await channel.send(7);
  auto send = spawn(as_result(sender.send(1)));
  auto combinator = spawn(
      when_all(channel.receive(), select(channel.receive(), reply.receiver), sleep_forever()));
  EXPECT_FALSE(co_await try_with_timeout(1s, send));
  {
    const AllocationFailure failure(0, AllocationFailure::Mode::kPersistent);
    combinator.cancel();
    receiver = {};
    const auto dropped_sender = std::move(reply.sender);
    lease.release();
    channel.close();
    while (!combinator.done() || !send.done()) co_await yield();
  }
  EXPECT_EQ(co_await channel.receive(), 7);
  EXPECT_EQ((co_await send).error(), Errc::closed);
  EXPECT_EQ((co_await as_result(reply.receiver)).error(), Errc::sender_dropped);
  EXPECT_EQ(*co_await pool.acquire(), 1);
}

EVCO_TEST(AllocationFailure, SendThatCannotGrowBufferThrowsAndKeepsValues) {
  EVCO_REQUIRE_ALLOCATION_FAILURE(co_return);
  const Channel<int> channel(1'000);
  co_await channel.send(0);
  int sent_count = 1;
  try {
    const AllocationFailure failure(0, AllocationFailure::Mode::kPersistent);
    for (; sent_count < 1'000; ++sent_count) co_await channel.send(sent_count);
  } catch (const std::bad_alloc&) {
    channel.close();
  }
  CO_ASSERT_TRUE(channel.closed());
  for (int value = 0; value < sent_count; ++value) EXPECT_EQ(co_await channel.receive(), value);
  EXPECT_EQ(co_await channel.receive(), std::nullopt);
}

/// Makes `membarrier` fail with EPERM on the calling thread.
bool forbid_membarrier() {
  std::array<sock_filter, 4> instructions{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program{instructions.size(), instructions.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

TEST(BiasRevocation, ForbiddenMembarrierPreservesValues) {
  constexpr int kValueCount = 20'000;
  Runtime runtime({.threads = 1});
  const Channel<int> channel(64);
  runtime.block_on([&]() -> Task<> {
    for (int count = 0; count < 1'000; ++count) {
      co_await channel.send(0);
      co_await channel.receive();
    }
  });
  runtime.spawn([channel]() -> Task<> {
    for (int value = 0; value < kValueCount; ++value) co_await channel.send(value);
  });
  // The filter ends with this thread.
  const std::jthread thread([channel] {
    if (!forbid_membarrier()) GTEST_SKIP() << "seccomp filters are not available";
    for (int value = 0; value < kValueCount; ++value) ASSERT_EQ(channel.blocking_receive(), value);
  });
}

}  // namespace
}  // namespace evco::test
