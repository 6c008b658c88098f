#include <evco/net/address/detail/native_address.h>
#include <evco/net/client/connect.h>
#include <evco/net/server/listener.h>
#include <evco/net/socket/detail/socket.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/loop/io_wait.h>
#include <evco/runtime/schedule.h>
#include <evco/runtime/testing/gtest.h>
#include <evco/tests/net/support.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <future>
#include <stdexcept>
#include <thread>

namespace evco::test {
namespace {

using namespace std::literals;

template <std::derived_from<std::exception> Error>
std::string get_error_message(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

std::string get_bind_error(const Address& address, const ListenOptions& options = {}) {
  return get_error_message<std::system_error>([&] { Listener::bind(address, options); });
}

std::string format_in_use_error(const Address& address) {
  return "listen on " + address.to_string() + ": Address already in use";
}

Descriptor open_listening_socket(const Address& address) {
  Descriptor listening(socket(evco::detail::NativeAddress(address).get_family(), SOCK_STREAM, 0));
  evco::detail::bind_and_listen(listening.get(), address, 8);
  return listening;
}

TEST(Listener, BindSelectsUnusedPortAndRejectsPortInUse) {
  Listener listener = Listener::bind("127.0.0.1:0");
  const Address address = listener.local_address();
  EXPECT_NE(address.port(), 0);
  EXPECT_FALSE(listener.try_accept());
  EXPECT_EQ(get_bind_error(address), format_in_use_error(address));
  EXPECT_EQ(get_bind_error(address, {.reuse_port = true}), format_in_use_error(address));
  EXPECT_THROW(Listener::bind(Address()), std::invalid_argument);

  const Listener moved = std::exchange(listener, Listener::bind("127.0.0.1:0"));
  EXPECT_EQ(moved.local_address(), address);
}

EVCO_REAL_TIME_TEST(Listener, BindSucceedsWhileOldConnectionsAreClosing) {
  auto [client, server] = co_await connect_pair();
  const Address address = server.local_address();
  co_await server.close();
  EXPECT_EQ(Listener::bind(address).local_address(), address);
}

EVCO_REAL_TIME_TEST(Listener, ReusePortLetsSuccessorAccept) {
  Listener old = Listener::bind("127.0.0.1:0", {.reuse_port = true});
  const Address address = old.local_address();
  Listener successor = Listener::bind(address, {.reuse_port = true});
  old.close();
  const Stream client = co_await connect(address);
  EXPECT_EQ((co_await successor.accept()).peer_address(), client.local_address());
}

EVCO_REAL_TIME_TEST(Listener, AcceptOnIpv6ReportsIpv4ClientAsIpv4) {
  Listener listener = Listener::bind("[::ffff:127.0.0.1]:0");
  const Stream client = co_await connect(Address("127.0.0.1", listener.local_address().port()));
  const Stream server = co_await listener.accept();
  EXPECT_EQ(server.peer_address(), client.local_address());
  EXPECT_EQ(server.local_address(), client.peer_address());
}

EVCO_REAL_TIME_TEST(Listener, FromDescriptorAppliesOptionsToQueuedConnections) {
  Descriptor inherited = open_listening_socket("127.0.0.1:0");
  const Descriptor early = connect_blocking(evco::detail::get_socket_address(inherited.get()));
  Listener listener = Listener::from_descriptor(std::move(inherited));
  const Stream first = co_await listener.accept();
  const auto both = co_await when_all(listener.accept(), connect(listener.local_address()));
  for (const Stream* stream : std::array{&first, &std::get<0>(both)}) {
    EXPECT_EQ(evco::detail::get_socket_option(stream->native_handle(), IPPROTO_TCP, TCP_NODELAY),
              1);
  }
}

TEST(Listener, FromDescriptorRejectsNonListeningSocket) {
  EXPECT_THROW(Listener::from_descriptor({}), std::system_error);
  EXPECT_THROW(Listener::from_descriptor(create_temporary_file("text")), std::system_error);
  const std::string message = get_error_message<std::system_error>(
      [] { Listener::from_descriptor(Descriptor(socket(AF_INET, SOCK_STREAM, 0))); });
  EXPECT_NE(message.find("is not listening"), std::string::npos) << message;
}

EVCO_SHUFFLED_TEST(Listener, ConcurrentAcceptsGetOneConnectionEachAndFailOnClose) {
  Listener listener = Listener::bind(make_unique_unix_address());
  std::array<JoinHandle<Stream>, 6> accepts;
  for (std::size_t index = 0; index < accepts.size(); ++index) {
    accepts[index] = get_loop(index % 2).spawn(listener.accept());
  }
  co_await sleep_for(1s);
  std::array<Descriptor, 4> clients;
  for (Descriptor& client : clients) client = connect_blocking(listener.local_address());
  co_await sleep_for(1s);
  co_await run_on(get_loop(1), [&listener] { listener.close(); });
  int closed_count = 0;
  for (JoinHandle<Stream>& accept : accepts)
    closed_count += CO_ERROR_OF(accept) == Errc::closed ? 1 : 0;
  EXPECT_EQ(closed_count, 2);
  EXPECT_EQ(listener.native_handle(), -1);
  EXPECT_EQ(CO_ERROR_OF(listener.accept()), Errc::closed);
}

EVCO_SHUFFLED_TEST(Listener, AcceptAtTimeoutDeliversEachConnectionOnce) {
  constexpr int kClientCount = 50;
  Listener listener = Listener::bind(make_unique_unix_address());
  const auto connect_clients = [&]() -> Task<> {
    for (int number = 0; number < kClientCount; ++number) {
      co_await sleep_for(2s);
      Stream client = co_await connect(listener.local_address());
      co_await client.write(std::to_string(number));
    }
  };
  JoinHandle<> connecting = spawn(connect_clients());
  for (int number = 0; number < kClientCount;) {
    std::optional<Stream> stream = co_await try_with_timeout(1s, listener.accept());
    if (!stream) continue;
    CO_ASSERT_EQ(co_await read_all(*stream), std::to_string(number++));
  }
  co_await connecting;
}

TEST(Listener, AcceptAfterRuntimeEndsWorksInNextRuntime) {
  Listener listener = Listener::bind("127.0.0.1:0");
  EXPECT_FALSE(Runtime({.threads = 1}).block_on(try_with_timeout(1ms, listener.accept())));
  const auto both = Runtime({.threads = 1})
                        .block_on(when_all(listener.accept(), connect(listener.local_address())));
  EXPECT_EQ(std::get<0>(both).peer_address(), std::get<1>(both).local_address());
}

TEST(Listener, CloseOnPlainThreadFreesPortWhileOwnerLoopIsBlocked) {
  Runtime runtime({.threads = 1});
  Listener listener = Listener::bind("127.0.0.1:0");
  const Address address = listener.local_address();
  auto accept = runtime.spawn(as_result(listener.accept()));
  runtime.block_on(sleep_for(1ms));
  std::promise<void> unblock;
  runtime.loop(0).post([unblocked = unblock.get_future()] { unblocked.wait(); });
  listener.close();
  EXPECT_NO_THROW(listener = Listener::bind(address));
  unblock.set_value();
  EXPECT_EQ(runtime.block_on(std::move(accept)).error(), Errc::closed);
  const Descriptor client = connect_blocking(address);
  EXPECT_TRUE(runtime.block_on(listener.accept()));
}

TEST(Listener, CloseOnPlainThreadAtDescriptorLimitFreesPort) {
  Runtime runtime({.threads = 1});
  const auto descriptor_count = count_open_descriptors();
  Listener listener = Listener::bind("127.0.0.1:0");
  const Address address = listener.local_address();
  runtime.block_on(try_with_timeout(1ms, listener.accept()));
  std::promise<void> unblock;
  runtime.loop(0).post([unblocked = unblock.get_future()] { unblocked.wait(); });
  {
    const ScopedDescriptorLimit limit;
    listener.close();
  }
  EXPECT_NO_THROW(Listener::bind(address));
  unblock.set_value();
  runtime.block_on(sleep_for(1ms));
  EXPECT_EQ(count_open_descriptors(), descriptor_count);
}

EVCO_TEST(Listener, AcceptedUnixConnectionHasRequestedBufferSize) {
  Listener listener = Listener::bind(make_unique_unix_address(), {.socket = {.send_buffer = 8192}});
  EXPECT_FALSE(listener.try_accept());
  const Descriptor client = connect_blocking(listener.local_address());
  const Stream server = co_await listener.accept();
  // Linux doubles the requested size.
  EXPECT_EQ(evco::detail::get_socket_option(server.native_handle(), SOL_SOCKET, SO_SNDBUF), 16384);
}

EVCO_REAL_TIME_TEST(Listener, CloseOnOtherLoopFreesPort) {
  Listener listener = Listener::bind("127.0.0.1:0");
  const Address address = listener.local_address();
  for (int round = 0; round < 20; ++round) {
    co_await run_on(get_loop(1), try_with_timeout(0s, listener.accept()));
    listener.close();
    listener = Listener::bind(address);
  }
  EXPECT_EQ(listener.local_address(), address);
}

EVCO_TEST(Listener, RestoredConnectionIsAcceptedFirst) {
  Listener listener = Listener::bind(make_unique_unix_address());
  for (const char* text : {"1", "2"}) {
    Stream client = co_await connect(listener.local_address());
    co_await write_and_shutdown(client, text);
  }
  EXPECT_FALSE(co_await try_with_timeout(1s, when_all(listener.accept(), sleep_for(2s))));
  for (const char* text : {"1", "2"}) {
    Stream server = co_await listener.accept();
    EXPECT_EQ(co_await read_all(server), text);
  }
}

EVCO_TEST(Listener, RestoredConnectionWakesWaitingAccept) {
  Listener listener = Listener::bind(make_unique_unix_address());
  const Descriptor client = connect_blocking(listener.local_address());
  auto discarded = spawn(try_with_timeout(2s, when_all(listener.accept(), sleep_for(3s))));
  co_await sleep_for(1s);
  EXPECT_TRUE(co_await try_with_timeout(5s, listener.accept()));
  EXPECT_FALSE(co_await discarded);
}

EVCO_REAL_TIME_TEST(Listener, CloseResetsRestoredConnection) {
  Listener listener = Listener::bind("127.0.0.1:0");
  Stream client = co_await connect(listener.local_address());
  co_await wait_readable(listener.native_handle());
  EXPECT_FALSE(co_await try_with_timeout(1ms, when_all(listener.accept(), sleep_for(1h))));
  listener.close();
  EXPECT_EQ(CO_ERROR_OF(client.read_some()), std::errc::connection_reset);
}

class UnixFile : public ::testing::Test {
 protected:
  ~UnixFile() override {
    unlink(path_.c_str());
    rmdir(directory_.c_str());
  }

  bool file_exists() const { return access(path_.c_str(), F_OK) == 0; }

  // The path of the test's temporary directory is too long for a socket.
  std::string directory_ = "/tmp/evco-test-XXXXXX";
  std::string path_ = mkdtemp(directory_.data()) + "/socket"s;
  Address address_ = "unix:" + path_;
};

TEST_F(UnixFile, CloseRemovesFile) {
  Listener listener = Listener::bind(address_);
  EXPECT_EQ(listener.local_address(), address_);
  EXPECT_TRUE(file_exists());
  listener.close();
  EXPECT_FALSE(file_exists());
}

TEST_F(UnixFile, CloseAtDescriptorLimitRemovesFile) {
  const Listener other = Listener::bind("127.0.0.1:0");
  Listener listener = Listener::bind(address_);
  const ScopedDescriptorLimit limit;
  listener.close();
  EXPECT_FALSE(file_exists());
}

TEST_F(UnixFile, BindFailureAtDescriptorLimitLeavesNoFile) {
  Listener::bind(address_).close();  // UBSan needs descriptors for its first check of each type.
  std::error_code error;
  try {
    const ScopedDescriptorLimit limit(2);  // For the socket and its directory.
    Listener::bind(address_);
  } catch (const std::system_error& failure) {
    error = failure.code();
  }
  EXPECT_EQ(error, std::errc::too_many_files_open);
  EXPECT_FALSE(file_exists());
}

TEST_F(UnixFile, BindReplacesStaleFile) {
  open_listening_socket(address_);
  ASSERT_TRUE(file_exists());
  Listener listener = Listener::bind(address_);
  const Descriptor client = connect_blocking(address_);
  EXPECT_TRUE(listener.try_accept());
}

TEST_F(UnixFile, BindKeepsFileOfLiveListener) {
  const Listener live = Listener::bind(address_, {.backlog = 1});
  for (int attempt = 0; attempt < 4; ++attempt)
    EXPECT_EQ(get_bind_error(address_), format_in_use_error(address_));
  EXPECT_TRUE(file_exists());
}

TEST_F(UnixFile, BindKeepsRegularFile) {
  ASSERT_TRUE(Descriptor(creat(path_.c_str(), 0600)));
  EXPECT_EQ(get_bind_error(address_), format_in_use_error(address_));
  EXPECT_TRUE(file_exists());
}

TEST_F(UnixFile, CloseKeepsFileOfSuccessor) {
  Listener old = Listener::bind(address_);
  unlink(path_.c_str());
  const Listener successor = Listener::bind(address_);
  old.close();
  EXPECT_TRUE(file_exists());
}

TEST_F(UnixFile, CloseKeepsFileWhileDuplicateListens) {
  Listener original = Listener::bind(address_);
  Listener duplicate = Listener::from_descriptor(Descriptor(dup(original.native_handle())));
  original.close();
  EXPECT_FALSE(duplicate.try_accept());
  const Descriptor client = connect_blocking(address_);
  EXPECT_TRUE(duplicate.try_accept());
}

TEST_F(UnixFile, BindAndCloseSucceedWhileDirectoryIsLocked) {
  const Descriptor directory(open(directory_.c_str(), O_RDONLY | O_CLOEXEC));
  for (const int mode : {LOCK_SH, LOCK_EX}) {
    ASSERT_EQ(flock(directory.get(), mode), 0);
    open_listening_socket(address_);
    Listener::bind(address_).close();
    EXPECT_FALSE(file_exists());
  }
}

TEST_F(UnixFile, CloseAfterWorkingDirectoryChangeRemovesFile) {
  const std::filesystem::path original = std::filesystem::current_path();
  std::filesystem::current_path(directory_);
  Listener listener = Listener::bind("unix:socket");
  std::filesystem::current_path(original);
  EXPECT_TRUE(file_exists());
  listener.close();
  EXPECT_FALSE(file_exists());
}

TEST_F(UnixFile, CloseOnPlainThreadRemovesFile) {
  Runtime runtime({.threads = 1});
  Listener listener = Listener::bind(address_);
  runtime.block_on(try_with_timeout(0s, listener.accept()));
  listener.close();
  EXPECT_FALSE(file_exists());
}

TEST_F(UnixFile, BindInMissingDirectoryThrowsWithPath) {
  const Address address = "unix:" + directory_ + "/missing/socket";
  EXPECT_EQ(get_bind_error(address),
            "listen on " + address.to_string() + ": No such file or directory");
}

}  // namespace
}  // namespace evco::test
