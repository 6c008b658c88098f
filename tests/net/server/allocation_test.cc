// Fails the n-th allocation, for every n, while a server accepts, serves, cancels and shuts down.

#include <evco/net/server/server.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/testing/test_runtime.h>
#include <evco/tests/net/support.h>
#include <evco/tests/support/allocation_failure/allocation_failure.h>
#include <gtest/gtest.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace evco::test {
namespace {

using namespace std::chrono_literals;

enum class StopMethod { kCancel, kDrain, kAbort, kStopRuntime };

/// The first one sends nothing, and the last two wait in the backlog.
constexpr std::array<std::string_view, 8> kRequests = {
    "", "throw\n", "sleep\n", "large\n", "move\necho\n", "partial", "echo\n", "echo\n"};

Task<> serve_commands(Stream& client) {
  while (co_await client.next_request()) {
    const auto line = co_await client.read_line();
    if (line == "throw") throw std::runtime_error("requested failure");
    if (line == "sleep") co_await sleep_for(Delay::forever());
    if (line == "large") co_await client.write(get_test_payload(kMiB));
    if (line == "move") co_await client.move_to(get_loop(1 - Loop::current()->index()));
    if (line == "echo") co_await client.write("echo\n");
  }
}

Task<> run_server(Server& server, StopMethod method) {
  try {
    if (method == StopMethod::kCancel) {
      co_await try_with_timeout(1s, server.run());
    } else {
      co_await server.run();
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): `run` could not start.
  }
}

/// Whether the server has closed the connection.
bool is_closed_by_peer(const Descriptor& socket) {
  std::array<char, 65536> buffer{};
  ssize_t count = 0;
  do {
    count = recv(socket.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  } while (count > 0);
  return count == 0 || errno != EAGAIN;
}

/// Returns whether the allocation at `index` was reached.
bool run_scenario(std::uint64_t index, AllocationFailure::Mode mode, StopMethod method) {
  const auto handler_token = std::make_shared<int>();
  std::vector<Descriptor> clients;
  bool has_failed = false;
  {
    Server server(Listener::bind(make_unique_unix_address()),
                  [handler_token](Stream& client) { return serve_commands(client); },
                  {.max_connections = 5,
                   .silent_client_timeout = 500ms,
                   .drain_timeout = 1s,
                   .rebalance = true});
    for (const std::string_view request : kRequests) {
      clients.push_back(connect_blocking(server.local_address()));
      EXPECT_EQ(send(clients.back().get(), request.data(), request.size(), 0), std::ssize(request));
    }
    std::optional<AllocationFailure> failure;
    {
      testing::TestRuntime runtime({.on_error = [](const std::exception_ptr&) {}});
      runtime.block_on([&]() -> Task<> {
        // Both tasks start once this one waits, so its own timer is not affected.
        const JoinHandle<> injector = spawn([&]() -> Task<> {
          failure.emplace(index, mode);
          co_return;
        });
        JoinHandle<> running = spawn(run_server(server, method));
        co_await sleep_for(1s);
        if (method == StopMethod::kDrain) server.drain();
        if (method == StopMethod::kAbort) server.abort();
        if (method != StopMethod::kStopRuntime) co_await running;
      });
    }
    has_failed = failure->has_failed();
    failure.reset();
    EXPECT_EQ(server.connections(), 0U);
  }
  EXPECT_EQ(handler_token.use_count(), 1);
  for (const Descriptor& client : clients) EXPECT_TRUE(is_closed_by_peer(client));
  return has_failed;
}

using ServerAllocation = ::testing::TestWithParam<std::tuple<AllocationFailure::Mode, StopMethod>>;

TEST_P(ServerAllocation, FailureAtAnyIndexReleasesEveryConnection) {
  EVCO_REQUIRE_ALLOCATION_FAILURE(return);
  const auto [mode, method] = GetParam();
  std::ignore = get_test_payload(kMiB);  // Allocates on first use.
  std::uint64_t index = 0;
  for (; run_scenario(index, mode, method); ++index) {
    ASSERT_FALSE(HasFailure()) << "allocation " << index;
  }
  EXPECT_GT(index, kRequests.size());
}

INSTANTIATE_TEST_SUITE_P(
    Server, ServerAllocation,
    ::testing::Combine(::testing::Values(AllocationFailure::Mode::kOnce,
                                         AllocationFailure::Mode::kPersistent),
                       ::testing::Values(StopMethod::kCancel, StopMethod::kDrain,
                                         StopMethod::kAbort, StopMethod::kStopRuntime)));

}  // namespace
}  // namespace evco::test
