#include <evco/evco.h>

#include <chrono>
#include <format>
#include <iostream>
#include <memory>
#include <string>

using namespace std::chrono_literals;

// [echo]
evco::Task<> udp_echo(evco::UdpSocket socket) {
  while (true) {
    const evco::Datagram request = co_await socket.receive();
    co_await socket.reply(request, request.data);
  }
}
// [/echo]

// [client]
evco::Task<std::string> send_request(evco::Address server, std::string request) {
  auto socket = evco::UdpSocket::connect(server);
  co_await socket.send(request);
  const evco::Datagram response = co_await evco::with_timeout(1s, socket.receive());
  co_return std::string(response.data);
}
// [/client]

evco::Task<> batch_echo(evco::UdpSocket socket) {
  // [batches]
  while (true) {
    const evco::DatagramBatch batch = co_await socket.receive_many();
    co_await socket.reply_many(batch);
  }
  // [/batches]
}

// [network]
evco::Task<> run_on_network(std::shared_ptr<evco::Network> network) {
  co_await evco::with_network(network, [] { return udp_echo(evco::UdpSocket::bind("0.0.0.0:7")); });
}
// [/network]

evco::Task<> use_names() {
  // [connect]
  evco::Stream database = co_await evco::with_timeout(5s, evco::connect("db.example.com:5432"));
  // [/connect]

  // [connect-from]
  evco::Stream replica = co_await evco::connect_from("192.0.2.7:0", "replica.example.com:5432");
  // [/connect-from]

  // [resolve]
  const evco::ResolveOptions options{.servers = {"127.0.0.1:8600"}};
  for (const evco::Address& address : co_await evco::resolve("db.example.com:5432", options)) {
    std::cout << std::format("{}\n", address);
  }
  // [/resolve]
}
