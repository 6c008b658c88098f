// Statistics, task dumps and stall reports.

#include <evco/runtime/control/shield.h>
#include <evco/runtime/control/task_group.h>
#include <evco/runtime/diagnostics/prometheus.h>
#include <evco/runtime/sync/channel.h>
#include <evco/runtime/sync/event.h>
#include <evco/tests/runtime/helpers.h>
#include <evco/tests/support/wait.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <latch>
#include <source_location>
#include <thread>

namespace evco::test {
namespace {

using ::testing::HasSubstr;

std::string format_location(int line) {
  return "diagnostics_test.cc:" + std::to_string(line) + "\n";
}

EVCO_TEST(Stats, SpawnIncreasesTaskCountAndQueueDepth) {
  for (int task = 0; task < 5; ++task) spawn(sleep_forever());
  get_loop(1).spawn(sleep_forever());
  EXPECT_EQ(get_loop(0).stats().queue_depth, 5);
  co_await sleep_for(1s);
  const RuntimeStats stats = Loop::current()->runtime().stats();
  EXPECT_EQ(stats.loops[0].tasks, 6);
  EXPECT_EQ(stats.total().tasks, 7);
  EXPECT_EQ(stats.total().queue_depth, 0);
  EXPECT_THAT(to_prometheus(stats), HasSubstr("\nevco_tasks{loop=\"1\"} 1\n"));
}

TEST(Stats, BusyShareRisesDuringStallAndDecays) {
  const Runtime runtime({.threads = 2, .stall_threshold = Delay::forever()});
  std::latch release(1);
  runtime.loop(0).post([&release] { release.wait(); });
  EXPECT_TRUE(wait_until([&] { return runtime.loop(0).stats().busy_share > 0.8; }));
  EXPECT_GT(runtime.loop(0).stats().scheduling_delay, 10ms);
  release.count_down();
  EXPECT_TRUE(wait_until([&] { return runtime.stats().total().busy_share < 0.05; }));
  EXPECT_GT(runtime.loop(0).stats().busy_time, 10ms);
}

constexpr int kConsumerLine = __LINE__ + 1;
Task<> consumer(Channel<int> channel) { co_await channel.receive(); }

constexpr int kSupervisorLine = __LINE__ + 3;
Task<> supervisor() {
  set_task_name("the supervisor");
  co_await with_task_group(
      [](TaskGroup& group) { group.spawn_on(get_loop(1), consumer, Channel<int>(1)); });
}

EVCO_TEST(TaskDump, NestedTasksShowNameLoopWaitAndLocation) {
  spawn(supervisor());
  co_await sleep_for(1s);
  const std::string dump = Loop::current()->runtime().dump_tasks();
  EXPECT_THAT(dump, HasSubstr("\nthe supervisor [loop 0] waits for a task group at "));
  EXPECT_THAT(dump, ::testing::AnyOf(HasSubstr(format_location(kSupervisorLine) + "  "),
                                     HasSubstr(format_location(kSupervisorLine + 1) + "  "),
                                     HasSubstr(format_location(kSupervisorLine + 2) + "  ")));
  EXPECT_THAT(dump, HasSubstr("consumer [loop 1] waits for a value from a Channel at "));
  EXPECT_THAT(dump, HasSubstr(format_location(kConsumerLine)));
}

constexpr int kBlockLoopLine = __LINE__ + 2;
Task<> block_loop(std::latch* started, std::latch* release) {
  co_await yield();
  started->count_down();
  release->wait();
}

TEST(Stall, BlockedLoopIsReportedOnceAndAppearsInDump) {
  ErrorLog stalls;
  std::latch started(1);
  std::latch release(1);
  Runtime runtime(
      {.threads = 2, .stall_threshold = 20ms, .on_stall = [&stalls](const std::string& text) {
         if (text.contains("block_loop") && text.contains(format_location(kBlockLoopLine)))
           stalls.add(text);
       }});
  runtime.loop(1).spawn(consumer, Channel<int>(1));
  runtime.loop(0).spawn(block_loop(&started, &release));
  started.wait();
  EXPECT_TRUE(wait_until([&] { return !stalls.texts().empty(); }));
  std::string dump;
  EXPECT_TRUE(wait_until([&] {
    dump = runtime.dump_tasks(50ms);
    return dump.contains("consumer");
  }));
  release.count_down();
  runtime.stop();
  EXPECT_THAT(dump, HasSubstr("loop 0 has been blocked for"));
  EXPECT_THAT(dump, HasSubstr("block_loop, running since the co_await at "));
  EXPECT_EQ(stalls.texts().size(), 1);
}

Task<> wait_shielded(Event* release) { co_await shield(release->wait()); }

TEST(Stall, SlowShutdownReportsRemainingTasks) {
  Event release;
  std::string report;
  {
    Runtime runtime({.threads = 1,
                     .stall_threshold = Delay::forever(),
                     .slow_shutdown_threshold = 10ms,
                     .on_stall = [&](const std::string& text) {
                       report = text;
                       release.set();
                     }});
    runtime.spawn(wait_shielded(&release));
    runtime.block_on(yield());
  }
  EXPECT_THAT(report, HasSubstr("shutdown is still waiting"));
  EXPECT_THAT(report, HasSubstr("wait_shielded [loop 0] waits for an Event"));
}

long count_runtime_context_switches() {
  long total = 0;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status(thread.path() / "status");
    std::string word;
    if (!(status >> word >> word) || !word.starts_with("evco-")) continue;
    while (status >> word && word != "voluntary_ctxt_switches:") continue;
    if (long count = 0; status >> count) total += count;
  }
  return total;
}

TEST(Stall, IdleWatchdogWakesNoThread) {
  Runtime runtime({.threads = 2, .stall_threshold = 8ms, .on_stall = [](const std::string&) {}});
  runtime.block_on(sleep_for(5ms));
  EXPECT_TRUE(wait_until([] {
    const long before = count_runtime_context_switches();
    std::this_thread::sleep_for(50ms);
    return before > 0 && count_runtime_context_switches() == before;
  }));
}

}  // namespace
}  // namespace evco::test
