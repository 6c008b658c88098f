#include <evco/net/stream/stream.h>
#include <evco/net/transport/transport.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/task/result.h>
#include <evco/runtime/testing/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>

namespace evco::test {
namespace {

using namespace std::literals;

struct TransportScript {
  std::string input;
  std::optional<IoResult> receive_result;
  IoResult send_result;  // Unless it has `would_block`, a send accepts everything.
  bool is_full_after_send = false;
  int descriptor = -1;
  int send_count = 0;
  std::size_t queued_size = 0;
  std::size_t send_buffer = 0;
  bool is_aborted = false;
  ReadyCallback on_ready;
};

class ScriptedTransport final : public Transport {
 public:
  explicit ScriptedTransport(TransportScript& script) : script_(script) {}

  IoResult receive(std::span<char> buffer) noexcept override {
    if (script_.receive_result) return *script_.receive_result;
    const std::size_t count = script_.input.copy(buffer.data(), buffer.size());
    script_.input.erase(0, count);
    return {.bytes = count, .would_block = true};
  }
  IoResult send(std::span<const iovec> parts) noexcept override {
    ++script_.send_count;
    if (script_.send_result.would_block) return script_.send_result;
    return {.bytes = get_total_size(parts), .would_block = script_.is_full_after_send};
  }
  IoResult shutdown_write() noexcept override { return {}; }
  void abort() noexcept override { script_.is_aborted = true; }
  int get_descriptor() const noexcept override { return script_.descriptor; }
  void set_ready_callback(const ReadyCallback& callback) noexcept override {
    script_.on_ready = callback;
  }
  std::size_t get_queued_output_size() const noexcept override { return script_.queued_size; }
  void set_options(const SocketOptions& options) override {
    script_.send_buffer = options.send_buffer;
  }
  std::string get_name() const override { return "the script"; }

 private:
  TransportScript& script_;
};

Stream make_scripted_stream(TransportScript& script) {
  return Stream::from_transport(std::make_unique<ScriptedTransport>(script), "10.0.0.1:1",
                                "10.0.0.2:2");
}

TEST(FromTransport, NullTransportThrowsInvalidArgument) {
  EXPECT_THROW(Stream::from_transport(nullptr), std::invalid_argument);
}

EVCO_TEST(FromTransport, InvalidReceiveResultThrowsWithItsByteCount) {
  for (const std::size_t byte_count : {0, 1'000'000}) {
    TransportScript script;
    script.receive_result = IoResult{.bytes = byte_count};
    Stream stream = make_scripted_stream(script);
    const std::string message = (co_await as_result(stream.read_some())).message();
    EXPECT_TRUE(message.starts_with("Transport::receive: bytes (" + std::to_string(byte_count)))
        << message;
    EXPECT_TRUE(script.is_aborted);
  }
}

EVCO_TEST(FromTransport, AddressesOptionsAndNameAreUsed) {
  TransportScript script;
  Stream stream = make_scripted_stream(script);
  EXPECT_EQ(stream.local_address(), "10.0.0.1:1");
  EXPECT_EQ(stream.peer_address(), "10.0.0.2:2");
  stream.set_options({.send_buffer = 7});
  EXPECT_EQ(script.send_buffer, 7U);
  stream.abort();
  EXPECT_TRUE(script.is_aborted);
  const auto result = co_await as_result(stream.read_some());
  EXPECT_TRUE(result.message().starts_with("read from the script: ")) << result.message();
}

EVCO_REAL_TIME_TEST(ReadyCallback, CallFromAnotherThreadResumesTheReadAndOutlivesTheStream) {
  TransportScript script;
  Stream stream = make_scripted_stream(script);
  EXPECT_FALSE(co_await try_with_timeout(1ms, stream.read_some()));
  script.input = "ready";
  std::thread(script.on_ready).join();
  EXPECT_EQ(co_await stream.read_some(), "ready");
  stream = {};
  script.on_ready();
  EXPECT_FALSE(script.is_aborted);
}

EVCO_TEST(QueuedOutput, DecreaseRestartsTheWriteTimeout) {
  TransportScript script{.send_result = {.would_block = true}, .queued_size = 100};
  Stream stream = make_scripted_stream(script);
  stream.set_write_timeout(8s);
  const Clock::time_point start = Clock::now();
  co_await stream.write("x");
  JoinHandle<> flush = spawn(stream.flush());
  co_await sleep_for(2500ms);
  script.queued_size = 99;
  EXPECT_THROW(co_await flush, TimedOut);
  EXPECT_EQ(Clock::now() - start, 11s);
}

EVCO_TEST(WouldBlock, FullTransportWithAllOutputDoesNotTimeOut) {
  TransportScript script{.is_full_after_send = true};
  Stream stream = make_scripted_stream(script);
  co_await stream.write("x");
  co_await sleep_for(2min);
  co_await stream.close();
  EXPECT_FALSE(script.is_aborted);
}

EVCO_REAL_TIME_TEST(NeedsRead, SendIsRetriedOnlyWhenTheDescriptorIsReadable) {
  std::array<int, 2> sockets{};
  CO_ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets.data()), 0);
  const Descriptor local(sockets[0]);
  const Descriptor remote(sockets[1]);
  TransportScript script{.send_result = {.would_block = true, .needs_read = true},
                         .descriptor = local.get()};
  Stream stream = make_scripted_stream(script);
  co_await stream.write("x");
  JoinHandle<> flush = spawn(stream.flush());
  co_await sleep_for(5ms);
  EXPECT_EQ(script.send_count, 1);
  script.send_result = {};
  CO_ASSERT_EQ(write(remote.get(), "x", 1), 1);
  co_await flush;
  EXPECT_EQ(script.send_count, 2);
}

}  // namespace
}  // namespace evco::test
