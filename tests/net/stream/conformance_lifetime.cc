// Closing, crossing threads, moving, and outliving the runtime.

#include <evco/runtime/control/sleep.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/schedule.h>
#include <evco/tests/net/stream/conformance.h>
#include <evco/tests/net/support.h>
#include <unistd.h>

#include <atomic>
#include <random>
#include <stdexcept>
#include <thread>

namespace evco::test {

using namespace std::literals;

namespace {

/// Leaves most of `bytes` in the stream's own buffer.
void buffer_output(Stream& stream, std::string_view bytes) { EXPECT_TRUE(stream.try_write(bytes)); }

Task<> expect_all(Stream& stream, std::string_view expected) {
  co_await expect_bytes(stream, expected);
  EXPECT_FALSE(co_await stream.read_some());
}

}  // namespace

// Ending.

EVCO_STREAM_TEST(HalfClosedClientReceivesCompleteLateReply) {
  co_await write_and_shutdown(local, "request");
  co_await local.shutdown_write();
  EXPECT_EQ(CO_ERROR_OF(local.write("more")), Errc::closed);
  EXPECT_EQ(co_await read_all(remote), "request");
  co_await sleep_for(2ms);
  const auto reply = [&]() -> Task<> {
    co_await remote.write(get_test_payload(8 * kMiB));
    remote = {};
  };
  co_await when_all(reply(), expect_all(local, get_test_payload(8 * kMiB)));
}

EVCO_STREAM_TEST(CloseFlushesAndFailsLaterOperations) {
  buffer_output(local, get_test_payload(kSocketOverflowSize));
  co_await when_all(local.close(), expect_all(remote, get_test_payload(kSocketOverflowSize)));
  co_await local.close();
  EXPECT_EQ(CO_ERROR_OF(local.read_some()), Errc::closed);
  EXPECT_EQ(CO_ERROR_OF(local.write("x")), Errc::closed);
  EXPECT_EQ(CO_ERROR_OF(local.flush()), Errc::closed);
  EXPECT_EQ(CO_ERROR_OF(local.shutdown_write()), Errc::closed);
  EXPECT_EQ(CO_ERROR_OF(local.move_to(get_loop(1))), Errc::closed);
  EXPECT_FALSE(local.try_write("x"));
}

EVCO_STREAM_TEST(DestructorWithUnreadInputDeliversLastReply) {
  co_await local.write(get_test_payload(20 * kKiB));
  co_await local.flush();
  buffer_output(remote, get_test_payload(kMiB));
  remote = {};
  co_await local.write(get_test_payload(kMiB));
  co_await local.flush();
  co_await expect_bytes(local, get_test_payload(kMiB));
}

EVCO_STREAM_TEST(CloseFailsWaitingOperationsButCompletesBegunWrite) {
  JoinHandle<> begun = spawn(local.write(get_test_payload(kSocketOverflowSize)));
  JoinHandle<> queued = spawn(local.write("never"));
  JoinHandle<std::string> reader = spawn(read_all(local));
  co_await remote.fill(1);
  co_await when_all(local.close(), expect_all(remote, get_test_payload(kSocketOverflowSize)));
  co_await begun;
  EXPECT_EQ(CO_ERROR_OF(queued), Errc::closed);
  EXPECT_EQ(CO_ERROR_OF(reader), Errc::closed);
}

EVCO_STREAM_TEST(CancelledCloseOrShutdownContinuesInBackground) {
  buffer_output(local, get_test_payload(kSocketOverflowSize));
  EXPECT_FALSE(co_await try_with_timeout(0ms, local.shutdown_write()));
  co_await expect_all(remote, get_test_payload(kSocketOverflowSize));

  std::pair<Stream, Stream> streams = co_await StreamConformance::GetParam().connect();
  buffer_output(streams.first, get_test_payload(kSocketOverflowSize));
  EXPECT_FALSE(co_await try_with_timeout(0ms, streams.first.close()));
  co_await expect_all(streams.second, get_test_payload(kSocketOverflowSize));
}

EVCO_STREAM_TEST(CloseWithStalledPeerThrowsAtWriteTimeout) {
  local.set_write_timeout(5ms);
  buffer_output(local, get_test_payload(kSocketOverflowSize));
  EXPECT_THROW(co_await local.close(), TimedOut);
  EXPECT_EQ(co_await read_until_error(remote), can_show_reset());
}

EVCO_STREAM_TEST(AbortFromAPlainThreadFailsBothDirections) {
  JoinHandle<> writer = spawn(local.write(get_test_payload(kSocketOverflowSize)));
  JoinHandle<std::string> reader = spawn(read_all(local));
  co_await remote.fill(1);
  std::thread([&local] { local.abort(); }).join();
  EXPECT_EQ(CO_ERROR_OF(writer), Errc::closed);
  EXPECT_EQ(CO_ERROR_OF(reader), Errc::closed);
  EXPECT_EQ(local.native_handle(), -1);
  EXPECT_EQ(co_await read_until_error(remote), can_show_reset());
}

EVCO_STREAM_TEST(FailedDeferredSendIsThrownByLaterOperations) {
  remote.abort();
  std::error_code error;
  while (!(error = CO_ERROR_OF(local.write("x")))) co_await sleep_for(1us);
  EXPECT_TRUE(error == std::errc::connection_reset || error == std::errc::broken_pipe) << error;
  EXPECT_EQ(CO_ERROR_OF(local.flush()), error);
  EXPECT_TRUE(CO_ERROR_OF(local.read_some()));
  EXPECT_FALSE(local.try_write("x"));
}

EVCO_STREAM_TEST(ReadAfterFailedWriteDeliversInputBeforeReset) {
  co_await remote.write("hello\n");
  EXPECT_EQ(co_await local.read_line(), "hello"sv);
  co_await remote.write("goodbye\n");
  co_await remote.flush();
  remote.abort();
  co_await local.write("too late");
  EXPECT_EQ(co_await local.read_line(), "goodbye"sv);
  EXPECT_TRUE(CO_ERROR_OF(local.flush()));
}

EVCO_STREAM_TEST(DestructorFailsWaitingRead) {
  JoinHandle<std::optional<BufferSlice>> reader = spawn(local.read_some());
  co_await yield();
  local = {};
  EXPECT_EQ(CO_ERROR_OF(reader), Errc::closed);
  EXPECT_FALSE(co_await remote.read_some());
}

// Other threads.

EVCO_STREAM_TEST(OperationFromAnotherLoopResumesOnThatLoop) {
  co_await local.write("a");
  co_await remote.read_some();
  co_await schedule_on(get_loop(1));
  const pid_t thread = gettid();
  EXPECT_TRUE(local.try_write("1"));
  co_await local.write("2");
  EXPECT_TRUE(local.try_write("3\n"));
  EXPECT_EQ(co_await remote.read_line(), "123"sv);
  EXPECT_EQ(gettid(), thread);
  EXPECT_FALSE(co_await try_with_timeout(1ms, remote.read_some()));
  remote.set_read_timeout(1ms);
  EXPECT_THROW(co_await remote.read_some(), TimedOut);
  EXPECT_EQ(gettid(), thread);
  remote.set_read_timeout(Delay::forever());
  co_await when_all(write_and_shutdown(local, get_test_payload(kMiB)),
                    expect_all(remote, get_test_payload(kMiB)));
  co_await local.close();
  EXPECT_EQ(gettid(), thread);
}

EVCO_STREAM_TEST(WritesFromSeveralThreadsDoNotInterleave) {
  constexpr std::size_t kFramesPerWriter = 100;
  // The two tasks' frames are large enough to be sent in pieces.
  const auto frame = [](std::size_t writer, std::size_t number) {
    return std::to_string(writer).append(get_test_payload(writer == 2 ? 10 : number * 700, number));
  };
  const auto write_frames = [&](std::size_t writer) -> Task<> {
    for (std::size_t index = 0; index < kFramesPerWriter; ++index)
      co_await local.write_frame(frame(writer, index));
  };
  co_await local.flush();
  const std::jthread plain([&](const std::stop_token& stop) {
    for (std::size_t index = 0; index < kFramesPerWriter && !stop.stop_requested();) {
      local.try_write("\0\0\0\13"sv, frame(2, index)) ? void(++index) : std::this_thread::yield();
    }
  });
  const auto read_frames = [&]() -> Task<> {
    std::array<std::size_t, 3> next{};
    for (std::size_t count = 0; count < 3 * kFramesPerWriter; ++count) {
      const std::string_view received_bytes = (co_await remote.read_frame()).value();
      const std::size_t writer = received_bytes.at(0) - '0';
      CO_ASSERT_TRUE(received_bytes == frame(writer, next.at(writer)++));
    }
  };
  co_await when_all(write_frames(0), run_on(get_loop(1), write_frames(1)), read_frames());
}

EVCO_STREAM_TEST(DestructorOnAnotherThreadFlushes) {
  buffer_output(local, get_test_payload(kSocketOverflowSize));
  co_await run_on(get_loop(1), [&local] { local = {}; });
  co_await expect_all(remote, get_test_payload(kSocketOverflowSize));

  std::pair<Stream, Stream> streams = co_await StreamConformance::GetParam().connect();
  buffer_output(streams.first, get_test_payload(kSocketOverflowSize));
  std::thread([&streams] { streams.first = {}; }).join();
  co_await expect_all(streams.second, get_test_payload(kSocketOverflowSize));
}

// Moving.

EVCO_STREAM_TEST(MoveToTransfersBuffersTimeoutAndCaller) {
  co_await remote.write("first\nsecond\n");
  co_await local.read_line();
  buffer_output(local, get_test_payload(kSocketOverflowSize));
  local.set_read_timeout(1ms);
  co_await local.move_to(get_loop(1));
  EXPECT_EQ(Loop::current(), &get_loop(1));
  EXPECT_EQ(get_loop(1).stats().migrations, 1U);
  co_await local.move_to(get_loop(1));
  EXPECT_EQ(get_loop(1).stats().migrations, 1U);
  EXPECT_EQ(co_await local.read_line(), "second"sv);
  EXPECT_THROW(co_await local.read_line(), TimedOut);
  co_await expect_bytes(remote, get_test_payload(kSocketOverflowSize));
  EXPECT_GT(get_loop(1).stats().bytes_sent, 0U);
}

EVCO_STREAM_TEST(MoveToKeepsOtherWaitsActiveAndCancellable) {
  JoinHandle<> writer = spawn(local.write(get_test_payload(kSocketOverflowSize)));
  JoinHandle<> queued = spawn(local.write("never"));
  JoinHandle<> reader = spawn([&]() -> Task<> {
    EXPECT_EQ(co_await local.read_line(), "line"sv);
    EXPECT_EQ(Loop::current(), &get_loop(0));
  });
  co_await remote.fill(1);
  co_await local.move_to(get_loop(1));
  queued.cancel();
  EXPECT_THROW(co_await queued, Cancelled);
  co_await remote.write("line\n");
  co_await when_all(writer, reader, expect_bytes(remote, get_test_payload(kSocketOverflowSize)));
}

// The mover echoes a backlog in small pieces, so each move has input and output to carry, while
// another task uses the stream from wherever it is not.
EVCO_STREAM_TEST(ForcedMovesUnderTrafficLoseAndReorderNothing) {
  constexpr std::size_t kPayloadPeriod = kMiB;
  const std::uint64_t moves = get_number_from_environment("EVCO_MOVES", 500);
  std::atomic<bool> is_finished = false;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  const auto echo = [&]() -> Task<> {
    std::minstd_rand random(1);
    for (std::uint64_t move = 1; move <= moves; ++move) {
      co_await remote.fill(1);
      const std::string_view piece = remote.buffered().substr(0, 1 + random() % 2000);
      remote.consume(piece.size());
      const bool writes_first = random() % 2 == 0;
      if (writes_first) co_await remote.write(piece);
      co_await remote.move_to(get_loop(move % 2));
      if (!writes_first) co_await remote.write(piece);
    }
    is_finished = true;
    while (const auto bytes = co_await remote.read_some()) co_await remote.write(*bytes);
    co_await remote.shutdown_write();
  };
  const auto flush_periodically = [&]() -> Task<> {
    while (!is_finished) {
      co_await remote.flush();
      co_await sleep_for(1ms);
    }
  };
  const auto send = [&]() -> Task<> {
    std::minstd_rand random(2);
    while (!is_finished) {
      const std::size_t size =
          std::min(1 + random() % (40 * kKiB), kPayloadPeriod - sent % kPayloadPeriod);
      co_await local.write(get_test_payload(size, sent % kPayloadPeriod));
      sent += size;
    }
    co_await local.shutdown_write();
  };
  const auto check = [&]() -> Task<> {
    while (co_await local.fill(1)) {
      const std::string_view received_bytes =
          local.buffered().substr(0, kPayloadPeriod - received % kPayloadPeriod);
      if (received_bytes != get_test_payload(received_bytes.size(), received % kPayloadPeriod))
        throw std::runtime_error("wrong bytes");
      received += received_bytes.size();
      local.consume(received_bytes.size());
    }
  };
  co_await remote.flush();
  co_await when_all(echo(), flush_periodically(), send(), check());
  EXPECT_EQ(received, sent);
  EXPECT_EQ(Loop::current()->runtime().stats().total().migrations, moves);
  ::testing::Test::RecordProperty("bytes", std::to_string(received));
}

// Runtimes.

TEST_P(StreamConformance, UseFromAnotherRuntimeThrowsLogicError) {
  Runtime runtime({.threads = 2});
  Runtime other({.threads = 1});
  std::pair<Stream, Stream> streams = runtime.block_on(GetParam().connect);
  runtime.block_on(streams.first.flush());
  EXPECT_THROW(runtime.block_on(streams.first.move_to(other.loop(0))), std::logic_error);
  EXPECT_THROW(other.block_on(streams.first.write("x")), std::logic_error);
  runtime.block_on(write_and_shutdown(streams.first, "intact"));
  EXPECT_EQ(runtime.block_on(read_all(streams.second)), "intact");
}

TEST_P(StreamConformance, DestructorAfterRuntimeWorksOnAnyThread) {
  std::pair<Stream, Stream> streams;
  {
    Runtime runtime({.threads = 2});
    streams = runtime.block_on(GetParam().connect);
    for (Stream* stream : {&streams.first, &streams.second}) {
      stream->set_read_timeout(1h);
      EXPECT_FALSE(runtime.block_on(try_with_timeout(0ms, stream->read_some())));
    }
  }
  const std::jthread other([&streams] { streams.first = {}; });
  streams.second.abort();
  EXPECT_EQ(streams.second.native_handle(), -1);
  streams.second = {};
}

TEST_P(StreamConformance, NewRuntimeSendsOutputBufferedInTheOldOne) {
  std::pair<Stream, Stream> streams;
  {
    Runtime runtime({.threads = 2});
    streams = runtime.block_on(GetParam().connect);
    runtime.block_on(
        [&streams] { buffer_output(streams.first, get_test_payload(kSocketOverflowSize)); });
    EXPECT_FALSE(runtime.block_on(try_with_timeout(1ms, streams.first.flush())));
  }
  Runtime runtime({.threads = 2});
  runtime.block_on(
      when_all(write_and_shutdown(streams.first, get_test_payload(5, kSocketOverflowSize)),
               expect_all(streams.second, get_test_payload(kSocketOverflowSize + 5))));
}

TEST_P(StreamConformance, RuntimeStopWaitsForOutputOnAnyLoop) {
  for (const std::size_t last_loop : {0, 1}) {
    Runtime reader({.threads = 1});
    std::pair<Stream, Stream> streams = Runtime({.threads = 2}).block_on(GetParam().connect);
    Runtime writer({.threads = 2});
    writer.block_on(
        [&streams] { buffer_output(streams.first, get_test_payload(kSocketOverflowSize)); });
    // The stream lives on loop 0, and its owner is the last task to end.
    constexpr auto kHoldStream = [](Stream /*stream*/) -> Task<> {
      try {
        co_await sleep_for(Delay::forever());
      } catch (const Cancelled&) {
      }
      std::this_thread::sleep_for(5ms);
    };
    writer.loop(last_loop).spawn(kHoldStream(std::move(streams.first)));
    const std::jthread stopper([&writer] { writer.stop(); });
    std::this_thread::sleep_for(10ms);
    reader.block_on(expect_all(streams.second, get_test_payload(kSocketOverflowSize)));
  }
}

}  // namespace evco::test
