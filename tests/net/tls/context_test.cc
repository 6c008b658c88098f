// The effect of a context's options on the handshake.

#include <evco/net/tls/detail/openssl.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/pool/blocking.h>
#include <evco/runtime/schedule.h>
#include <evco/runtime/testing/gtest.h>
#include <evco/tests/net/support.h>
#include <evco/tests/net/tls/support.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

namespace evco::test {
namespace {

using namespace std::chrono_literals;
using tls::Context;
using Names = std::vector<std::string>;

std::exception_ptr get_load_error(const tls::ServerOptions& options) {
  return capture_exception([&options] { Context::server(options); });
}

Context make_server_with(const CertificateOptions& certificate,
                         const Authority& issuer = get_test_authority()) {
  return Context::server(make_server_options(issuer.issue(certificate)));
}

Context make_client_with(const CertificateFiles& files, bool tls12 = false) {
  tls::ClientOptions options = make_client_options();
  options.certificate_file = files.certificate_file;
  options.key_file = files.key_file;
  if (tls12) options.configure = use_tls12;
  return Context::client(options);
}

Context make_verifying_server(bool optional = false) {
  tls::ServerOptions options = make_server_options();
  options.client_ca_file = get_test_authority().certificate_file();
  options.client_certificate_optional = optional;
  return Context::server(options);
}

Task<std::string> get_served_subject(Context server, std::string name = "localhost") {
  const HandshakeResults ends =
      co_await run_handshake(server, Context::client({.insecure_skip_verification = true}), name);
  co_return tls::info(*ends.client)->peer_certificate->subject;
}

void overwrite_file(const std::string& file, const std::string& source) {
  std::filesystem::copy_file(source, file, std::filesystem::copy_options::overwrite_existing);
}

TEST(TlsFiles, LoadErrorNamesFileAndCause) {
  const auto [certificate, key] = get_test_authority().issue();
  const std::string other_key = get_test_authority().issue().key_file;
  const std::string missing = certificate + ".missing";
  const std::string text = write_temporary_file("hello\n");
  EXPECT_TRUE(is_error(get_load_error({missing, key}), tls::Errc::unreadable_certificate,
                       missing + "\": No such file"));
  EXPECT_TRUE(is_error(get_load_error({text, key}), tls::Errc::unreadable_certificate, "PEM"));
  EXPECT_TRUE(is_error(get_load_error({key, certificate}), tls::Errc::unreadable_certificate, key));
  EXPECT_TRUE(is_error(get_load_error({certificate, missing}), tls::Errc::unreadable_key,
                       missing + "\": No such file"));
  EXPECT_TRUE(is_error(get_load_error({certificate, text}), tls::Errc::unreadable_key, "PEM"));
  EXPECT_TRUE(is_error(get_load_error({certificate}), tls::Errc::unreadable_key, certificate));
  EXPECT_TRUE(
      is_error(get_load_error({certificate, other_key}), tls::Errc::key_mismatch, other_key));
  EXPECT_TRUE(is_error(
      get_load_error({.certificate_file = certificate, .key_file = key, .client_ca_file = text}),
      tls::Errc::unreadable_certificate, text));
  EXPECT_TRUE(is_error(capture_exception([&] { Context::client({.ca_file = missing}); }),
                       tls::Errc::unreadable_certificate, "No such file"));
  EXPECT_EQ(ERR_peek_error(), 0U);
}

TEST(TlsFiles, EncryptedKeyRequiresPassword) {
  const auto [certificate, key] = get_test_authority().issue({.key_password = "sesame"});
  EXPECT_TRUE(is_error(get_load_error({certificate, key}), tls::Errc::unreadable_key, "encrypted"));
  EXPECT_TRUE(
      is_error(get_load_error({certificate, key, "x"}), tls::Errc::unreadable_key, "wrong"));
  EXPECT_FALSE(get_load_error({certificate, key, "sesame"}));
}

EVCO_TEST(TlsFiles, CombinedFileWithBomAndCrlfLoads) {
  const CertificateFiles files = get_test_authority().issue({.common_name = "both"});
  std::string saved = "\xEF\xBB\xBF";
  for (const char byte :
       read_file_contents(files.key_file) + read_file_contents(files.certificate_file)) {
    saved += byte == '\n' ? std::string("\r\n") : std::string(1, byte);
  }
  EXPECT_EQ(co_await get_served_subject(Context::server({write_temporary_file(saved)})), "CN=both");
}

TEST(TlsOptions, InconsistentOptionsThrowInvalidArgument) {
  EXPECT_THROW(Context::server({}), std::invalid_argument);
  EXPECT_THROW(Context::client({.key_file = "key.pem"}), std::invalid_argument);
  EXPECT_THROW(Context::client({.alpn = {""}}), std::invalid_argument);
  EXPECT_THROW(Context::client({.alpn = {std::string(256, 'a')}}), std::invalid_argument);
  tls::ServerOptions options = make_server_options();
  options.client_certificate_optional = true;
  EXPECT_THROW(Context::server(options), std::invalid_argument);
}

EVCO_TEST(TlsOptions, ContextOfOtherSideThrowsLogicError) {
  const HandshakeResults ends = co_await run_handshake(get_client_context(), get_server_context());
  EXPECT_THROW(ends.client.value(), std::logic_error);
  EXPECT_THROW(ends.server.value(), std::logic_error);
}

EVCO_TEST(TlsVerification, EquivalentNameSpellingsMatch) {
  const std::vector<std::pair<std::string, std::string>> names_and_sni = {
      {"localhost", "localhost"},
      {"LocalHost.", "localhost"},
      {"127.0.0.1", ""},
      {"::1", ""},
      {"[::1]", ""},
      {"0:0::1%lo", ""}};
  for (const auto& [name, sni] : names_and_sni) {
    const HandshakeResults ends =
        co_await run_handshake(get_server_context(), get_client_context(), name);
    CO_ASSERT_TRUE(ends.client && ends.server) << name << ": " << ends.client.message();
    EXPECT_EQ(tls::info(*ends.server)->server_name, sni);
  }
}

EVCO_TEST(TlsVerification, MismatchedNameOrAddressFails) {
  const Context server = make_server_with({.names = {"*.shop.test", "w*.blog.test", "127.0.0.1"}});
  EXPECT_TRUE((co_await run_handshake(server, get_client_context(), "www.shop.test")).client);
  const Names others = {"shop.test", "a.b.shop.test", "www.blog.test", "127.0.0.2",
                        "1:2:3:4:5:6:7:8"};
  for (const std::string& name : others) {
    const HandshakeResults ends = co_await run_handshake(server, get_client_context(), name);
    EXPECT_TRUE(is_error(ends.client.exception(), tls::Errc::wrong_name, name)) << name;
    EXPECT_TRUE(is_error(ends.server.exception(), tls::Errc::certificate_rejected)) << name;
  }
}

EVCO_TEST(TlsVerification, InvalidServerNameThrowsInvalidArgument) {
  const Names invalid_names = {"",
                               ".localhost",
                               "a..b",
                               std::string(64, 'a') + ".test",
                               "localhost:443",
                               "127.0.0.1 x",
                               "127.0.0.1:443",
                               "bücher.test",
                               std::string("localhost\0x", 11),
                               std::string(300, 'a')};
  for (const std::string& name : invalid_names) {
    const HandshakeResults ends =
        co_await run_handshake(get_server_context(), get_client_context(), name);
    EXPECT_THROW(ends.client.value(), std::invalid_argument) << name;
  }
}

EVCO_TEST(TlsVerification, InvalidCertificateReportsSpecificError) {
  const std::vector<std::pair<Context, tls::Errc>> servers = {
      {make_server_with({.valid_from = -48h, .valid_until = -24h}), tls::Errc::expired},
      {make_server_with({.valid_from = 24h, .valid_until = 48h}), tls::Errc::not_yet_valid},
      {make_server_with({}, Authority()), tls::Errc::untrusted},
      {make_server_with({.purposes = "clientAuth"}), tls::Errc::bad_certificate}};
  for (const auto& [server, code] : servers) {
    const HandshakeResults ends = co_await run_handshake(server, get_client_context());
    EXPECT_TRUE(is_error(ends.client.exception(), code, "TLS handshake with an in-memory stream"));
    EXPECT_TRUE(is_error(ends.server.exception(), tls::Errc::certificate_rejected));
    EXPECT_EQ(co_await get_served_subject(server), "CN=evco test");
  }
}

EVCO_TEST(TlsVerification, ChainToTrustedIntermediateSucceeds) {
  const Authority intermediate = get_test_authority().intermediate();
  const Context server = make_server_with({}, intermediate.intermediate());
  EXPECT_TRUE((co_await run_handshake(server, get_client_context())).client);
  const Context intermediate_only = Context::client({.ca_file = intermediate.certificate_file()});
  EXPECT_TRUE((co_await run_handshake(server, intermediate_only)).client);
  EXPECT_EQ((co_await run_handshake(get_server_context(), intermediate_only)).client.error(),
            tls::Errc::untrusted);
}

TEST(TlsVerification, CaFileOverridesEnvironmentRoots) {
  const Context before = Context::client();
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread is running.
  setenv("SSL_CERT_FILE", get_test_authority().certificate_file().c_str(), 1);
  const Context after = Context::client();
  const Context own = Context::client({.ca_file = Authority().certificate_file()});
  unsetenv("SSL_CERT_FILE");
  // NOLINTEND(concurrency-mt-unsafe)
  testing::run_test(testing::Mode::kVirtualTime, [&]() -> Task<> {
    EXPECT_EQ((co_await run_handshake(get_server_context(), before)).client.error(),
              tls::Errc::untrusted);
    EXPECT_TRUE((co_await run_handshake(get_server_context(), after)).client);
    EXPECT_EQ((co_await run_handshake(get_server_context(), own)).client.error(),
              tls::Errc::untrusted);
  });
}

/// Whether the trust store of a default client accepts the first certificate in `pem`.
bool is_trusted_by_default(const std::string& pem) {
  using namespace evco::detail;
  const BioPtr input(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
  const CertificatePtr certificate(PEM_read_bio_X509(input.get(), nullptr, nullptr, nullptr));
  const Owned<X509_STORE_CTX, X509_STORE_CTX_free> verification(X509_STORE_CTX_new());
  bool is_trusted = false;
  Context::client({.configure = [&](SSL_CTX* context) {
    X509_STORE_CTX_init(verification.get(), SSL_CTX_get_cert_store(context), certificate.get(),
                        nullptr);
    X509_STORE_CTX_set_flags(verification.get(), X509_V_FLAG_NO_CHECK_TIME);
    is_trusted = X509_verify_cert(verification.get()) == 1;
  }});
  return is_trusted;
}

TEST(TlsVerification, EitherEnvironmentVariableReplacesAllSystemRoots) {
  const std::string system_roots = read_file_contents(X509_get_default_cert_file());
  if (system_roots.empty()) GTEST_SKIP() << "the system has no root certificates";
  const std::string& file = get_test_authority().certificate_file();
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread is running.
  unsetenv("SSL_CERT_FILE");
  unsetenv("SSL_CERT_DIR");
  EXPECT_TRUE(is_trusted_by_default(system_roots));
  setenv("SSL_CERT_FILE", file.c_str(), 1);
  EXPECT_FALSE(is_trusted_by_default(system_roots));
  setenv("SSL_CERT_FILE", (file + ".missing").c_str(), 1);
  EXPECT_TRUE(is_error(capture_exception([] { Context::client(); }),
                       tls::Errc::unreadable_certificate, ".missing"));
  unsetenv("SSL_CERT_FILE");
  setenv("SSL_CERT_DIR", std::filesystem::path(file).parent_path().c_str(), 1);
  EXPECT_FALSE(is_trusted_by_default(system_roots));
  unsetenv("SSL_CERT_DIR");
  // NOLINTEND(concurrency-mt-unsafe)
}

EVCO_TEST(TlsVerification, CommonNameDoesNotIdentifyHost) {
  const std::vector<Names> alternative_names = {{}, {"10.0.0.7"}, {"other.test"}};
  for (const Names& names : alternative_names) {
    const HandshakeResults ends = co_await run_handshake(make_server_with({"db.test", names}),
                                                         get_client_context(), "db.test");
    EXPECT_TRUE(is_error(ends.client.exception(), tls::Errc::wrong_name, "subjectAltName"));
  }
}

EVCO_TEST(TlsVerification, RevocationListInCaFileIsEnforcedOnBothSides) {
  const Authority& authority = get_test_authority();
  const CertificateFiles revoked = authority.issue();
  const std::string ca_pem = read_file_contents(authority.certificate_file()) + "  " +
                             authority.create_revocation_list(revoked.certificate_file);
  const Context client = Context::client({.ca_pem = ca_pem});
  EXPECT_TRUE((co_await run_handshake(get_server_context(), client)).client);
  HandshakeResults ends =
      co_await run_handshake(Context::server(make_server_options(revoked)), client);
  EXPECT_TRUE(is_error(ends.client.exception(), tls::Errc::revoked));

  tls::ServerOptions options = make_server_options();
  options.client_ca_pem = ca_pem;
  const Context server = Context::server(options);
  EXPECT_TRUE((co_await run_handshake(server, make_client_with(authority.issue()))).server);
  ends = co_await run_handshake(server, make_client_with(revoked));
  EXPECT_TRUE(is_error(ends.server.exception(), tls::Errc::revoked));
}

EVCO_TEST(TlsSni, SelectionSkipsKeyTypeThatClientDoesNotSupport) {
  const Authority& authority = get_test_authority();
  const CertificateFiles rsa = authority.issue(
      {.common_name = "rsa", .names = {"*.shop.test", "localhost", "127.0.0.1"}, .is_rsa = true});
  const CertificateFiles exact = authority.issue({"exact", {"www.shop.test"}});
  tls::ServerOptions options = make_server_options();
  options.more_certificates = {{rsa.certificate_file, rsa.key_file},
                               {exact.certificate_file, exact.key_file}};
  const Context server = Context::server(options);
  const std::vector<std::function<void(SSL_CTX*)>> rsa_only_clients = {
      [](SSL_CTX* context) { SSL_CTX_set1_sigalgs_list(context, "RSA-PSS+SHA256"); },
      [](SSL_CTX* context) {
        use_tls12(context);
        SSL_CTX_set1_sigalgs_list(context, "RSA+SHA256");
      },
      [](SSL_CTX* context) {
        use_tls12(context);
        SSL_CTX_set_cipher_list(context, "ECDHE-RSA-AES128-GCM-SHA256");
      }};
  const std::vector<std::pair<std::string, std::string>> names_and_subjects = {
      {"localhost", "CN=evco test"}, {"127.0.0.1", "CN=evco test"}, {"www.shop.test", "CN=exact"}};
  for (const auto& [name, preferred_subject] : names_and_subjects) {
    EXPECT_EQ(co_await get_served_subject(server, name), preferred_subject);
    for (const auto& configure : rsa_only_clients) {
      tls::ClientOptions client = make_client_options();
      client.configure = configure;
      const HandshakeResults ends = co_await run_handshake(server, Context::client(client), name);
      CO_ASSERT_TRUE(ends.client) << name << ": " << ends.client.message();
      EXPECT_EQ(tls::info(*ends.client)->peer_certificate->subject, "CN=rsa") << name;
    }
  }
}

EVCO_TEST(TlsVersions, HandshakeBelowMinimumFails) {
  tls::ClientOptions old = make_client_options();
  old.configure = use_tls12;
  HandshakeResults ends = co_await run_handshake(get_server_context(), Context::client(old));
  EXPECT_EQ(tls::info(*ends.server)->version, tls::Version::kTls12);
  EXPECT_TRUE(tls::info(*ends.server)->cipher.starts_with("TLS_ECDHE_ECDSA_WITH_"));

  tls::ServerOptions strict = make_server_options();
  strict.min_version = tls::Version::kTls13;
  ends = co_await run_handshake(Context::server(strict), Context::client(old));
  EXPECT_TRUE(is_error(ends.server.exception(), tls::Errc::incompatible));
  EXPECT_TRUE(is_error(ends.client.exception(), tls::Errc::incompatible, "protocol version"));

  old.configure = [](SSL_CTX* context) {
    SSL_CTX_set_cipher_list(context, "ALL:@SECLEVEL=0");
    SSL_CTX_set_min_proto_version(context, TLS1_1_VERSION);
    SSL_CTX_set_max_proto_version(context, TLS1_1_VERSION);
  };
  ends = co_await run_handshake(get_server_context(), Context::client(old));
  EXPECT_TRUE(is_error(ends.server.exception(), tls::Errc::incompatible, "unsupported protocol"));

  old.configure = [](SSL_CTX* context) {
    use_tls12(context);
    SSL_CTX_set_cipher_list(context, "ECDHE-ECDSA-AES128-SHA");
  };
  ends = co_await run_handshake(get_server_context(), Context::client(old));
  EXPECT_TRUE(is_error(ends.server.exception(), tls::Errc::incompatible, "no shared cipher"));
}

EVCO_TEST(TlsSni, SelectionPrefersExactNameThenWildcardThenDefault) {
  tls::ServerOptions options = make_server_options();
  const std::vector<CertificateOptions> more = {{"wild", {"*.shop.test"}},
                                                {"exact", {"blog.test", "WWW.shop.test"}},
                                                {"later", {"blog.test"}},
                                                {"old.test", {}}};
  for (const CertificateOptions& certificate : more) {
    const CertificateFiles files = get_test_authority().issue(certificate);
    options.more_certificates.push_back({files.certificate_file, files.key_file});
  }
  const Context server = Context::server(options);
  EXPECT_EQ(co_await get_served_subject(server, "www.shop.test"), "CN=exact");
  EXPECT_EQ(co_await get_served_subject(server, "blog.test"), "CN=exact");
  EXPECT_EQ(co_await get_served_subject(server, "api.shop.test"), "CN=wild");
  EXPECT_EQ(co_await get_served_subject(server, "old.test"), "CN=old.test");
  EXPECT_EQ(co_await get_served_subject(server, "a.b.shop.test"), "CN=evco test");
  EXPECT_EQ(co_await get_served_subject(server, "127.0.0.1"), "CN=evco test");
}

EVCO_TEST(TlsSni, SelectedCertificateKeepsAlpnAndClientVerification) {
  const CertificateFiles files = get_test_authority().issue({.names = {"shop.test"}});
  tls::ServerOptions options = make_server_options();
  options.more_certificates = {{files.certificate_file, files.key_file}};
  options.client_ca_file = get_test_authority().certificate_file();
  options.alpn = {"h2"};
  const Context server = Context::server(options);
  HandshakeResults ends = co_await run_handshake(server, get_client_context(), "shop.test");
  EXPECT_EQ(ends.server.error(), tls::Errc::certificate_required);

  tls::ClientOptions authenticated = make_client_options();
  authenticated.certificate_file = files.certificate_file;
  authenticated.key_file = files.key_file;
  authenticated.alpn = {"h2"};
  ends = co_await run_handshake(server, Context::client(authenticated), "shop.test");
  EXPECT_EQ(tls::info(*ends.server)->alpn, "h2");
}

EVCO_TEST(TlsAlpn, NegotiationUsesServerOrderAndRejectsDisjointOffer) {
  tls::ServerOptions options = make_server_options();
  options.alpn = {"h2", "http/1.1"};
  const Context server = Context::server(options);
  tls::ClientOptions client = make_client_options();
  client.alpn = {"imap", "http/1.1", "h2"};
  HandshakeResults ends = co_await run_handshake(server, Context::client(client));
  EXPECT_EQ(tls::info(*ends.client)->alpn, "h2");
  EXPECT_EQ(tls::info(*ends.server)->alpn, "h2");
  ends = co_await run_handshake(get_server_context(), Context::client(client));
  EXPECT_EQ(tls::info(*ends.client)->alpn, "");
  ends = co_await run_handshake(server, get_client_context());
  EXPECT_EQ(tls::info(*ends.server)->alpn, "");

  client.alpn = {"imap"};
  ends = co_await run_handshake(server, Context::client(client));
  EXPECT_TRUE(is_error(ends.server.exception(), tls::Errc::incompatible, "application protocol"));
  EXPECT_TRUE(is_error(ends.client.exception(), tls::Errc::incompatible, "application protocol"));
}

EVCO_TEST(TlsClientCertificates, ValidCertificateIdentifiesClient) {
  const CertificateFiles files =
      get_test_authority().issue({"Zoë", {"billing.test", "10.0.0.7", "::1"}});
  for (const bool tls12 : {false, true}) {
    HandshakeResults ends =
        co_await run_handshake(make_verifying_server(), make_client_with(files, tls12));
    co_await expect_round_trip(*ends.client, *ends.server);
    const tls::Certificate peer = tls::info(*ends.server)->peer_certificate.value();
    EXPECT_EQ(peer.subject, "CN=Zoë");
    EXPECT_EQ(peer.names, (Names{"billing.test", "10.0.0.7", "::1"}));
    const auto* der = reinterpret_cast<const unsigned char*>(peer.der.data());
    X509* const parsed = d2i_X509(nullptr, &der, static_cast<long>(peer.der.size()));
    EXPECT_NE(parsed, nullptr);
    X509_free(parsed);
  }
}

EVCO_TEST(TlsClientCertificates, MissingCertificateFailsUnlessOptional) {
  HandshakeResults ends = co_await run_handshake(make_verifying_server(), get_client_context());
  EXPECT_TRUE(is_error(ends.server.exception(), tls::Errc::certificate_required));
  EXPECT_EQ(CO_ERROR_OF(ends.client->read_some()), tls::Errc::certificate_required);

  ends = co_await run_handshake(make_verifying_server(/*optional=*/true), get_client_context());
  EXPECT_FALSE(tls::info(*ends.server)->peer_certificate);
}

EVCO_TEST(TlsClientCertificates, InvalidCertificateFailsEvenIfOptional) {
  const Context server = make_verifying_server(/*optional=*/true);
  HandshakeResults ends = co_await run_handshake(server, make_client_with(Authority().issue()));
  EXPECT_TRUE(is_error(ends.server.exception(), tls::Errc::untrusted));
  EXPECT_EQ(CO_ERROR_OF(ends.client->read_some()), tls::Errc::certificate_rejected);

  const CertificateFiles old =
      get_test_authority().issue({.valid_from = -48h, .valid_until = -24h});
  ends = co_await run_handshake(server, make_client_with(old, /*tls12=*/true));
  EXPECT_TRUE(is_error(ends.server.exception(), tls::Errc::expired));
  EXPECT_TRUE(is_error(ends.client.exception(), tls::Errc::certificate_rejected, "expired"));
}

EVCO_TEST(TlsInfo, InfoIsPresentOnlyForOpenTlsStream) {
  StreamPair ends = Stream::pair();
  EXPECT_FALSE(tls::info(ends.first));
  ends = co_await make_tls_pair(std::move(ends));
  const tls::Info info = tls::info(ends.first).value();
  EXPECT_EQ(info.version, tls::Version::kTls13);
  EXPECT_TRUE(info.cipher.starts_with("TLS_"));
  EXPECT_EQ(info.cipher, tls::info(ends.second)->cipher);
  EXPECT_EQ(info.server_name, "localhost");
  EXPECT_FALSE(info.resumed);
  EXPECT_EQ(info.peer_certificate->names, (Names{"localhost", "127.0.0.1", "::1"}));
  ends.first.abort();
  EXPECT_FALSE(tls::info(ends.first));
}

EVCO_TEST(TlsReload, ReloadUpdatesCopiesAndPreservesOpenConnections) {
  const CertificateFiles live = get_test_authority().issue({.common_name = "old"});
  const CertificateFiles next = get_test_authority().issue({.common_name = "new"});
  const std::vector<Context> copies(2, Context::server(make_server_options(live)));
  StreamPair open = co_await make_tls_pair(Stream::pair(), copies[0]);

  overwrite_file(live.certificate_file, next.certificate_file);
  EXPECT_TRUE(is_error(capture_exception([&] { copies[0].reload(); }), tls::Errc::key_mismatch));
  EXPECT_EQ(co_await get_served_subject(copies[1]), "CN=old");

  overwrite_file(live.key_file, next.key_file);
  copies[0].reload();
  EXPECT_EQ(co_await get_served_subject(copies[1]), "CN=new");
  co_await expect_round_trip(open.first, open.second);
}

EVCO_REAL_TIME_TEST(TlsReload, ReloadDuringConcurrentHandshakesSucceeds) {
  constexpr int kIterationCount = 10;
  const Context server = Context::server(make_server_options());
  const auto connect_repeatedly = [&server]() -> Task<> {
    for (int iteration = 0; iteration < kIterationCount; ++iteration) {
      StreamPair ends = co_await make_tls_pair(Stream::pair(), server);
      co_await expect_round_trip(ends.first, ends.second);
    }
  };
  const auto reload_repeatedly = [&server] {
    for (int iteration = 0; iteration < kIterationCount; ++iteration) server.reload();
  };
  co_await when_all(run_on(get_loop(1), connect_repeatedly), run_blocking(reload_repeatedly),
                    connect_repeatedly());
}

}  // namespace
}  // namespace evco::test
