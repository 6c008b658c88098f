#include <evco/runtime/control/when_all.h>
#include <evco/tests/net/tls/support.h>
#include <openssl/ssl.h>

#include <fstream>
#include <sstream>

namespace evco::test {

// Long enough not to expire on a slow machine.
constexpr std::chrono::minutes kHandshakeTimeout(2);

const Authority& get_test_authority() {
  static const Authority kAuthority;
  return kAuthority;
}

tls::ServerOptions make_server_options() {
  static const CertificateFiles kFiles = get_test_authority().issue();
  return make_server_options(kFiles);
}

tls::ServerOptions make_server_options(const CertificateFiles& files) {
  return {.certificate_file = files.certificate_file,
          .key_file = files.key_file,
          .handshake_timeout = kHandshakeTimeout};
}

tls::ClientOptions make_client_options() {
  return {.ca_file = get_test_authority().certificate_file(),
          .session_cache_size = 0,
          .handshake_timeout = kHandshakeTimeout};
}

tls::Context get_server_context() {
  static const tls::Context kContext = tls::Context::server(make_server_options());
  return kContext;
}

tls::Context get_client_context() {
  static const tls::Context kContext = tls::Context::client(make_client_options());
  return kContext;
}

void use_tls12(ssl_ctx_st* context) { SSL_CTX_set_max_proto_version(context, TLS1_2_VERSION); }

Task<HandshakeResults> run_handshake(tls::Context server, tls::Context client, std::string name,
                                     StreamPair plain) {
  auto ends = co_await when_all(as_result(tls::connect(std::move(plain.first), client, name)),
                                as_result(tls::accept(std::move(plain.second), server)));
  co_return HandshakeResults{std::move(std::get<0>(ends)), std::move(std::get<1>(ends))};
}

Task<StreamPair> make_tls_pair(StreamPair plain, tls::Context server, tls::Context client) {
  HandshakeResults ends = co_await run_handshake(server, client, "localhost", std::move(plain));
  co_return StreamPair(std::move(*ends.client), std::move(*ends.server));
}

Task<> expect_round_trip(Stream& client, Stream& server) {
  co_await client.write("ping\n");
  EXPECT_EQ(co_await server.read_line(), "ping");
  co_await server.write("pong\n");
  EXPECT_EQ(co_await client.read_line(), "pong");
}

std::string read_file_contents(const std::string& file) {
  std::ostringstream contents;
  contents << std::ifstream(file).rdbuf();
  return contents.str();
}

::testing::AssertionResult is_error(const std::exception_ptr& error, std::error_code code,
                                    std::string_view substring) {
  const std::string text = describe_exception(error);
  if (evco::detail::get_error_code(error) == code && text.find(substring) != std::string::npos) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure()
         << "expected \"" << code.message() << "\" with \"" << substring << "\", got: " << text;
}

std::exception_ptr capture_exception(const std::function<void()>& call) {
  try {
    call();
  } catch (...) {
    return std::current_exception();
  }
  return nullptr;
}

}  // namespace evco::test
