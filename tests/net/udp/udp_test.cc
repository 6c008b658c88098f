#include <evco/evco.h>
#include <evco/net/address/detail/native_address.h>
#include <evco/runtime/testing/gtest.h>
#include <evco/tests/net/support.h>
#include <linux/net_tstamp.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <future>
#include <string>
#include <thread>
#include <vector>

namespace {

std::atomic<bool> is_self_connection_armed = false;

}  // namespace

/// Once armed, selects the destination as the source address, as the kernel does by chance.
extern "C" int connect(int socket, const sockaddr* address, socklen_t size) {
  if (is_self_connection_armed.exchange(false) && bind(socket, address, size) != 0) return -1;
  return static_cast<int>(syscall(SYS_connect, socket, address, size));
}

namespace evco::test {
namespace {

using namespace std::chrono_literals;

struct UdpPair {
  explicit UdpPair(const UdpOptions& options = {})
      : server(UdpSocket::bind("127.0.0.1:0", options)),
        client(UdpSocket::connect(server.local_address())) {}

  UdpSocket server;
  UdpSocket client;
};

/// UDP on loopback never makes a sender wait, but Unix datagram sockets do.
std::pair<UdpSocket, UdpSocket> create_pair_with_back_pressure() {
  std::array<int, 2> descriptors{};
  if (socketpair(AF_UNIX, SOCK_DGRAM, 0, descriptors.data()) != 0)
    throw_errno("make a socket pair");
  return {UdpSocket::from_descriptor(Descriptor(descriptors[0]), {.send_buffer = 1}),
          UdpSocket::from_descriptor(Descriptor(descriptors[1]))};
}

/// The datagrams "0", "1", ...
struct NumberedDatagrams {
  explicit NumberedDatagrams(std::size_t count) {
    for (std::size_t number = 0; number < count; ++number) texts.push_back(std::to_string(number));
    for (const std::string& text : texts) datagrams.push_back({.data = text});
  }

  std::vector<std::string> texts;
  std::vector<Datagram> datagrams;
};

Task<std::vector<std::string>> receive_texts(UdpSocket& socket, std::size_t count) {
  std::vector<std::string> texts;
  while (texts.size() < count) texts.emplace_back((co_await socket.receive()).data);
  co_return texts;
}

EVCO_REAL_TIME_TEST(Udp, SendOfAnySizeIsReceivedInBothDirections) {
  UdpPair udp;
  for (const std::size_t size : {0, 1, 1500, 65507}) {
    const std::string bytes(size, 'x');
    EXPECT_EQ(co_await udp.client.send(bytes), 1);
    const Datagram request = co_await udp.server.receive();
    EXPECT_EQ(request.data, bytes);
    EXPECT_EQ(request.peer, udp.client.local_address());
    EXPECT_EQ(request.local, udp.server.local_address());
    EXPECT_FALSE(request.truncated);
    co_await udp.server.send_to(request.data, request.peer);
    EXPECT_EQ((co_await udp.client.receive()).data, bytes);
  }
}

EVCO_REAL_TIME_TEST(Udp, SpawnedSendOwnsData) {
  UdpPair udp;
  NumberedDatagrams numbered(3);
  spawn(udp.client.send_many(numbered.datagrams));
  spawn(with_timeout(30s, udp.client.send(numbered.texts[1])));
  for (std::string& text : numbered.texts) text = "x";
  numbered.datagrams[0].data = "y";
  const std::vector<std::string> expected = {"0", "1", "2", "1"};
  EXPECT_EQ(co_await receive_texts(udp.server, 4), expected);
}

EVCO_REAL_TIME_TEST(Udp, ReceiveMarksOnlyOversizedDatagramTruncated) {
  UdpPair udp({.max_datagram = 4});
  for (const char* text : {"abcde", "fghi", "jk"}) co_await udp.client.send(text);
  const Datagram prefix = co_await udp.server.receive();
  EXPECT_EQ(prefix.data, "abcd");
  EXPECT_TRUE(prefix.truncated);
  for (const char* text : {"fghi", "jk"}) {
    const Datagram whole = co_await udp.server.receive();
    EXPECT_EQ(whole.data, text);
    EXPECT_FALSE(whole.truncated);
  }
}

EVCO_REAL_TIME_TEST(Udp, BatchAndSingleReceivesPreserveOrder) {
  UdpPair udp;
  const NumberedDatagrams sent(100);
  EXPECT_EQ(co_await udp.client.send_many(sent.datagrams), 100);
  EXPECT_EQ(co_await udp.client.send_many({}), 0);
  std::vector<std::string> texts = co_await receive_texts(udp.server, 3);
  std::size_t max_batch_size = 0;
  while (texts.size() < 100) {
    const std::span<Datagram> batch = co_await udp.server.receive_many();
    max_batch_size = std::max(max_batch_size, batch.size());
    for (const Datagram& datagram : batch) texts.emplace_back(datagram.data);
    co_await udp.server.reply_many(batch);
  }
  EXPECT_EQ(texts, sent.texts);
  EXPECT_EQ(max_batch_size, 32);
  const auto replies = co_await receive_texts(udp.client, 97);
  EXPECT_EQ(replies, std::vector(sent.texts.begin() + 3, sent.texts.end()));
}

/// Makes the kernel add other control messages to the one with the destination address.
void enable_control_messages(const UdpSocket& socket) {
  const auto set_option = [&](int level, int name, int value) {
    EXPECT_EQ(setsockopt(socket.native_handle(), level, name, &value, sizeof(value)), 0) << name;
  };
  set_option(SOL_SOCKET, SO_TIMESTAMPNS, 1);
  set_option(SOL_SOCKET, SO_TIMESTAMPING, SOF_TIMESTAMPING_RX_SOFTWARE | SOF_TIMESTAMPING_SOFTWARE);
  set_option(IPPROTO_IP, IP_RECVTTL, 1);
  set_option(IPPROTO_IP, IP_RECVTOS, 1);
  set_option(IPPROTO_IP, IP_RECVORIGDSTADDR, 1);
}

// A connected client ignores a reply from any other address than the one that it sent to.
EVCO_REAL_TIME_TEST(Udp, ReplyOnWildcardSocketUsesDestinationAddress) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"0.0.0.0:0", "127.0.0.2"}, {"[::]:0", "127.0.0.2"}, {"[::]:0", "::1"}};
  for (const auto& [wildcard, host] : cases) {
    if (wildcard != "0.0.0.0:0" && !has_ipv6()) continue;
    UdpSocket server = UdpSocket::bind(wildcard);
    enable_control_messages(server);
    const Address destination(host, server.local_address().port());
    UdpSocket client = UdpSocket::connect(destination);
    co_await client.send("ping");
    const Datagram request = co_await server.receive();
    EXPECT_EQ(request.local, destination);
    EXPECT_EQ(request.peer, client.local_address());
    CO_ASSERT_EQ(co_await server.reply(request, "pong"), 1);
    EXPECT_EQ((co_await client.receive()).data, "pong");
  }
}

