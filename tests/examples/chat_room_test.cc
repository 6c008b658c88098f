// Rooms and flow control of chat_server, in virtual time.

#include <evco/evco.h>
#include <evco/examples/chat/directory.h>
#include <evco/runtime/testing/gtest.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <memory>
#include <string>
#include <vector>

namespace evco::test {
namespace {

using namespace std::chrono_literals;
using chat::compute_read_time;
using chat::Directory;
using chat::Member;
using chat::Name;
using chat::Room;
using chat::SendQueue;

constexpr std::size_t kKiB = 1024;

TEST(ChatDirectory, UnreferencedRoomIsDestroyed) {
  Directory directory;
  auto room = directory.get_or_create_room(Name("Attic"));
  EXPECT_EQ(directory.get_or_create_room(Name("attic")), room);
  room.reset();
  EXPECT_EQ(directory.get_or_create_room(Name("attic"))->get_name(), "attic");
}

/// A member that reads `read_size` bytes every `period` through a receive buffer of that size.
struct Reader {
  std::size_t read_size = 0;
  Clock::duration period = 24h;
  /// It stops reading after this many bytes.
  std::size_t max_bytes = SIZE_MAX;
  /// Whether it broadcasts a line after each read.
  bool sends_lines = false;

  std::size_t received_bytes = 0;
  bool is_disconnected = false;
};

Task<> simulate_reader(Reader& reader, evco::Stream stream, Room& room, const Member& member) {
  for (auto next_read_time = Clock::now() + reader.period; reader.received_bytes < reader.max_bytes;
       next_read_time += reader.period) {
    co_await evco::sleep_until(next_read_time);
    const auto bytes = co_await evco::as_result(stream.read_exact(reader.read_size));
    if (!bytes || !*bytes) co_return;
    reader.received_bytes += reader.read_size;
    if (reader.sends_lines) co_await room.broadcast(member, "x\n");
  }
  co_await evco::sleep_for(24h);
}

/// Discards a stream's backlog deliberately, so that it is not reported as lost output.
struct AbortGuard {
  evco::Stream& stream;
  ~AbortGuard() { stream.abort(); }
};

Task<> serve_reader(Reader& reader, Room& room, const Member& member) {
  auto streams = evco::Stream::pair(reader.read_size);
  const AbortGuard guard{streams.first};
  const auto outcome =
      co_await evco::when_any(member.send_queue->write_messages(streams.first),
                              simulate_reader(reader, std::move(streams.second), room, member));
  reader.is_disconnected = std::get<0>(outcome).has_value() || std::get<1>(outcome).has_value();
}

/// Returns the time to broadcast `bytes` to a room of `readers`.
Task<Clock::duration> measure_broadcast(std::vector<Reader>& readers, std::size_t bytes,
                                        std::size_t message_size = 8 * kKiB) {
  Room room("room");
  const Member sender{Name("sender"), std::make_shared<SendQueue>()};
  const std::string lines(message_size, '\n');
  std::deque<Member> members;
  const Clock::time_point start = Clock::now();
  co_await evco::with_task_group([&](evco::TaskGroup& group) -> Task<> {
    for (Reader& reader : readers) {
      members.push_back({Name("reader"), std::make_shared<SendQueue>()});
      co_await room.add_member(members.back(), "* welcome\n");
      group.spawn(serve_reader(reader, room, members.back()));
    }
    for (std::size_t sent_bytes = 0; sent_bytes < bytes; sent_bytes += message_size)
      co_await room.broadcast(sender, lines);
    group.cancel();
  });
  co_return Clock::now() - start;
}

EVCO_TEST(ChatFlowControl, BurstyReaderAtMinimumRateIsRetained) {
  for (const std::size_t read_size : {4 * kKiB, 64 * kKiB, 128 * kKiB, 512 * kKiB}) {
    std::vector<Reader> readers = {
        {.read_size = read_size, .period = compute_read_time(read_size)}};
    const Clock::duration elapsed = co_await measure_broadcast(readers, 8192 * kKiB);
    EXPECT_FALSE(readers[0].is_disconnected) << read_size;
    EXPECT_GT(readers[0].received_bytes, 6144 * kKiB) << "the backlog is bounded";
    EXPECT_LE(elapsed, 128s);
  }
}

EVCO_TEST(ChatFlowControl, SlowReaderThatAlsoSendsIsRetained) {
  std::vector<Reader> readers = {{.read_size = 64 * kKiB, .period = 1s, .sends_lines = true}};
  co_await measure_broadcast(readers, 16384 * kKiB, 64 * kKiB);
  EXPECT_FALSE(readers[0].is_disconnected);
  EXPECT_GT(readers[0].received_bytes, 15360 * kKiB);
}

EVCO_TEST(ChatFlowControl, SenderRateMatchesSlowestReader) {
  std::vector<Reader> readers = {{.read_size = 64 * kKiB, .period = 10ms},
                                 {.read_size = 64 * kKiB, .period = 50ms}};
  const Clock::duration elapsed = co_await measure_broadcast(readers, 6400 * kKiB);
  EXPECT_GT(elapsed, 4s);
  EXPECT_LT(elapsed, 5s);
}

EVCO_TEST(ChatFlowControl, StalledMembersDelaySenderOneSecondInTotal) {
  std::vector<Reader> readers(20, {.read_size = kKiB});
  // Their backlogs fill at different times.
  for (std::size_t step = 1; step <= 3; ++step) readers.push_back({.read_size = step * 2 * kKiB});
  const Clock::duration elapsed = co_await measure_broadcast(readers, 8192 * kKiB);
  EXPECT_TRUE(std::ranges::all_of(readers, &Reader::is_disconnected));
  EXPECT_GE(elapsed, 1s);
  EXPECT_LE(elapsed, 1200ms);
}

EVCO_TEST(ChatFlowControl, ReaderBelowMinimumRateIsDisconnected) {
  for (const std::size_t read_size : {kKiB, 128 * kKiB}) {
    for (const int percent : {10, 75, 90}) {
      std::vector<Reader> readers = {
          {.read_size = read_size, .period = compute_read_time(read_size) * 100 / percent}};
      const Clock::duration elapsed = co_await measure_broadcast(readers, 8192 * kKiB);
      EXPECT_TRUE(readers[0].is_disconnected) << read_size << " at percent " << percent;
      EXPECT_LT(elapsed, 15s) << read_size << " at percent " << percent;
    }
  }
}

EVCO_TEST(ChatFlowControl, CreditFromEarlierReadsIsBounded) {
  std::vector<Reader> readers = {{.read_size = 64 * kKiB, .period = 1ms, .max_bytes = 8192 * kKiB}};
  const Clock::duration elapsed = co_await measure_broadcast(readers, 16384 * kKiB);
  EXPECT_TRUE(readers[0].is_disconnected);
  EXPECT_LT(elapsed, 13s);
}

EVCO_TEST(ChatFlowControl, StalledMemberBelowBacklogLimitIsRetained) {
  SendQueue queue;
  auto streams = evco::Stream::pair(kKiB);
  const AbortGuard guard{streams.first};
  const auto lines = std::make_shared<const std::string>(8 * kKiB, '\n');
  for (int count = 0; count < 50; ++count) EXPECT_FALSE(queue.push(lines));
  const bool has_finished =
      co_await evco::try_with_timeout(30s, queue.write_messages(streams.first));
  EXPECT_FALSE(has_finished);
}

}  // namespace
}  // namespace evco::test
