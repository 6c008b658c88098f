// Placing connections, and moving them.

#include <evco/net/client/connect.h>
#include <evco/net/server/detail/rebalancer.h>
#include <evco/net/server/dispatcher.h>
#include <evco/net/server/server.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_any.h>
#include <evco/runtime/schedule.h>
#include <evco/runtime/testing/gtest.h>
#include <evco/tests/net/support.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <list>
#include <random>
#include <stdexcept>
#include <thread>
#include <vector>

namespace evco::test {
namespace {

using namespace std::literals;

using Counts = std::vector<std::uint64_t>;

class Dispatch : public ::testing::Test {
 protected:
  Dispatch() {
    for (std::size_t index = 0; index < runtime_.size(); ++index) {
      runtime_.loop(index).submit([] {}).get();
      wait_for_utilization(index, 0, 0.1);
    }
  }

  void wait_for_utilization(std::size_t loop, double min_share, double max_share) const {
    for (;; std::this_thread::sleep_for(1ms)) {
      const double share = runtime_.loop(loop).stats().busy_share;
      if (share >= min_share && share <= max_share) return;
    }
  }

  /// Places persistent connections, and returns their loop indexes as digits.
  std::string place_connections(Dispatcher& dispatcher, std::size_t count) {
    std::string loops;
    while (loops.size() < count) {
      loops += std::to_string(tickets_.emplace_back(dispatcher.place()).loop().index());
    }
    return loops;
  }

  void disconnect(std::size_t loop) {
    tickets_.remove_if([loop](const LoadTicket& ticket) { return ticket.loop().index() == loop; });
  }

  Counts get_counts() const {
    Counts counts;
    for (const LoopStats& loop : runtime_.stats().loops) counts.push_back(loop.connections);
    return counts;
  }

  Runtime runtime_{{.threads = 3, .stall_threshold = Delay::forever()}};
  std::list<LoadTicket> tickets_;
};

TEST_F(Dispatch, BurstIsBalancedAndCountsReturnToZero) {
  Dispatcher dispatcher(runtime_);
  place_connections(dispatcher, 1000);
  EXPECT_EQ(get_counts(), (Counts{334, 333, 333}));
  tickets_.clear();
  EXPECT_EQ(get_counts(), (Counts{0, 0, 0}));
}

TEST_F(Dispatch, PlacementAfterUnevenDisconnectsRefillsEmptierLoop) {
  for (const Placement placement : {Placement::kLeastLoaded, Placement::kFewestConnections}) {
    Dispatcher dispatcher(runtime_, placement);
    place_connections(dispatcher, 12);
    disconnect(1);
    EXPECT_EQ(place_connections(dispatcher, 7), "1111201");
    tickets_.clear();
  }
}

TEST_F(Dispatch, ShortConnectionsAreDistributedEvenly) {
  Dispatcher dispatcher(runtime_);
  Counts placed(3);
  for (int count = 0; count < 300; ++count) ++placed[dispatcher.place().loop().index()];
  EXPECT_EQ(placed, (Counts{100, 100, 100}));
}

TEST_F(Dispatch, RoundRobinIgnoresConnectionCounts) {
  Dispatcher round_robin(runtime_, Placement::kRoundRobin);
  place_connections(round_robin, 6);
  disconnect(2);
  EXPECT_EQ(place_connections(round_robin, 4), "0120");
  Dispatcher other(runtime_);
  EXPECT_EQ(place_connections(other, 2), "22");
}

TEST_F(Dispatch, PlacementUsesOnlyConfiguredLoops) {
  const std::vector<std::size_t> loops = {2, 1, 2};
  for (const Placement placement :
       {Placement::kLeastLoaded, Placement::kFewestConnections, Placement::kRoundRobin}) {
    Dispatcher dispatcher(runtime_, placement, loops);
    EXPECT_EQ(place_connections(dispatcher, 4), "2121");
  }
  const std::vector<std::size_t> missing = {3};
  EXPECT_THROW(Dispatcher(runtime_, Placement::kRoundRobin, missing), std::out_of_range);
}

TEST_F(Dispatch, PlacementFunctionSelectsAmongConfiguredLoops) {
  const std::vector<std::size_t> loops = {1, 2};
  Dispatcher by_port(
      runtime_,
      [](const Address& peer, auto candidates) -> Loop& { return *candidates[peer.port() % 2]; },
      loops);
  EXPECT_EQ(by_port.place("127.0.0.1:10").loop().index(), 1U);
  EXPECT_EQ(by_port.place("127.0.0.1:11").loop().index(), 2U);

  const Runtime other({.threads = 1});
  Dispatcher invalid(runtime_, [&other](const Address&, auto) -> Loop& { return other.loop(0); });
  EXPECT_THROW(invalid.place(), std::logic_error);
}

TEST_F(Dispatch, BurstPrefersIdleLoopAndIsThenDistributed) {
  const std::vector<std::size_t> loops = {0, 1};
  for (int idle = 0; idle < 1000; ++idle) tickets_.emplace_back(runtime_.loop(0));
  std::promise<void> release;
  runtime_.loop(1).post([released = release.get_future()] { released.wait(); });
  wait_for_utilization(1, 0.9, 1);

  Dispatcher by_count(runtime_, Placement::kFewestConnections, loops);
  EXPECT_EQ(place_connections(by_count, 3), "111");
  Dispatcher dispatcher(runtime_, Placement::kLeastLoaded, loops);
  const std::string burst = place_connections(dispatcher, 1000);
  EXPECT_GE(burst.find('1'), 50U);
  EXPECT_EQ(burst.find("111"), std::string::npos);
  EXPECT_GE(std::count(burst.begin(), burst.end(), '1'), 300);

  release.set_value();
  wait_for_utilization(1, 0, 0.1);
  std::this_thread::sleep_for(100ms);  // The pause that ends a burst.
  EXPECT_EQ(place_connections(dispatcher, 3), "111");
}

/// A numerical model of loops and clients, which makes the rebalancer's decisions deterministic.
class LoadModel {
 public:
  explicit LoadModel(std::vector<std::size_t> loops)
      : loops_(loops.back() + 1),
        rebalancer_(
            loops, [this](std::size_t loop) { return busy_share(loops_[loop]); },
            [this] { return now_; }) {}

