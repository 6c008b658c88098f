// Operations that outlive the full expression of their temporary arguments.

#include <evco/net/stream/stream.h>
#include <evco/net/udp/udp_socket.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/loop/loop.h>
#include <evco/runtime/task/result.h>
#include <evco/runtime/testing/gtest.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace evco::test {
namespace {

/// Overwrites its bytes on destruction, so that a dangling view is noticed without a sanitizer.
struct ErasedOnDestruction {
  explicit ErasedOnDestruction(const std::string& text)
      : bytes(std::make_shared<std::string>(text)) {}
  ErasedOnDestruction(const ErasedOnDestruction& other) : ErasedOnDestruction(*other.bytes) {}
  ~ErasedOnDestruction() {
    std::ranges::fill(*bytes, '?');
    erased_strings.push_back(bytes);
  }
  operator std::string_view() const noexcept { return *bytes; }

  static inline std::vector<std::shared_ptr<std::string>> erased_strings;
  std::shared_ptr<std::string> bytes;
};

EVCO_TEST(TemporaryArgument, ReturnedWriteOwnsItsBytes) {
  auto [local, remote] = Stream::pair();
  const std::string variable = "b";
  const auto write_parts = [&] {
    return with_timeout(std::chrono::seconds(1),
                        local.write(ErasedOnDestruction("a"), variable, std::string("c"), "\n"));
  };
  co_await write_parts();
  co_await spawn([&] { return local.write_frame(ErasedOnDestruction("frame")); });
  EXPECT_EQ(co_await remote.read_line(), "abc");
  EXPECT_EQ(co_await remote.read_frame(), "frame");
}

EVCO_REAL_TIME_TEST(TemporaryArgument, StoredSendOwnsItsBytes) {
  UdpSocket socket = UdpSocket::bind("127.0.0.1:0");
  auto send = socket.send_to(ErasedOnDestruction("datagram"), socket.local_address());
  co_await send;
  const Datagram datagram = co_await socket.receive();
  EXPECT_EQ(datagram.data, "datagram");
}

EVCO_TEST(ReadLine, TooLongErrorNamesTheLimit) {
  auto [local, remote] = Stream::pair();
  co_await local.write("0123456789\n");
  EXPECT_THAT((co_await as_result(remote.read_line(4))).message(),
              ::testing::HasSubstr("max_bytes (4)"));
}

}  // namespace
}  // namespace evco::test
