#pragma once

#include <evco/net/tls/tls.h>
#include <evco/runtime/task/result.h>
#include <evco/tests/net/tls/certificates.h>
#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace evco::test {

using StreamPair = std::pair<Stream, Stream>;

/// The root that `make_client_options` trusts.
const Authority& get_test_authority();

/// With a certificate for localhost, or with the one given.
tls::ServerOptions make_server_options();
tls::ServerOptions make_server_options(const CertificateFiles& files);
/// Disables resumption, so that tests that share a context are independent.
tls::ClientOptions make_client_options();

/// Made once from the options above.
tls::Context get_server_context();
tls::Context get_client_context();

/// For `configure`.
void use_tls12(ssl_ctx_st* context);

/// The result of a handshake on each side.
struct HandshakeResults {
  Result<Stream> client;
  Result<Stream> server;
};

/// The first of the `plain` streams becomes the client.
Task<HandshakeResults> run_handshake(tls::Context server, tls::Context client,
                                     std::string name = "localhost",
                                     StreamPair plain = Stream::pair());

/// The same, but it throws if either side fails.
Task<StreamPair> make_tls_pair(StreamPair plain, tls::Context server = get_server_context(),
                               tls::Context client = get_client_context());

/// Sends a line each way.
Task<> expect_round_trip(Stream& client, Stream& server);

std::string read_file_contents(const std::string& file);

/// Whether `error` is a `std::system_error` with this code, and has `substring` in its text.
::testing::AssertionResult is_error(const std::exception_ptr& error, std::error_code code,
                                    std::string_view substring = {});

/// Returns the exception that `call` throws, or null.
std::exception_ptr capture_exception(const std::function<void()>& call);

}  // namespace evco::test