EVCO_REAL_TIME_TEST(Udp, ReplyToDatagramQueuedBeforeFromDescriptorIsReceived) {
  Descriptor inherited(socket(AF_INET, SOCK_DGRAM, 0));
  const evco::detail::NativeAddress wildcard(Address("0.0.0.0:0"));
  CO_ASSERT_EQ(bind(inherited.get(), wildcard.get(), wildcard.size), 0);
  const std::uint16_t port = evco::detail::get_socket_address(inherited.get()).port();
  const Address destination("127.0.0.2", port);
  UdpSocket client = UdpSocket::bind("127.0.0.1:0", {.broadcast = true});
  co_await client.send_to("unicast", destination);
  co_await client.send_to("broadcast", Address("127.255.255.255", port));

  UdpSocket server = UdpSocket::from_descriptor(std::move(inherited));
  for (const Address& source : std::array{destination, Address("127.0.0.1", port)}) {
    const Datagram request = co_await server.receive();
    CO_ASSERT_EQ(co_await server.reply(request, "pong"), 1);
    EXPECT_EQ((co_await client.receive()).peer, source) << request.data;
  }
}

EVCO_REAL_TIME_TEST(Udp, ReplyThroughRemovedInterfaceIsDropped) {
  if (!has_ipv6()) co_return;
  const UdpSocket client = UdpSocket::bind("[::1]:0");
  UdpSocket server = UdpSocket::bind("[::]:0");
  const Datagram request{.peer = client.local_address(), .local = "[fe80::1%999999]:0"};
  EXPECT_EQ(co_await server.reply(request, "pong"), 0);
}

EVCO_REAL_TIME_TEST(Udp, InvalidPeerDropsReplyAndFailsSend) {
  UdpPair udp;
  const Address client = udp.client.local_address();
  const std::vector<Datagram> batch = {{"a", client}, {"b", "127.0.0.1:0"}, {"c", client}};
  EXPECT_EQ(co_await udp.server.reply(batch[1], "b"), 0);
  EXPECT_EQ(co_await udp.server.reply_many(batch), 2);
  EXPECT_EQ((co_await as_result(udp.server.send_many(batch))).message(),
            "send datagram 2 of 3 to 127.0.0.1:0: Invalid argument");
  co_await udp.server.send_to("end", client);
  const auto texts = co_await receive_texts(udp.client, 4);
  EXPECT_EQ(texts, (std::vector<std::string>{"a", "c", "a", "end"}));
}

