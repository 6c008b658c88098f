// A Network that is written with public headers only, under unchanged application code.

#include <evco/evco.h>
#include <evco/runtime/testing/gtest.h>
#include <evco/tests/net/support.h>

#include <deque>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace evco::test {
namespace {

using namespace std::literals;

/// Connects listeners, clients and datagram sockets in memory. Every name but "missing.test"
/// resolves to 127.0.0.7 and 127.0.0.8. It is for a TestRuntime, whose loops share one thread.
class MemoryNetwork final : public Network {
 public:
  Task<Stream> connect(Address local, Address peer, SocketOptions /*options*/) override {
    attempts.push_back(std::format("{} > {}", local, peer));
    co_await sleep_for(kRoundTripTime);
    const auto entry = listeners_.find(peer);
    if (entry == listeners_.end()) {
      throw std::system_error(std::make_error_code(std::errc::connection_refused));
    }
    auto [client, server] = Stream::pair();
    entry->second->push(std::move(server));
    co_return std::move(client);
  }

  std::unique_ptr<ListenerTransport> listen(const Address& local,
                                            const ListenOptions& /*options*/) override {
    return std::make_unique<MemoryListener>(*this, local);
  }

  std::unique_ptr<DatagramTransport> bind_udp(const Address& local, const Address& peer,
                                              const UdpOptions& /*options*/) override {
    const Address address = local.is_ip() ? local : Address("127.0.0.9", next_port_++);
    return std::make_unique<MemoryDatagramSocket>(*this, address, peer);
  }

  Task<std::vector<Address>> resolve(std::string name, std::uint16_t port,
                                     ResolveOptions /*options*/) override {
    std::vector<Address> addresses;
    if (name != "missing.test") addresses = {{"127.0.0.7", port}, {"127.0.0.8", port}};
    co_return addresses;
  }

  std::size_t count_endpoints() const { return listeners_.size() + sockets_.size(); }

  void resume_sending() {
    is_send_blocked = false;
    for (const auto& [address, socket] : sockets_) socket->notify_ready();
  }

  static constexpr auto kRoundTripTime = 20ms;
  std::vector<std::string> attempts;
  bool is_send_blocked = false;
  std::error_code accept_error;  // Returned instead of a connection while it is set.

 private:
  static std::error_code make_would_block_error() {
    return std::make_error_code(std::errc::operation_would_block);
  }

  class MemoryListener final : public ListenerTransport {
   public:
    MemoryListener(MemoryNetwork& network, const Address& address)
        : ListenerTransport(address), network_(network) {
      network_.listeners_[address] = this;
    }
    ~MemoryListener() override { network_.listeners_.erase(get_local_address()); }

    void push(Stream stream) {
      backlog_.push_back(std::move(stream));
      notify_ready();
    }

    Stream accept(std::error_code& error) override {
      error = backlog_.empty() ? make_would_block_error() : network_.accept_error;
      if (error) return {};
      Stream stream = std::move(backlog_.front());
      backlog_.pop_front();
      return stream;
    }

    void set_backlog(int /*backlog*/) override {}

   private:
    MemoryNetwork& network_;
    std::deque<Stream> backlog_;
  };

  class MemoryDatagramSocket final : public DatagramTransport {
   public:
    MemoryDatagramSocket(MemoryNetwork& network, const Address& local, Address peer)
        : DatagramTransport(local), network_(network), peer_(std::move(peer)) {
      network_.sockets_[local] = this;
    }
    ~MemoryDatagramSocket() override { network_.sockets_.erase(get_local_address()); }

    DatagramResult receive(std::span<Datagram> datagrams) override {
      if (input_.empty()) return {.error = make_would_block_error()};
      std::size_t count = 0;
      for (; count < datagrams.size() && !input_.empty(); input_.pop_front()) {
        datagrams[count++] = std::move(input_.front());
      }
      return {.count = count};
    }

    DatagramResult send(std::span<const OutgoingDatagram> datagrams) override {
      if (network_.is_send_blocked) return {.error = make_would_block_error()};
      const OutgoingDatagram& datagram = datagrams.front();
      const Address& peer = datagram.peer->is_ip() ? *datagram.peer : peer_;
      MemoryDatagramSocket& receiver = *network_.sockets_.at(peer);
      receiver.input_.push_back({datagram.data, get_local_address(), peer});
      receiver.notify_ready();
      return {.count = 1};
    }

   private:
    MemoryNetwork& network_;
    Address peer_;
    std::deque<Datagram> input_;
  };

