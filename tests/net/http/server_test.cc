// The server on loopback sockets.

#include <atomic>
#include <stdexcept>
#include <string>

#include <evco/tests/net/http/support.h>
#include <evco/tests/net/support.h>
#include <evco/tests/net/tls/certificates.h>

namespace evco::http {
namespace {

using namespace std::literals;
using test::read_response;

constexpr std::string_view kRootRequest = "GET / HTTP/1.1\r\nHost: h\r\n\r\n";

/// A server whose connections are all on the test's loop.
struct RunningServer {
  explicit RunningServer(const Handler& handler, ServerOptions options = {})
      : server(create_server(Listener::bind("127.0.0.1:0"), handler,
                             use_first_loop(std::move(options)))),
        task(spawn(server.run())) {}

  static ServerOptions use_first_loop(ServerOptions options) {
    options.server.loops = {0};
    options.server.drain_timeout = 1h;
    return options;
  }

  Task<Stream> send_request(std::string_view request) const {
    Stream client = co_await connect(server.local_address());
    co_await client.write(request);
    co_await client.flush();
    co_return client;
  }

  Task<> drain_and_wait() {
    server.drain();
    co_await with_timeout(20s, task);
  }

  evco::Server server;
  JoinHandle<> task;
};

Task<> wait_until_cancelled(Event& started, Event& cancelled) {
  started.set();
  try {
    co_await sleep_for(1h);
  } catch (const Cancelled&) {
    cancelled.set();
    throw;
  }
}

EVCO_REAL_TIME_TEST(HttpServer, CloseOrResetCancelsTheHandler) {
  Event started;
  Event cancelled;
  RunningServer running([&](Request& /*request*/) -> Task<Response> {
    co_await wait_until_cancelled(started, cancelled);
    co_return Response();
  });
  for (const bool should_reset : {false, true}) {
    started.reset();
    cancelled.reset();
    Stream client = co_await running.send_request(kRootRequest);
    co_await started.wait();
    if (should_reset) client.abort();
    client = {};
    co_await with_timeout(20s, cancelled.wait());
  }
  co_await running.drain_and_wait();
}

EVCO_REAL_TIME_TEST(HttpServer, CloseCancelsAHandlerThatLeavesTheBodyUnread) {
  Event started;
  Event cancelled;
  RunningServer running([&](Request& /*request*/) -> Task<Response> {
    co_await wait_until_cancelled(started, cancelled);
    co_return Response();
  });
  for (const char* field : {"Accept: */*", "Expect: 100-continue"}) {
    started.reset();
    cancelled.reset();
    Stream client = co_await running.send_request(
        std::format("POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 9\r\n{}\r\n\r\npart", field));
    co_await started.wait();
    client = {};
    co_await with_timeout(20s, cancelled.wait());
  }
  co_await running.drain_and_wait();
}

EVCO_REAL_TIME_TEST(HttpServer, HalfCloseBeforeContinueLeavesTheResponseValid) {
  Event release;
  RunningServer running([&](Request& request) -> Task<Response> {
    co_await release.wait();
    co_return co_await test::echo_body(request);
  });
  Stream client = co_await running.send_request(
      "POST / HTTP/1.1\r\nHost: h\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n"
      "4\r\nbody\r\n0\r\n\r\n");
  co_await client.shutdown_write();
  co_await with_timeout(20s, client.fill(1));  // The server has seen the end of its input.
  release.set();
  EXPECT_EQ((co_await read_response(client)).status, 100);
  EXPECT_EQ((co_await read_response(client)).body, "body");
  co_await running.drain_and_wait();
}

EVCO_REAL_TIME_TEST(HttpServer, DisconnectCancelsAnIdleProducer) {
  Event started;
  Event cancelled;
  RunningServer running([&](Request& /*request*/) {
    return Response::event_stream(
        [&](EventWriter& /*events*/) { return wait_until_cancelled(started, cancelled); },
        {.heartbeat_interval = 30ms});
  });
  Stream client = co_await running.send_request(kRootRequest);
  co_await client.read_until("\r\n\r\n");
  client = {};
  co_await with_timeout(20s, cancelled.wait());
  co_await running.drain_and_wait();
}

EVCO_REAL_TIME_TEST(HttpServer, HalfCloseDoesNotCancelTheHandler) {
  Event release;
  RunningServer running([&](Request& /*request*/) -> Task<Response> {
    co_await release.wait();
    co_return Response::text("done");
  });
  Stream client = co_await running.send_request(kRootRequest);
  co_await client.write(kRootRequest);
  co_await client.shutdown_write();
  co_await client.fill(1);  // The server has seen the end of its input.
  co_await sleep_for(30ms);
  release.set();
  EXPECT_EQ((co_await read_response(client)).body, "done");
  EXPECT_EQ((co_await read_response(client)).body, "done");
  co_await running.drain_and_wait();
}

EVCO_REAL_TIME_TEST(HttpServer, Early413ReachesAClientThatIsStillUploading) {
  RunningServer running(test::echo_body);
  Stream client = co_await running.send_request(
      "POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 33554432\r\n\r\n");
  for (int index = 0; index < 8; ++index)
    co_await client.write(test::get_test_payload(4 * test::kMiB));
  EXPECT_EQ((co_await read_response(client)).status, 413);
  co_await running.drain_and_wait();
}

EVCO_REAL_TIME_TEST(HttpServer, DrainEndsEveryKindOfConnection) {
  Event started;
  Event release;
  Router router;
  router.get("/", test::echo_body)
      .get("/slow",
           [&](Request& /*request*/) -> Task<Response> {
             started.set();
             co_await release.wait();
             co_return Response::text("done");
           })
      .get("/events",
           [](Request& /*request*/) {
             return Response::event_stream(
                 [](EventWriter& /*events*/) -> Task<> { co_await sleep_for(1h); });
           })
      .get("/upgrade", [](Request& /*request*/) {
        return Response::upgrade("p", [](Stream stream) -> Task<> {
          co_await stream.draining();
          co_await stream.write("bye");
        });
      });
  RunningServer running(router);
  Stream silent = co_await running.send_request("");
  Stream idle = co_await running.send_request(kRootRequest);
  Stream slow = co_await running.send_request("GET /slow HTTP/1.1\r\nHost: h\r\n\r\n");
  Stream events = co_await running.send_request("GET /events HTTP/1.1\r\nHost: h\r\n\r\n");
  Stream upgraded = co_await running.send_request(
      "GET /upgrade HTTP/1.1\r\nHost: h\r\nConnection: upgrade\r\nUpgrade: p\r\n\r\n");
  co_await when_all(read_response(idle), started.wait(), events.fill(1), read_response(upgraded));

  running.server.drain();
  EXPECT_EQ(co_await test::read_all(silent), "");
  EXPECT_EQ(co_await test::read_all(idle), "");
  EXPECT_FALSE((co_await read_response(events)).is_truncated);
  EXPECT_EQ(co_await test::read_all(upgraded), "bye");
  release.set();
  const auto response = co_await read_response(slow);
  EXPECT_EQ(response.body, "done");
  EXPECT_EQ(response.get_header("connection"), "close");
  co_await running.drain_and_wait();
}

EVCO_REAL_TIME_TEST(HttpServer, ShortFileBreaksTheBodyAndIsReported) {
  test::ErrorLog errors;
  RunningServer running(
      [](Request& /*request*/) {
        return Response::file(test::create_temporary_file("four"), 0, 5);
      },
      errors.create_options());
  Stream client = co_await running.send_request(kRootRequest);
  const auto response = co_await as_result(read_response(client));
  EXPECT_TRUE(!response || response->is_truncated);
  co_await running.drain_and_wait();
  EXPECT_EQ(errors.messages.size(), 1);
}

EVCO_REAL_TIME_TEST(HttpServer, ProxyHeaderPrecedesTlsAndSetsThePeer) {
  const test::Authority authority;
  const test::CertificateFiles files = authority.issue();
  test::ErrorLog errors;
  ServerOptions options = errors.create_options();
  options.tls = tls::Context::server(
      {.certificate_file = files.certificate_file, .key_file = files.key_file});
  options.proxy_protocol = true;
  RunningServer running(
      [](Request& request) {
        return Response::text(request.get_peer_address().to_string() + " " +
                              request.get_connection().tls->server_name);
      },
      options);
  const tls::Context context = tls::Context::client({.ca_file = authority.certificate_file()});
  Stream client = co_await running.send_request("PROXY TCP4 192.0.2.1 192.0.2.2 1000 443\r\n");
  client = co_await tls::connect(std::move(client), context, "localhost");
  co_await client.write(kRootRequest);
  EXPECT_EQ((co_await read_response(client)).body, "192.0.2.1:1000 localhost");

  Stream direct_client = co_await running.send_request(kRootRequest);
  EXPECT_FALSE(co_await as_result(read_response(direct_client)));
  const Stream silent_client = co_await running.send_request("");
  co_await running.drain_and_wait();
  EXPECT_EQ(errors.messages, std::vector<std::string>(1, "the PROXY protocol header is missing"));
}

TEST(HttpServer, ZeroLimitIsRefused) {
  EXPECT_THROW(
      create_server(Listener::bind("127.0.0.1:0"), test::echo_body, {.max_field_count = 0}),
      std::invalid_argument);
}

}  // namespace
}  // namespace evco::http