EVCO_REAL_TIME_TEST(Udp, ErrorNamesAddressAndSocketStaysUsable) {
  UdpPair udp;
  const std::string address = udp.server.local_address().to_string();
  const auto large = co_await as_result(udp.client.send(std::string(65508, 'x')));
  EXPECT_EQ(large.message(), "send a datagram to " + address + ": Message too long");
  const auto no_peer = co_await as_result(udp.server.send("x"));
  EXPECT_EQ(no_peer.error(), std::errc::destination_address_required);
  EXPECT_THROW(UdpSocket::bind(address), std::system_error);
  EXPECT_THROW(UdpSocket::bind("unix:@evco"), std::invalid_argument);
  EXPECT_THROW(UdpSocket::bind("127.0.0.1:0", {.max_datagram = 0}), std::invalid_argument);
  co_await udp.client.send("fine");
  EXPECT_EQ((co_await udp.server.receive()).data, "fine");

  udp.server.close();
  co_await udp.client.send("refused");
  EXPECT_EQ((co_await as_result(udp.client.receive())).message(),
            "receive from " + address + ": Connection refused");
}

TEST(Udp, BindSharesPortOnlyWithReusePort) {
  const UdpSocket first = UdpSocket::bind("127.0.0.1:0", {.reuse_port = true});
  const UdpSocket second = UdpSocket::bind(first.local_address(), {.reuse_port = true});
  EXPECT_EQ(second.local_address(), first.local_address());
  EXPECT_THROW(UdpSocket::bind(first.local_address()), std::system_error);
}

EVCO_REAL_TIME_TEST(Udp, ReceiveTimeoutLosesNoDatagram) {
  UdpPair udp;
  const NumberedDatagrams sent(100);
  EXPECT_FALSE(co_await try_with_timeout(0ms, udp.server.receive()));
  const auto send = [&]() -> Task<> {
    for (const std::string& text : sent.texts) {
      co_await udp.client.send(text);
      co_await sleep_for(0ms);
    }
  };
  std::vector<std::string> texts;
  const auto receive = [&]() -> Task<> {
    while (texts.size() < sent.texts.size()) {
      const auto datagram = co_await try_with_timeout(0ms, udp.server.receive());
      if (datagram) texts.emplace_back(datagram->data);
    }
  };
  co_await when_all(run_on(Loop::current()->runtime().loop(1), send), receive());
  EXPECT_EQ(texts, sent.texts);
}

EVCO_REAL_TIME_TEST(Udp, SendWithFullBufferWaitsAndIsCancellable) {
  auto [sender, receiver] = create_pair_with_back_pressure();
  std::vector<std::string> expected;
  while (co_await try_with_timeout(1ms, sender.send("fill"))) expected.emplace_back("fill");
  const NumberedDatagrams sent(200);
  expected.insert(expected.end(), sent.texts.begin(), sent.texts.end());
  const auto [count, texts] =
      co_await when_all(sender.send_many(sent.datagrams), receive_texts(receiver, expected.size()));
  EXPECT_EQ(count, 200);
  EXPECT_EQ(texts, expected);
}

EVCO_REAL_TIME_TEST(Udp, CloseOnOtherThreadFailsReceiverAndSender) {
  auto sockets = create_pair_with_back_pressure();
  UdpSocket& socket = sockets.first;
  const NumberedDatagrams sent(200);
  const auto close = [&]() -> Task<> {
    co_await sleep_for(1ms);
    std::thread([&] { socket.close(); }).join();
  };
  const auto [received, count, closed] = co_await when_all(
      as_result(socket.receive()), as_result(socket.send_many(sent.datagrams)), close());
  EXPECT_EQ(received.error(), Errc::closed);
  EXPECT_EQ(count.error(), Errc::closed);
  EXPECT_EQ(socket.native_handle(), -1);
}

EVCO_REAL_TIME_TEST(Udp, SecondReceiverThrowsLogicError) {
  UdpPair udp;
  const auto both = co_await as_result(when_all(udp.server.receive(), udp.server.receive()));
  EXPECT_THROW(both.value(), std::logic_error);
  co_await udp.client.send("still works");
  EXPECT_EQ((co_await udp.server.receive()).data, "still works");
}

