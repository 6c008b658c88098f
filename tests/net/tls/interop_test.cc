// evco against the `openssl` program.

#include <evco/evco.h>
#include <evco/runtime/testing/gtest.h>
#include <evco/tests/net/support.h>
#include <evco/tests/net/tls/support.h>
#include <evco/tests/support/process.h>
#include <evco/tests/support/wait.h>

#include <algorithm>
#include <memory>
#include <vector>

namespace evco::test {
namespace {

using namespace std::chrono_literals;
using evco::test::Process;
using tls::Context;
using Flags = std::vector<std::string>;

Flags operator+(Flags first, const Flags& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Flags make_identity_flags(const CertificateFiles& files) {
  return {"-cert", files.certificate_file, "-key", files.key_file};
}

/// Sends each line back reversed.
class OpensslServer {
 public:
  explicit OpensslServer(const Flags& flags)
      : process_(Flags{"openssl", "s_server", "-accept", "127.0.0.1:0", "-rev"} + flags),
        address_("127.0.0.1", process_.wait_for_port("ACCEPT ")) {}

  Task<Stream> connect(Context context, std::string name = "localhost") const {
    co_return co_await tls::connect(co_await evco::connect(address_), context, name);
  }

 private:
  Process process_;
  Address address_;
};

/// The client sends its input, and reads until the server closes.
Flags make_client_command(std::uint16_t port) {
  return {"openssl",
          "s_client",
          "-connect",
          "127.0.0.1:" + std::to_string(port),
          "-CAfile",
          get_test_authority().certificate_file(),
          "-verify_hostname",
          "localhost",
          "-verify_return_error",
          "-quiet"};
}

/// With its newline it has 16 bytes, so that no line spans a key update, where s_server splits it.
std::string make_numbered_line(int number) {
  return "line " + std::to_string(1'000'000'000 + number);
}

std::string make_numbered_lines(int count) {
  std::string lines;
  for (int number = 0; number < count; ++number) lines += make_numbered_line(number) + "\n";
  return lines;
}

EVCO_REAL_TIME_TEST(OpensslServer, EchoSucceedsWithTls12AndTls13) {
  constexpr int kLineCount = 5000;
  const auto expect_reversed = [](Stream& stream) -> Task<> {
    for (int number = 0; number < kLineCount; ++number) {
      std::string line = make_numbered_line(number);
      std::ranges::reverse(line);
      CO_ASSERT_EQ(co_await stream.read_line(), line);
    }
  };
  tls::ClientOptions options = make_client_options();
  options.alpn = {"other", "reverse"};
  options.records_per_key = 1;
  const std::string lines = make_numbered_lines(kLineCount);
  for (const tls::Version version : {tls::Version::kTls12, tls::Version::kTls13}) {
    const OpensslServer server(
        make_identity_flags(get_test_authority().issue()) +
        Flags{"-alpn", "reverse", version == tls::Version::kTls12 ? "-tls1_2" : "-tls1_3"});
    Stream stream = co_await server.connect(Context::client(options));
    EXPECT_EQ(tls::info(stream)->version, version);
    EXPECT_EQ(tls::info(stream)->alpn, "reverse");
    co_await when_all(stream.write(lines), expect_reversed(stream));
    co_await stream.close();
  }
}

EVCO_REAL_TIME_TEST(OpensslServer, WrongNameOrExpiredCertificateFailsHandshake) {
  const OpensslServer good(make_identity_flags(get_test_authority().issue()));
  EXPECT_EQ(CO_ERROR_OF(good.connect(get_client_context(), "shop.test")), tls::Errc::wrong_name);
  const OpensslServer old(
      make_identity_flags(get_test_authority().issue({.valid_from = -48h, .valid_until = -24h})));
  EXPECT_EQ(CO_ERROR_OF(old.connect(get_client_context())), tls::Errc::expired);
}

EVCO_REAL_TIME_TEST(OpensslServer, ClientCertificateIsVerified) {
  const CertificateFiles files = get_test_authority().issue();
  const OpensslServer server(make_identity_flags(files) +
                             Flags{"-Verify", "1", "-verify_return_error", "-CAfile",
                                   get_test_authority().certificate_file()});
  Stream stream = co_await server.connect(get_client_context());
  EXPECT_EQ(CO_ERROR_OF(stream.read_some()), tls::Errc::certificate_required);
  stream.abort();

  tls::ClientOptions options = make_client_options();
  options.certificate_file = files.certificate_file;
  options.key_file = files.key_file;
  stream = co_await server.connect(Context::client(options));
  co_await stream.write("abc\n");
  EXPECT_EQ(co_await stream.read_line(), "cba");
}

TEST(OpensslClient, EchoWithTls12AndTls13EndsWithCloseNotify) {
  const CertificateFiles files = get_test_authority().intermediate().issue();
  const std::string lines = make_numbered_lines(5000);
  for (const char* version : {"-tls1_2", "-tls1_3"}) {
    evco::test::ServerProcess server("examples/echo_server",
                                     {"--cert", files.certificate_file, "--key", files.key_file});
    Process client(make_client_command(server.port()) + Flags{version}, lines);
    EXPECT_TRUE(evco::test::wait_until(
        [&] { return client.read_stdout().size() >= lines.size() || !client.is_running(); }));
    EXPECT_EQ(server.stop(), 0);
    EXPECT_EQ(client.wait(), 0) << client.read_stderr();
    EXPECT_TRUE(client.read_stdout() == lines) << version;
    EXPECT_EQ(server.read_stderr().find("TLS"), std::string::npos) << server.read_stderr();
  }
}

EVCO_REAL_TIME_TEST(OpensslClient, ResumptionKeepsClientCertificateUntilReload) {
  tls::ServerOptions options = make_server_options();
  options.client_ca_file = get_test_authority().certificate_file();
  const Context context = Context::server(options);
  Listener listener = Listener::bind("127.0.0.1:0");
  const Flags command = make_client_command(listener.local_address().port()) +
                        make_identity_flags(get_test_authority().issue({.common_name = "billing"}));
  const std::string session = write_temporary_file("");
  const auto connect_and_check_resumed = [&](const char* session_flag) -> Task<bool> {
    Process client(command + Flags{session_flag, session});
    Stream stream = co_await with_timeout(evco::test::kWaitTimeout, listener.accept());
    stream = co_await tls::accept(std::move(stream), context);
    const tls::Info info = tls::info(stream).value();
    EXPECT_EQ(info.peer_certificate.value().subject, "CN=billing");
    co_await write_and_shutdown(stream, "hello");
    EXPECT_EQ(client.wait(), 0) << client.read_stderr();
    EXPECT_EQ(client.read_stdout(), "hello");
    co_return info.resumed;
  };
  EXPECT_FALSE(co_await connect_and_check_resumed("-sess_out"));
  EXPECT_TRUE(co_await connect_and_check_resumed("-sess_in"));
  context.reload();
  EXPECT_FALSE(co_await connect_and_check_resumed("-sess_in"));
}

}  // namespace
}  // namespace evco::test
