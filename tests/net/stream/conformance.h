#pragma once

// The tests that every kind of stream passes. A test program runs them with
//
//   INSTANTIATE_TEST_SUITE_P(Tls, StreamConformance,
//                            ::testing::Values(StreamKind{"OverTcp", connect_tls_pair}),
//                            ::testing::PrintToStringParamName());
//
// EVCO_MOVES in the environment sets the number of moves that are forced under traffic.

#include <evco/net/stream/stream.h>
#include <evco/runtime/task/task.h>
#include <evco/runtime/testing/gtest.h>

#include <functional>
#include <ostream>
#include <string>
#include <utility>

namespace evco::test {

struct StreamKind {
  /// Letters and digits.
  std::string name;
  /// Makes two connected streams. It runs on loop 0 of a real-time runtime with two loops.
  std::function<Task<std::pair<Stream, Stream>>()> connect;
  /// Whether a peer can tell `abort` from a clean end.
  bool can_show_reset = true;
};

inline void PrintTo(const StreamKind& kind, std::ostream* out) { *out << kind.name; }

class StreamConformance : public ::testing::TestWithParam<StreamKind> {
 protected:
  static void run(Task<> (*body)(Stream, Stream)) {
    testing::run_test(testing::Mode::kRealTime, [body]() -> Task<> {
      std::pair<Stream, Stream> streams = co_await GetParam().connect();
      co_await body(std::move(streams.first), std::move(streams.second));
    });
  }
};

inline bool can_show_reset() { return StreamConformance::GetParam().can_show_reset; }

}  // namespace evco::test

/// A test of the suite: a coroutine that has the connected streams `local` and `remote`.
#define EVCO_STREAM_TEST(name)                                                         \
  static ::evco::Task<> evco_stream_test_##name(::evco::Stream, ::evco::Stream);       \
  TEST_P(StreamConformance, name) { run(evco_stream_test_##name); }                    \
  static ::evco::Task<> evco_stream_test_##name([[maybe_unused]] ::evco::Stream local, \
                                                [[maybe_unused]] ::evco::Stream remote)
