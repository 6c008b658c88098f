// TLS as a stream: the conformance suite, upgrading, and the ways a connection can end.

#include <evco/evco.h>
#include <evco/tests/net/stream/conformance.h>
#include <evco/tests/net/support.h>
#include <evco/tests/net/tls/support.h>
#include <evco/tests/support/wait.h>
#include <malloc.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <set>
#include <vector>

namespace evco::test {
namespace {

using namespace std::chrono_literals;
using tls::Context;

Task<StreamPair> tls_over_tcp() { co_return co_await make_tls_pair(co_await connect_pair()); }
Task<StreamPair> tls_over_memory() { return make_tls_pair(Stream::pair()); }

INSTANTIATE_TEST_SUITE_P(Tls, StreamConformance,
                         ::testing::Values(StreamKind{"OverTcp", tls_over_tcp},
                                           StreamKind{"OverMemory", tls_over_memory}),
                         ::testing::PrintToStringParamName());

/// Puts bytes on the socket behind TLS's back.
Task<> send_raw(Stream& stream, std::string_view bytes) {
  co_await stream.flush();
  CO_ASSERT_EQ(::send(stream.native_handle(), bytes.data(), bytes.size(), MSG_NOSIGNAL),
               std::ssize(bytes));
}

Task<> exchange(Stream& first, Stream& second, std::size_t size) {
  co_await when_all(first.write(get_test_payload(size)), second.write(get_test_payload(size, 1)),
                    expect_bytes(second, get_test_payload(size)),
                    expect_bytes(first, get_test_payload(size, 1)));
}

/// For `configure`: counts the messages of one content type that arrive, by their first byte.
template <int ContentType, unsigned char FirstByte>
auto count_messages(int& count) {
  return [&count](SSL_CTX* context) {
    SSL_CTX_set_msg_callback_arg(context, &count);
    SSL_CTX_set_msg_callback(context, [](int sent, int /*version*/, int type, const void* message,
                                         std::size_t /*size*/, SSL* /*session*/, void* counter) {
      if (sent == 0 && type == ContentType &&
          *static_cast<const unsigned char*>(message) == FirstByte) {
        ++*static_cast<int*>(counter);
      }
    });
  };
}

/// For `configure`: notes each session that the context makes.
auto collect_sessions(std::set<SSL*>& sessions) {
  return [&sessions](SSL_CTX* context) {
    SSL_CTX_set_msg_callback_arg(context, &sessions);
    SSL_CTX_set_msg_callback(context,
                             [](int, int, int, const void*, std::size_t, SSL* session, void* all) {
                               static_cast<std::set<SSL*>*>(all)->insert(session);
                             });
  };
}

// The handshake.

EVCO_TEST(TlsHandshake, PlainTextPeerFailsImmediately) {
  StreamPair streams = Stream::pair();
  co_await streams.first.write("hi\n");
  const Clock::time_point start = Clock::now();
  Result<Stream> result =
      co_await as_result(tls::accept(std::move(streams.second), get_server_context()));
  EXPECT_TRUE(is_error(result.exception(), tls::Errc::not_tls, "plain text"));
  EXPECT_EQ(co_await streams.first.read_some(), std::nullopt);

  streams = Stream::pair();
  co_await streams.second.write("220 mail.test ready\r\n");
  result =
      co_await as_result(tls::connect(std::move(streams.first), get_client_context(), "localhost"));
  EXPECT_TRUE(is_error(result.exception(), tls::Errc::not_tls));
  EXPECT_LT(Clock::now() - start, 1s);  // Virtual time: neither has waited for a timeout.
}

EVCO_TEST(TlsHandshake, ClosedPeerThrowsUnexpectedEof) {
  StreamPair streams = Stream::pair();
  co_await streams.first.close();
  const Result<Stream> result =
      co_await as_result(tls::accept(std::move(streams.second), get_server_context()));
  EXPECT_TRUE(is_error(result.exception(), Errc::unexpected_eof, "TLS handshake with"));
}

EVCO_TEST(TlsHandshake, SlowInputTimesOutByDefault) {
  const CertificateFiles files = get_test_authority().issue();
  const Context server = Context::server({files.certificate_file, files.key_file});
  StreamPair streams = Stream::pair();
  co_await streams.first.write(std::string_view("\x16\x03\x01\x10\x00", 5));
  const auto trickle = [&streams]() -> Task<> {
    while (true) {
      co_await sleep_for(3s);
      co_await streams.first.write("x");
    }
  };
  const Clock::time_point start = Clock::now();
  const auto outcome =
      co_await as_result(when_any(tls::accept(std::move(streams.second), server), trickle()));
  EXPECT_THROW(outcome.value(), TimedOut);
  EXPECT_EQ(outcome.message().find("TLS handshake with"), 0U);
  EXPECT_EQ(Clock::now() - start, 10s);
  EXPECT_EQ(co_await streams.first.read_some(), std::nullopt);
}

EVCO_TEST(TlsHandshake, ClientUsesItsOwnTimeout) {
  tls::ClientOptions options = make_client_options();
  options.handshake_timeout = 2s;
  StreamPair streams = Stream::pair();
  const Clock::time_point start = Clock::now();
  EXPECT_EQ(
      CO_ERROR_OF(tls::connect(std::move(streams.first), Context::client(options), "localhost")),
      std::errc::timed_out);
  EXPECT_EQ(Clock::now() - start, 2s);
}

EVCO_TEST(TlsHandshake, CancellationClosesConnection) {
  StreamPair streams = Stream::pair();
  Task<Stream> accepting = tls::accept(std::move(streams.second), get_server_context());
  EXPECT_FALSE(co_await try_with_timeout(1s, accepting));
  EXPECT_EQ(co_await streams.first.read_some(), std::nullopt);
}

EVCO_SHUFFLED_TEST(TlsHandshake, BytewiseTransferSucceeds) {
  StreamPair streams = co_await make_tls_pair(Stream::pair(1));
  co_await exchange(streams.first, streams.second, 100);
}

EVCO_REAL_TIME_TEST(TlsHandshake, CallFromAnotherLoopSucceeds) {
  StreamPair plain = co_await connect_pair();
  co_await expect_round_trip(plain.first, plain.second);
  StreamPair streams = co_await run_on(get_loop(1), make_tls_pair(std::move(plain)));
  co_await expect_round_trip(streams.first, streams.second);
}

// Upgrading an open stream.

EVCO_TEST(TlsUpgrade, EarlierOutputIsPlainTextAndTimeoutsRemain) {
  StreamPair streams = Stream::pair();
  const auto server = [&streams]() -> Task<> {
    EXPECT_EQ(co_await streams.second.read_line(), "STARTTLS");
    streams.second.set_read_timeout(5s);
    const Stream::Cork cork = streams.second.cork();
    co_await streams.second.write("go ahead\n");
    streams.second = co_await tls::accept(std::move(streams.second), get_server_context());
  };
  const auto client = [&streams]() -> Task<> {
    co_await streams.first.write("STARTTLS\n");
    EXPECT_EQ(co_await streams.first.read_line(), "go ahead");
    streams.first =
        co_await tls::connect(std::move(streams.first), get_client_context(), "localhost");
  };
  co_await when_all(server(), client());
  EXPECT_EQ(CO_ERROR_OF(streams.second.read_some()), std::errc::timed_out);
  co_await expect_round_trip(streams.first, streams.second);
}

EVCO_TEST(TlsUpgrade, BufferedPlainTextIsNeverReturnedAsProtectedData) {
  StreamPair plain = Stream::pair();
  co_await plain.first.write("STARTTLS\nDELETE everything\n");
  EXPECT_EQ(co_await plain.second.read_line(), "STARTTLS");
  const HandshakeResults streams = co_await run_handshake(
      get_server_context(), get_client_context(), "localhost", std::move(plain));
  EXPECT_TRUE(is_error(streams.server.exception(), tls::Errc::not_tls));
  EXPECT_FALSE(streams.client);
}

EVCO_TEST(TlsUpgrade, AcceptAfterFillSucceeds) {
  StreamPair plain = Stream::pair();
  auto client = spawn(tls::connect(std::move(plain.first), get_client_context(), "localhost"));
  CO_ASSERT_TRUE(co_await plain.second.fill(1));
  EXPECT_EQ(plain.second.buffered()[0], '\x16');
  Stream remote = co_await tls::accept(std::move(plain.second), get_server_context());
  Stream local = co_await client;
  co_await expect_round_trip(local, remote);
}

EVCO_TEST(TlsUpgrade, NestedTlsSucceeds) {
  StreamPair streams = co_await make_tls_pair(co_await make_tls_pair(Stream::pair(1000)));
  co_await exchange(streams.first, streams.second, 200 * kKiB);
  co_await streams.first.shutdown_write();
  EXPECT_EQ(co_await streams.second.read_some(), std::nullopt);
}

// The upper layer's read budget ends inside the lower layer's last record, when the socket is
// empty.
EVCO_REAL_TIME_TEST(TlsUpgrade, NestedTlsDeliversInputBufferedInTheLowerLayer) {
  StreamPair plain = co_await connect_pair(make_unique_unix_address());
  plain.first.set_options({.send_buffer = kMiB});
  StreamPair streams = co_await make_tls_pair(co_await make_tls_pair(std::move(plain)));
  std::string buffer(128 * kKiB, '\0');
  for (std::size_t size = 80 * kKiB; size <= buffer.size(); size += 2 * kKiB) {
    co_await streams.first.write(get_test_payload(size));
    co_await streams.first.flush();
    for (std::size_t received_size = 0; received_size < size;) {
      received_size += co_await with_timeout(5s, streams.second.read(buffer));
    }
  }
}

// Records.

EVCO_REAL_TIME_TEST(TlsRecords, BothSidesSend16MbThroughTinyBuffersAndChangeKeysOnTheWay) {
  int updates_at_server = 0;
  int updates_at_client = 0;
  tls::ServerOptions server = make_server_options();
  tls::ClientOptions client = make_client_options();
  server.records_per_key = client.records_per_key = 400;
  server.configure = count_messages<SSL3_RT_HANDSHAKE, SSL3_MT_KEY_UPDATE>(updates_at_server);
  client.configure = count_messages<SSL3_RT_HANDSHAKE, SSL3_MT_KEY_UPDATE>(updates_at_client);
  // Not TCP, where such small buffers make each step wait for a delayed acknowledgement.
  StreamPair plain = co_await connect_pair(make_unique_unix_address());
  plain.first.set_options({.send_buffer = 4096, .receive_buffer = 4096});
  plain.second.set_options({.send_buffer = 4096, .receive_buffer = 4096});
  StreamPair streams =
      co_await make_tls_pair(std::move(plain), Context::server(server), Context::client(client));
  for (int part = 0; part < 4; ++part) co_await exchange(streams.first, streams.second, 4 * kMiB);
  EXPECT_EQ(updates_at_server, 2);
  EXPECT_EQ(updates_at_client, 2);
}

EVCO_TEST(TlsRecords, SmallWritesAndPartsShareRecords) {
  int records = 0;
  tls::ServerOptions server = make_server_options();
  server.configure = count_messages<SSL3_RT_HEADER, SSL3_RT_APPLICATION_DATA>(records);
  StreamPair streams = co_await make_tls_pair(Stream::pair(), Context::server(server));
  records = 0;
  for (std::size_t index = 0; index < 16; ++index)
    co_await streams.first.write(get_test_payload(10, 10 * index));
  co_await expect_bytes(streams.second, get_test_payload(160));
  EXPECT_EQ(records, 1);
  co_await streams.first.write(get_test_payload(10), get_test_payload(20'000, 10),
                               get_test_payload(10, 20'010));
  co_await expect_bytes(streams.second, get_test_payload(20'020));
  EXPECT_EQ(records, 3);
}

EVCO_TEST(TlsRecords, WriteDuringPartialTicketSucceeds) {
  // The ticket holds the client's certificate, and so spans several small records.
  const CertificateFiles files = get_test_authority().issue({.names = {50, "client.test"}});
  tls::ServerOptions server = make_server_options();
  server.client_ca_file = get_test_authority().certificate_file();
  server.configure = [](SSL_CTX* context) { SSL_CTX_set_max_send_fragment(context, 512); };
  tls::ClientOptions client = make_client_options();
  client.certificate_file = files.certificate_file;
  client.key_file = files.key_file;
  StreamPair streams =
      co_await make_tls_pair(Stream::pair(600), Context::server(server), Context::client(client));

  co_await streams.second.write("greeting\n");
  // The server's output is stuck, so this read stops after the first record of the ticket.
  EXPECT_FALSE(co_await try_with_timeout(0s, streams.first.read_some()));
  co_await streams.first.write("request\n");
  EXPECT_EQ(co_await streams.second.read_line(), "request");
  EXPECT_EQ(co_await streams.first.read_line(), "greeting");
}

EVCO_TEST(TlsRecords, IdleStreamHoldsNoRecordBuffer) {
  if (evco::test::kSanitized) co_return;  // The sanitizers' allocators keep no such count.
  std::set<SSL*> sessions;
  tls::ServerOptions server = make_server_options();
  tls::ClientOptions client = make_client_options();
  server.configure = client.configure = collect_sessions(sessions);
  const std::pair contexts(Context::server(server), Context::client(client));

  constexpr std::size_t kPairs = 20;
  std::vector<StreamPair> pairs;
  std::size_t before = 0;
  for (std::size_t made = 0; made <= kPairs; ++made) {
    pairs.push_back(co_await make_tls_pair(Stream::pair(), contexts.first, contexts.second));
    StreamPair& streams = pairs.back();
    co_await exchange(streams.first, streams.second, 20 * kKiB);
    co_await try_with_timeout(1s, when_all(streams.first.read_some(), streams.second.read_some()));
    if (made == 0) before = mallinfo2().uordblks;  // The first has filled the caches.
  }
  const std::size_t idle = mallinfo2().uordblks;
  // The session and the peer's certificate take from 20 to 30 KiB, and one of evco's buffers 32.
  EXPECT_LT((idle - before) / (2 * kPairs), 40 * kKiB);
  EXPECT_EQ(sessions.size(), 2 * pairs.size());
  for (SSL* const session : sessions) EXPECT_EQ(SSL_free_buffers(session), 1);
  EXPECT_GT(mallinfo2().uordblks + 16 * kKiB, idle) << "OpenSSL had buffers to free";
}

EVCO_REAL_TIME_TEST(TlsRecords, EndlessControlMessagesStarveNoOtherTask) {
  std::set<SSL*> sessions;
  int updates = 0;
  tls::ServerOptions server = make_server_options();
  tls::ClientOptions client = make_client_options();
  server.configure = count_messages<SSL3_RT_HANDSHAKE, SSL3_MT_KEY_UPDATE>(updates);
  client.configure = collect_sessions(sessions);
  StreamPair streams = co_await make_tls_pair(co_await connect_pair(), Context::server(server),
                                              Context::client(client));
  co_await expect_round_trip(streams.first, streams.second);

  constexpr int kUpdates = 4000;
  for (int sent = 0; sent < kUpdates; ++sent) {
    SSL_key_update(*sessions.begin(), SSL_KEY_UPDATE_REQUESTED);
    CO_ASSERT_EQ(SSL_do_handshake(*sessions.begin()), 1);
  }
  co_await streams.first.write("after\n");
  co_await streams.first.flush();
  const auto interrupt = [&]() -> Task<> {
    while (updates == 0) co_await yield();
    EXPECT_LT(updates, kUpdates);
  };
  EXPECT_EQ(std::get<0>(co_await when_all(streams.second.read_line(), interrupt())), "after");
  EXPECT_EQ(updates, kUpdates);
  co_await expect_round_trip(streams.second, streams.first);
}

EVCO_TEST(TlsRecords, UnreadRenegotiationAlertsAreBounded) {
  std::set<SSL*> sessions;
  tls::ServerOptions server = make_server_options();
  server.configure = [&sessions](SSL_CTX* context) {
    collect_sessions(sessions)(context);
    use_tls12(context);
    SSL_CTX_clear_options(context, SSL_OP_NO_RENEGOTIATION);
  };
  StreamPair streams = co_await make_tls_pair(Stream::pair(), Context::server(server));
  for (int sent = 0; sent < 20'000; ++sent) {
    SSL_renegotiate(*sessions.begin());
    CO_ASSERT_EQ(SSL_do_handshake(*sessions.begin()), 1);
  }
  const auto outcome =
      co_await as_result(when_all(streams.second.flush(), streams.first.read_some()));
  EXPECT_TRUE(is_error(outcome.exception(), tls::Errc::protocol_error, "does not read"));
  streams.second.abort();
}

// Endings.

EVCO_REAL_TIME_TEST(TlsClose, CloseWithoutCloseNotifyThrowsUnexpectedEof) {
  // Between two records, and inside one.
  for (const std::string_view rest : {"", "\x17\x03\x03\x01\x01partial"}) {
    StreamPair streams = co_await tls_over_tcp();
    co_await streams.first.write("whole\nunfinished");
    co_await send_raw(streams.first, rest);
    shutdown(streams.first.native_handle(), SHUT_WR);
    EXPECT_EQ(co_await streams.second.read_line(), "whole");
    for (int attempt = 0; attempt < 2; ++attempt) {
      const auto line = co_await as_result(streams.second.read_line());
      EXPECT_TRUE(is_error(line.exception(), Errc::unexpected_eof, "close_notify"));
    }
  }
}

EVCO_REAL_TIME_TEST(TlsClose, CorruptRecordFailsOnlyItsConnection) {
  StreamPair healthy = co_await tls_over_tcp();
  StreamPair damaged = co_await tls_over_tcp();
  co_await damaged.first.write("before\n");
  co_await send_raw(damaged.first, "\x17\x03\x03\x01\x01" + std::string(0x101, 'x'));
  EXPECT_EQ(co_await damaged.second.read_line(), "before");
  const auto line = co_await as_result(damaged.second.read_line());
  EXPECT_TRUE(is_error(line.exception(), tls::Errc::protocol_error, "bad record mac"));
  EXPECT_EQ(ERR_peek_error(), 0U);
  EXPECT_EQ(CO_ERROR_OF(damaged.first.read_some()), tls::Errc::protocol_error);
  EXPECT_EQ(CO_ERROR_OF(damaged.second.write(get_test_payload(20 * kKiB))),
            tls::Errc::protocol_error);

  // Nor does an error that other code has left in OpenSSL's queue matter.
  ERR_raise(ERR_LIB_SSL, SSL_R_BAD_LENGTH);
  co_await exchange(healthy.first, healthy.second, 100 * kKiB);
  co_await healthy.first.shutdown_write();
  ERR_raise(ERR_LIB_SSL, SSL_R_BAD_LENGTH);
  EXPECT_EQ(co_await healthy.second.read_some(), std::nullopt);
}

EVCO_REAL_TIME_TEST(TlsClose, WriteToResetPeerThrowsWithoutSigpipe) {
  StreamPair streams = co_await tls_over_tcp();
  co_await expect_round_trip(streams.first, streams.second);
  streams.first.abort();
  // A send raises SIGPIPE only once the reset itself has been reported.
  co_await wait_readable(streams.second.native_handle());
  char byte = 0;
  EXPECT_EQ(recv(streams.second.native_handle(), &byte, 1, 0), -1);
  EXPECT_EQ(CO_ERROR_OF(streams.second.write(get_test_payload(kSocketOverflowSize))),
            std::errc::broken_pipe);
}

EVCO_REAL_TIME_TEST(TlsClose, CloseAfterPeerCloseSucceeds) {
  std::vector<StreamPair> kinds;
  kinds.push_back(co_await connect_pair());
  kinds.push_back(co_await connect_pair(make_unique_unix_address()));
  kinds.push_back(Stream::pair());
  for (StreamPair& plain : kinds) {
    StreamPair streams = co_await make_tls_pair(std::move(plain));
    co_await expect_round_trip(streams.first, streams.second);
    co_await streams.first.close();
    co_await async_wait_until([&streams] { return !tls::info(streams.first); });
    EXPECT_EQ(co_await streams.second.read_some(), std::nullopt);
    EXPECT_EQ(CO_ERROR_OF(streams.second.close()), std::error_code());
  }
}

EVCO_TEST(TlsClose, ClientCloseBeforeTicketsIsNoError) {
  StreamPair plain = Stream::pair();
  auto server = spawn(tls::accept(std::move(plain.second), get_server_context()));
  Stream client = co_await tls::connect(std::move(plain.first), get_client_context(), "localhost");
  co_await client.write("all there is");
  co_await client.flush();
  co_await client.close();
  EXPECT_FALSE(tls::info(client));
  Stream accepted = co_await server;
  co_await sleep_for(1s);
  EXPECT_EQ(co_await read_all(accepted), "all there is");
  co_await accepted.close();
}

EVCO_TEST(TlsClose, Tls12CanHalfCloseToo) {
  tls::ClientOptions client = make_client_options();
  client.configure = use_tls12;
  client.records_per_key = 1;  // TLS 1.2 has no such message.
  StreamPair streams =
      co_await make_tls_pair(Stream::pair(), get_server_context(), Context::client(client));
  co_await write_and_shutdown(streams.first, get_test_payload(40 * kKiB));
  EXPECT_TRUE(co_await read_all(streams.second) == get_test_payload(40 * kKiB));
  co_await write_and_shutdown(streams.second, "reply");
  EXPECT_EQ(co_await read_all(streams.first), "reply");
}

// On a server.

EVCO_REAL_TIME_TEST(TlsServer, ConnectionIsCountedAndDrainedAndHandshakeErrorIsReported) {
  const Channel<std::string> errors(4);
  const auto handler = [](Stream client) -> Task<> {
    client = co_await tls::accept(std::move(client), get_server_context());
    while (co_await client.next_request()) co_await client.write(*co_await client.read_some());
    co_await client.write("goodbye");
  };
  ServerOptions options;
  options.on_error = [errors](std::exception_ptr error, const Address& /*peer*/) {
    EXPECT_TRUE(is_error(error, tls::Errc::not_tls));
    EXPECT_TRUE(errors.try_send(describe_exception(error)));
  };
  Server server(Listener::bind("127.0.0.1:0"), handler, options);
  auto running = spawn(server.run());

  Stream good = co_await evco::connect(server.local_address());
  good = co_await tls::connect(std::move(good), get_client_context(), "localhost");
  Stream bad = co_await evco::connect(server.local_address());
  co_await bad.write("GET / HTTP/1.1\r\n\r\n");
  const std::string report = (co_await errors.receive()).value();
  EXPECT_EQ(report.find("TLS handshake with " + bad.local_address().to_string()), 0U) << report;
  co_await async_wait_until([&server] { return server.connections() == 1; });

  co_await good.write("still here\n");
  EXPECT_EQ(co_await good.read_line(), "still here");
  server.drain();
  EXPECT_EQ(co_await read_all(good), "goodbye");
  co_await running;
  EXPECT_EQ(server.connections(), 0U);
}

// Anything that reaches the runtime's `on_error` fails a test.
EVCO_REAL_TIME_TEST(TlsServer, SilentOrDisconnectedClientIsNotReported) {
  tls::ServerOptions options = make_server_options();
  options.handshake_timeout = 20ms;
  const auto handler = [context = Context::server(options)](Stream client) -> Task<> {
    co_await tls::accept(std::move(client), context);
    ADD_FAILURE() << "the handshake succeeded";
  };
  Server server(Listener::bind("127.0.0.1:0"), handler);
  auto running = spawn(server.run());
  for (const bool leaves : {false, true}) {
    Stream client = co_await evco::connect(server.local_address());
    if (leaves) co_await client.shutdown_write();
    EXPECT_EQ(co_await client.read_some(), std::nullopt);
  }
  server.drain();
  co_await running;
}

}  // namespace
}  // namespace evco::test
