#include <evco/runtime/testing/gtest.h>
#include <evco/tests/net/tls/support.h>
#include <openssl/ssl.h>

#include <chrono>
#include <ctime>
#include <string>

namespace evco::test {
namespace {

using namespace std::chrono_literals;

enum class Outcome { kFullHandshake, kResumed, kFailed };

/// A server and a client with mutual TLS, each with an adjustable verification time.
class ResumptionPeers {
 public:
  struct Options {
    CertificateOptions server_certificate{};
    CertificateOptions client_certificate{};
    std::chrono::seconds session_timeout = 100h;
    std::size_t session_cache_size = tls::kDefaultSessionCacheSize;
    bool is_tls12 = false;
    SSL_verify_cb verify_callback = nullptr;
  };

  explicit ResumptionPeers(const Options& options)
      : server(make_server(options)), client(make_client(options)) {}

  Task<Outcome> connect(std::string name = "localhost") const {
    HandshakeResults ends = co_await run_handshake(server, client, name);
    if (!ends.client || !ends.server) co_return Outcome::kFailed;
    co_await expect_round_trip(*ends.client, *ends.server);  // Delivers TLS 1.3's tickets.
    const tls::Info info = tls::info(*ends.client).value();
    EXPECT_EQ(info.resumed, tls::info(*ends.server)->resumed);
    EXPECT_TRUE(info.peer_certificate);
    co_return info.resumed ? Outcome::kResumed : Outcome::kFullHandshake;
  }

  void set_server_time(std::chrono::seconds offset) const { set_time(server_context_, offset); }
  void set_client_time(std::chrono::seconds offset) const { set_time(client_context_, offset); }

 private:
  static void set_time(SSL_CTX* context, std::chrono::seconds offset) {
    X509_VERIFY_PARAM_set_time(SSL_CTX_get0_param(context), std::time(nullptr) + offset.count());
  }

  tls::Context make_server(const Options& options) {
    tls::ServerOptions settings =
        make_server_options(get_test_authority().issue(options.server_certificate));
    settings.client_ca_file = get_test_authority().certificate_file();
    settings.configure = [this, options](SSL_CTX* context) {
      server_context_ = context;
      SSL_CTX_set_timeout(context, options.session_timeout.count());
    };
    return tls::Context::server(settings);
  }

  tls::Context make_client(const Options& options) {
    const CertificateFiles files = get_test_authority().issue(options.client_certificate);
    tls::ClientOptions settings = make_client_options();
    settings.certificate_file = files.certificate_file;
    settings.key_file = files.key_file;
    settings.session_cache_size = options.session_cache_size;
    settings.configure = [this, options](SSL_CTX* context) {
      client_context_ = context;
      SSL_CTX_set_timeout(context, options.session_timeout.count());
      SSL_CTX_set_verify(context, SSL_VERIFY_PEER, options.verify_callback);
      if (options.is_tls12) use_tls12(context);
    };
    return tls::Context::client(settings);
  }

  SSL_CTX* server_context_ = nullptr;
  SSL_CTX* client_context_ = nullptr;

 public:
  const tls::Context server;
  const tls::Context client;
};

EVCO_TEST(TlsResumption, LaterConnectionsResumeUntilEitherSideReloads) {
  for (const bool is_tls12 : {false, true}) {
    const ResumptionPeers peers({.is_tls12 = is_tls12});
    for (const tls::Context* context : {&peers.client, &peers.server}) {
      EXPECT_EQ(co_await peers.connect(), Outcome::kFullHandshake);
      for (int count = 0; count < 4; ++count)
        EXPECT_EQ(co_await peers.connect(), Outcome::kResumed);
      context->reload();
    }
    EXPECT_EQ(co_await peers.connect(), Outcome::kFullHandshake);
  }
}

EVCO_TEST(TlsResumption, SessionIsOfferedOnlyToVerifiedName) {
  const ResumptionPeers peers({});
  EXPECT_EQ(co_await peers.connect("localhost"), Outcome::kFullHandshake);
  EXPECT_EQ(co_await peers.connect("other.test"), Outcome::kFailed);
  EXPECT_EQ(co_await peers.connect("127.0.0.1"), Outcome::kFullHandshake);
  EXPECT_EQ(co_await peers.connect("127.0.0.2"), Outcome::kFailed);
  EXPECT_EQ(co_await peers.connect("LocalHost."), Outcome::kResumed);
}

EVCO_TEST(TlsResumption, FullCacheEvictsOldestSession) {
  const ResumptionPeers peers({.session_cache_size = 1});
  EXPECT_EQ(co_await peers.connect("localhost"), Outcome::kFullHandshake);
  EXPECT_EQ(co_await peers.connect("127.0.0.1"), Outcome::kFullHandshake);
  EXPECT_EQ(co_await peers.connect("127.0.0.1"), Outcome::kResumed);
  EXPECT_EQ(co_await peers.connect("localhost"), Outcome::kFullHandshake);
}

EVCO_TEST(TlsResumption, EmptyCacheOrVerifyCallbackDisablesResumption) {
  const ResumptionPeers no_cache({.session_cache_size = 0});
  const ResumptionPeers callback({.verify_callback = [](int ok, X509_STORE_CTX*) { return ok; }});
  for (const ResumptionPeers* peers : {&no_cache, &callback, &no_cache, &callback}) {
    EXPECT_EQ(co_await peers->connect(), Outcome::kFullHandshake);
  }
}

EVCO_TEST(TlsResumption, RenewedTicketExpiresWithPeerCertificate) {
  for (const bool is_tls12 : {false, true}) {
    const ResumptionPeers old_client(
        {.client_certificate = {.valid_until = 2h}, .is_tls12 = is_tls12});
    const ResumptionPeers old_server(
        {.server_certificate = {.valid_until = 2h}, .is_tls12 = is_tls12});
    for (const auto& [elapsed, expected] :
         {std::pair(0h, Outcome::kFullHandshake), std::pair(1h, Outcome::kResumed),
          std::pair(3h, Outcome::kFailed)}) {
      old_client.set_server_time(elapsed);
      old_server.set_client_time(elapsed);
      EXPECT_EQ(co_await old_client.connect(), expected) << elapsed.count();
      EXPECT_EQ(co_await old_server.connect(), expected) << elapsed.count();
    }
  }
}

EVCO_TEST(TlsResumption, RenewedTicketExpiresAtTimeoutFromFullHandshake) {
  for (const auto set_time :
       {&ResumptionPeers::set_server_time, &ResumptionPeers::set_client_time}) {
    const ResumptionPeers peers({.session_timeout = 3h});
    for (const auto& [elapsed, expected] :
         {std::pair(0h, Outcome::kFullHandshake), std::pair(2h, Outcome::kResumed),
          std::pair(4h, Outcome::kFullHandshake), std::pair(5h, Outcome::kResumed)}) {
      (peers.*set_time)(elapsed);
      EXPECT_EQ(co_await peers.connect(), expected) << elapsed.count();
    }
  }
}

}  // namespace
}  // namespace evco::test