EVCO_REAL_TIME_TEST(Udp, OperationFromOtherLoopResumesOnThatLoop) {
  UdpPair udp;
  co_await udp.client.send("first");
  co_await udp.server.receive();
  Loop& other = Loop::current()->runtime().loop(1);
  co_await schedule_on(other);
  EXPECT_FALSE(co_await try_with_timeout(1ms, udp.server.receive()));
  for (int round = 0; round < 50; ++round) {
    const auto [datagram, count] =
        co_await when_all(udp.server.receive(), udp.client.send("remote"));
    EXPECT_EQ(datagram.data, "remote");
    EXPECT_EQ(Loop::current(), &other);
  }
}

EVCO_REAL_TIME_TEST(Udp, UnreadInputDoesNotSpinLoop) {
  UdpPair udp;
  co_await when_all(udp.server.receive(), udp.client.send("watched"));
  co_await udp.client.send("unread");
  const auto before = Loop::current()->stats().wake_ups;
  co_await sleep_for(20ms);
  EXPECT_LT(Loop::current()->stats().wake_ups - before, 10);
  EXPECT_EQ((co_await udp.server.receive()).data, "unread");
}

EVCO_REAL_TIME_TEST(Udp, ContinuousSendsDoNotStarveTimers) {
  UdpPair udp;
  const auto flood = [&]() -> Task<> {
    while (true) co_await udp.client.send("x");
  };
  EXPECT_FALSE(co_await try_with_timeout(2ms, flood()));
}

TEST(Udp, ReceiveAfterRuntimeEndsWorksInNextRuntime) {
  UdpPair udp;
  for (const char* text : {"one", "two"}) {
    Runtime runtime({.threads = 1});
    runtime.block_on([&]() -> Task<> {
      const auto [datagram, count] = co_await when_all(udp.server.receive(), udp.client.send(text));
      EXPECT_EQ(datagram.data, text);
    });
  }
}

EVCO_REAL_TIME_TEST(Udp, ReceivedDataOutlivesLaterReceivesAndSocket) {
  std::vector<std::string> expected;
  std::vector<Datagram> singles;
  std::vector<DatagramBatch> batches;
  {
    UdpPair udp;
    for (char letter = 'a'; letter < 'k'; ++letter) {
      // Short datagrams are copied, and long ones share the receive buffer.
      expected.emplace_back(letter % 2 == 0 ? 10 : 30'000, letter);
      co_await udp.client.send(expected.back());
      singles.push_back(co_await udp.server.receive());
      co_await udp.client.send(expected.back());
      batches.push_back(co_await udp.server.receive_many());
    }
  }
  for (std::size_t index = 0; index < expected.size(); ++index) {
    EXPECT_EQ(singles[index].data, expected[index]);
    EXPECT_EQ(batches[index].front().data, expected[index]);
    EXPECT_LE(singles[index].data.get_buffer().size(), 16 * expected[index].size());
  }
}

EVCO_REAL_TIME_TEST(Udp, UndeliveredDatagramsAreReceivedAgainInOrder) {
  UdpPair udp;
  const NumberedDatagrams sent(20);
  co_await udp.client.send_many(sent.datagrams);
  std::vector<std::string> texts;
  while (texts.size() < sent.texts.size()) {
    EXPECT_FALSE(co_await try_with_timeout(1ms, when_all(udp.server.receive(), sleep_for(1h))));
    EXPECT_FALSE(co_await try_with_timeout(
        1ms, when_all(udp.server.receive_many(), udp.server.receive(), sleep_for(1h))));
    texts.emplace_back((co_await udp.server.receive()).data);
  }
  EXPECT_EQ(texts, sent.texts);
}

TEST(Udp, CloseOnPlainThreadAtDescriptorLimitFreesPortWhileOwnerLoopIsBlocked) {
  Runtime runtime({.threads = 1});
  UdpPair udp;
  const Address address = udp.server.local_address();
  runtime.block_on(try_with_timeout(1ms, udp.server.receive()));
  std::promise<void> unblock;
  runtime.loop(0).post([unblocked = unblock.get_future()] { unblocked.wait(); });
  {
    const ScopedDescriptorLimit limit;
    udp.server.close();
  }
  EXPECT_NO_THROW(udp.server = UdpSocket::bind(address));
  unblock.set_value();
  runtime.block_on(udp.client.send("rebound"));
  EXPECT_EQ(runtime.block_on(udp.server.receive()).data, "rebound");
}

EVCO_REAL_TIME_TEST(Udp, ConnectNeverSelectsPortOfPeer) {
  const Address peer = UdpSocket::bind("127.0.0.1:0").local_address();
  is_self_connection_armed = true;
  UdpSocket client = UdpSocket::connect(peer);
  EXPECT_FALSE(is_self_connection_armed);
  co_await client.send("request");
  EXPECT_EQ(CO_ERROR_OF(client.receive()), std::errc::connection_refused);
}

}  // namespace
}  // namespace evco::test