  std::unordered_map<Address, MemoryListener*> listeners_;
  std::unordered_map<Address, MemoryDatagramSocket*> sockets_;
  std::uint16_t next_port_ = 50'000;
};

Task<> echo_lines(Stream client) {
  while (co_await client.next_request()) {
    const auto line = co_await client.read_line();
    co_await client.write(line.value(), "\n");
  }
}

/// A server's handler that connects further, so it must have inherited the network.
Task<> forward_to_echo(Stream client) {
  Stream upstream = co_await connect("echo.test:7");
  co_await relay(client, upstream);
}

EVCO_SHUFFLED_TEST(CustomNetwork, ServersAndClientsRunWithoutDescriptors) {
  const auto network = std::make_shared<MemoryNetwork>();
  const auto descriptor_count = count_open_descriptors();
  const Clock::time_point start_time = Clock::now();
  const auto run_servers = [] {
    return when_all(serve(Listener::bind("127.0.0.8:7"), echo_lines),
                    serve(Listener::bind("127.0.0.7:8"), forward_to_echo, {.loops = {1}}));
  };
  const auto run_client = [&]() -> Task<> {
    Stream client = co_await connect_from("127.0.0.9:0", "proxy.test:8");
    co_await client.write("hello\n");
    EXPECT_EQ(co_await client.read_line(), "hello"sv);
    EXPECT_EQ(Clock::now() - start_time, 3 * MemoryNetwork::kRoundTripTime);
    EXPECT_EQ(count_open_descriptors(), descriptor_count);
  };
  co_await when_any(with_network(network, run_servers), with_network(network, run_client));
  const std::vector<std::string> expected = {
      "127.0.0.9:0 > 127.0.0.7:8", "(no address) > 127.0.0.7:7", "(no address) > 127.0.0.8:7"};
  EXPECT_EQ(network->attempts, expected);
  EXPECT_EQ(network->count_endpoints(), 0U);
}

EVCO_SHUFFLED_TEST(CustomNetwork, DatagramOperationsWaitForNotification) {
  const auto network = std::make_shared<MemoryNetwork>();
  co_await with_network(network, [&]() -> Task<> {
    UdpSocket server = UdpSocket::bind("127.0.0.7:7");
    UdpSocket client = UdpSocket::connect("127.0.0.7:7");
    EXPECT_EQ(server.native_handle(), -1);
    auto receiving = get_loop(1).spawn(server.receive());
    network->is_send_blocked = true;
    auto sending = spawn(client.send("ping"));
    EXPECT_FALSE(co_await try_with_timeout(1s, client.receive()));
    network->resume_sending();
    EXPECT_EQ(co_await sending, 1U);
    const Datagram request = co_await receiving;
    EXPECT_EQ(request.data, "ping");
    co_await server.reply(request, "pong");
    EXPECT_EQ((co_await client.receive()).data, "pong");
  });
  EXPECT_EQ(network->count_endpoints(), 0U);
}

EVCO_TEST(CustomNetwork, ResolveReturnsAddressesOrThrowsNotFound) {
  co_await with_network(std::make_shared<MemoryNetwork>(), []() -> Task<> {
    const std::vector<Address> expected = {"127.0.0.7:5", "127.0.0.8:5"};
    EXPECT_EQ(co_await resolve("db.test:5"), expected);
    EXPECT_EQ(CO_ERROR_OF(resolve("Missing.test:5")), ResolveErrc::not_found);
  });
}

EVCO_TEST(CustomNetwork, SelectionIsScopedAndNullSelectsOperatingSystem) {
  const auto network = std::make_shared<MemoryNetwork>();
  co_await with_network(network, [&]() -> Task<> {
    const Listener system_listener =
        co_await with_network(nullptr, [] { return Listener::bind("127.0.0.1:0"); });
    EXPECT_GE(system_listener.native_handle(), 0);
    EXPECT_EQ(get_current_network(), network);
  });
  EXPECT_EQ(get_current_network(), nullptr);
}

TEST(CustomNetwork, DescriptorExhaustionEvictsSilentConnection) {
  int report_count = 0;
  testing::TestRuntime runtime({.on_error = [&](const std::exception_ptr&) { ++report_count; }});
  const auto network = std::make_shared<MemoryNetwork>();
  runtime.block_on(with_network(network, [&]() -> Task<> {
    Server server(Listener::bind("127.0.0.7:7"), echo_lines);
    auto running = spawn(server.run());
    Stream silent = co_await connect("127.0.0.7:7");
    const Clock::time_point accept_time = Clock::now();
    Stream active = co_await connect("127.0.0.7:7");
    co_await active.write("first\n");
    EXPECT_EQ(co_await active.read_line(), "first"sv);

    network->accept_error = std::make_error_code(std::errc::too_many_files_open);
    Stream queued = co_await connect("127.0.0.7:7");
    EXPECT_EQ(CO_ERROR_OF(with_timeout(11s, silent.read_some())), std::errc::connection_reset);
    EXPECT_GE(Clock::now() - accept_time, 10s);
    co_await sleep_for(1s);
    network->accept_error.clear();
    for (Stream* client : {&active, &queued}) {
      co_await client->write("second\n");
      EXPECT_EQ(co_await client->read_line(), "second"sv);
    }
    server.drain();
    co_await running;
  }));
  EXPECT_EQ(report_count, 1);
}

}  // namespace
}  // namespace evco::test