  /// Clients whose requests take about `cost`, and who pause for about `think_time` after each
  /// reply.
  void add(std::size_t count, std::size_t loop, Clock::duration cost, Clock::duration think_time) {
    while (count-- > 0) clients_.push_back({loop, cost, think_time, now_ + add_jitter(think_time)});
  }

  /// Returns the number of moves.
  int run(Clock::duration length) {
    int moves = 0;
    for (const Clock::time_point end = now_ + length; now_ < end;) {
      const Client& next = *std::ranges::min_element(
          clients_, {}, [this](const Client& client) { return get_start_time(client); });
      moves += run_iteration(next.loop, get_start_time(next));
    }
    return moves;
  }

  /// How many clients of that cost each loop has.
  Counts count_clients_per_loop(Clock::duration cost) const {
    Counts counts(loops_.size());
    for (const Client& client : clients_) counts[client.loop] += client.cost == cost ? 1 : 0;
    return counts;
  }

 private:
  struct ModelLoop {
    Clock::time_point free_at;
    double share = 0;  // At `free_at`.
  };

  struct Client {
    std::size_t loop;
    Clock::duration cost;
    Clock::duration think_time;
    Clock::time_point ready_at;
    evco::detail::Rebalancer::Usage usage;
  };

  static double compute_decay(Clock::duration time) {
    return std::exp(-std::max(time / std::chrono::duration<double>(50ms), 0.0));
  }
  double busy_share(const ModelLoop& loop) const {
    return loop.share * compute_decay(now_ - loop.free_at);
  }
  Clock::duration add_jitter(Clock::duration mean) { return mean * (75 + random_() % 51) / 100; }

  Clock::time_point get_start_time(const Client& client) const {
    return std::max(client.ready_at, loops_[client.loop].free_at);
  }

  int run_iteration(std::size_t index, Clock::time_point iteration_start) {
    ModelLoop& loop = loops_[index];
    int moves = 0;
    now_ = iteration_start;
    for (Client& client : clients_) {
      if (client.loop != index || client.ready_at > iteration_start) continue;
      rebalancer_.begin_requests(index, client.usage);
      const Clock::duration cost = add_jitter(client.cost);
      loop = {now_ + cost, std::lerp(1.0, busy_share(loop), compute_decay(cost))};
      now_ += cost;
      client.ready_at = now_ + add_jitter(client.think_time);
      if (const auto target =
              rebalancer_.end_requests(index, iteration_start, client.usage, true)) {
        client.loop = *target;
        client.usage = {};
        ++moves;
      }
    }
    return moves;
  }

  std::minstd_rand random_{1};
  Clock::time_point now_{1h};
  std::vector<ModelLoop> loops_;
  std::vector<Client> clients_;
  evco::detail::Rebalancer rebalancer_;
};

TEST(Rebalance, HeavyClientsConvergeWithinOneSecond) {
  for (const std::uint64_t heavy : {2, 4, 8, 20}) {
    LoadModel model({0, 1});
    model.add(heavy, 0, 1ms, 50us);
    model.add(10, 0, 10us, 100ms);
    model.add(10, 1, 10us, 100ms);
    model.run(1s);
    const Counts distribution = model.count_clients_per_loop(1ms);
    EXPECT_GE(std::min(distribution[0], distribution[1]), heavy * 0.35) << heavy;
    EXPECT_EQ(model.run(2s), 0) << heavy;
    EXPECT_EQ(model.count_clients_per_loop(10us), (Counts{10, 10})) << heavy;
  }
}

TEST(Rebalance, MovesUseOnlyConfiguredLoops) {
  LoadModel model({0, 2, 3, 4});
  model.add(12, 0, 2ms, 50us);
  model.run(2s);
  const Counts distribution = model.count_clients_per_loop(2ms);
  EXPECT_EQ(distribution[1], 0U);
  for (const std::size_t loop : {0, 2, 3, 4}) EXPECT_NEAR(distribution[loop], 3, 1) << loop;
  EXPECT_EQ(model.run(2s), 0);
}

TEST(Rebalance, BalancedLoadCausesNoMove) {
  struct Case {
    const char* name;
    std::size_t on_first;
    std::size_t on_second;
    Clock::duration think_time;
  };
  for (const Case& load :
       {Case{"saturated evenly", 4, 4, 50us}, Case{"minimal imbalance", 2, 1, 50us},
        Case{"nearly even", 11, 10, 50us}, Case{"busy evenly", 8, 8, 8ms},
        Case{"uneven at low utilization", 5, 0, 9ms}, Case{"one client", 1, 0, 50us}}) {
    LoadModel model({0, 1});
    model.add(load.on_first, 0, 1ms, load.think_time);
    model.add(load.on_second, 1, 1ms, load.think_time);
    EXPECT_EQ(model.run(3s), 0) << load.name;
  }
}

TEST(Rebalance, LightClientsMoveAwayFromDominantClient) {
  LoadModel model({0, 1});
  model.add(1, 0, 5ms, 50us);
  model.add(4, 0, 200us, 2ms);
  model.run(2s);
  const Counts heavy = model.count_clients_per_loop(5ms);
  EXPECT_EQ(model.count_clients_per_loop(200us), (Counts{4 * heavy[1], 4 * heavy[0]}));
  EXPECT_EQ(model.run(2s), 0);
}

/// Blocks its loop for a millisecond, and replies with the loop's index.
Task<> process_request(Stream& client) {
  co_await client.read_line();
  std::this_thread::sleep_for(1ms);
  co_await client.write(std::to_string(Loop::current()->index()), "\n");
}

Task<> serve_requests(Stream& client) {
  while (co_await client.next_request()) co_await process_request(client);
}

Task<> delegate_to_callee(Stream& client) {
  co_await delegate_requests(client, serve_requests(client));
}

/// The client's first line says where `next_request` is awaited.
Task<> handle_connection(Stream client) {
  const std::string style((co_await client.read_line()).value());
  if (style == "in a callee") {
    co_await serve_requests(client);
  } else if (style == "beside a child") {
    co_await when_any(serve_requests(client), sleep_for(Delay::forever()));
  } else if (style == "delegated") {
    const Loop* const loop = Loop::current();
    co_await delegate_requests(client, serve_requests(client));
    EXPECT_EQ(Loop::current(), loop);
  } else if (style == "delegated twice") {
    co_await delegate_requests(client, delegate_to_callee(client));
  } else if (style == "delegated by a callee") {
    co_await delegate_to_callee(client);
  } else if (style == "delegated beside a child") {
    co_await when_any(delegate_requests(client, serve_requests(client)),
                      sleep_for(Delay::forever()));
  } else if (style == "after a delegation") {
    co_await delegate_requests(client, process_request(client));
    while (co_await client.next_request()) co_await process_request(client);
  } else if (style == "under a timeout") {
    while (co_await with_timeout(1h, client.next_request())) co_await process_request(client);
  } else {
    while (co_await client.next_request()) co_await process_request(client);
  }
}

Task<> request_until_moved(Address address, std::string style) {
  Stream server = co_await connect(address);
  co_await server.write(style, "\n");
  do {
    co_await server.write("work\n");
  } while (co_await server.read_line() == "1"sv);
}

/// Overloads one loop, and expects that only the connection with `movable_style` leaves it.
void expect_only_style_moves(const char* movable_style) {
  Runtime runtime({.threads = 3});
  Server server(Listener::bind("127.0.0.1:0"), handle_connection,
                {.placement = [](const Address&, auto loops) -> Loop& { return *loops[0]; },
                 .loops = {1, 2},
                 .rebalance = true});
  JoinHandle<> running = runtime.loop(0).spawn(server.run());
  std::vector<Task<>> clients;
  for (const char* style : {"in a callee", "beside a child", "under a timeout",
                            "delegated by a callee", "delegated beside a child", movable_style}) {
    clients.push_back(request_until_moved(server.local_address(), style));
  }
  const auto moved = runtime.block_on(when_any(std::move(clients)));
  server.drain();
  runtime.block_on(std::move(running));
  EXPECT_TRUE(moved.back());
  EXPECT_EQ(runtime.loop(2).stats().migrations, 1U);
  EXPECT_EQ(runtime.stats().total().migrations, 1U);
}

TEST(Rebalance, NextRequestInHandlerMovesConnection) { expect_only_style_moves("itself"); }
TEST(Rebalance, NextRequestInDelegateMovesConnection) { expect_only_style_moves("delegated"); }
TEST(Rebalance, NextRequestInNestedDelegateMovesConnection) {
  expect_only_style_moves("delegated twice");
}
TEST(Rebalance, NextRequestAfterDelegationMovesConnection) {
  expect_only_style_moves("after a delegation");
}

}  // namespace
}  // namespace evco::test
