// Loading PEM text: every block loads, or the error names the cause.

#include <evco/net/tls/detail/openssl.h>
#include <evco/runtime/testing/gtest.h>
#include <evco/tests/net/tls/support.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>

#include <functional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace evco::test {
namespace {

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t index = text.find(from); index != std::string::npos;
       index = text.find(from, index + to.size())) {
    text.replace(index, from.size(), to);
  }
  return text;
}

std::string encode_utf16(std::string_view text) {
  std::string encoded = "\xFF\xFE";
  for (const char byte : text) encoded += {byte, '\0'};
  return encoded;
}

std::exception_ptr get_ca_error(const std::string& pem) {
  return capture_exception([&pem] { tls::Context::client({.ca_pem = pem}); });
}

EVCO_TEST(TlsPem, ReformattedTextLoadsEveryCertificateAndKey) {
  using Transform = std::function<std::string(const std::string&)>;
  const std::vector<std::pair<const char*, Transform>> variants = {
      {"unchanged", [](auto& text) { return text; }},
      {"indented", [](auto& text) { return "\t" + replace_all(text, "\n", "\n  "); }},
      {"BOM", [](auto& text) { return replace_all(text, "-----BEGIN", "\xEF\xBB\xBF-----BEGIN"); }},
      {"CR", [](auto& text) { return replace_all(text, "\n", "\r"); }},
      {"double-spaced", [](auto& text) { return replace_all(text, "\n", " \r\n\r\n"); }},
      {"one line", [](auto& text) { return replace_all(text, "\n", " "); }},
      {"no newlines", [](auto& text) { return replace_all(text, "\n", ""); }},
      {"notes", [](auto& text) { return replace_all(text, "-----BEGIN", "caf\xE9\n-----BEGIN"); }},
      {"C array", [](auto& text) { return text + '\0'; }}};
  const CertificateFiles files = get_test_authority().intermediate().issue({.key_password = "pw"});
  const std::string roots = read_file_contents(Authority().certificate_file()) +
                            read_file_contents(get_test_authority().certificate_file());
  for (const auto& [label, transform] : variants) {
    const std::string chain = transform(read_file_contents(files.certificate_file));
    const std::string key = transform(read_file_contents(files.key_file));
    const auto server = tls::Context::server({.key_password = "pw",
                                              .certificate_pem = chain,
                                              .key_pem = key,
                                              .client_ca_pem = transform(roots)});
    const auto client = tls::Context::client({.ca_file = write_temporary_file(transform(roots)),
                                              .certificate_file = write_temporary_file(chain),
                                              .key_file = write_temporary_file(key),
                                              .key_password = "pw"});
    const HandshakeResults ends = co_await run_handshake(server, client);
    EXPECT_TRUE(ends.client) << label << ": " << ends.client.message();
    EXPECT_TRUE(ends.server) << label << ": " << ends.server.message();
  }
}

TEST(TlsPem, MalformedLaterBlockFailsWithCause) {
  const std::string valid = read_file_contents(get_test_authority().certificate_file());
  const std::size_t body = valid.find('\n') + 1;
  const std::vector<std::pair<std::string, const char*>> blocks_and_causes = {
      {valid.substr(0, 200), "has no END line"},
      {valid.substr(0, body + 65) + valid, "has no END line"},
      {valid.substr(body), "END line without a BEGIN line"},
      {valid.substr(1), "malformed boundary"},
      {"> " + valid, "malformed boundary"},
      {replace_all(valid, "-----", "\xE2\x80\x94"), "malformed boundary"},
      {valid.substr(0, body) + valid.substr(body + 65), "corrupt"},
      {valid.substr(0, body) + "*" + valid.substr(body), "0x2a"},
      {replace_all(valid, "\n", "\\n"), "escaped"},
      {replace_all(valid, "CERTIFICATE", "PKCS7"), "openssl pkcs7"},
      {replace_all(valid, "CERTIFICATE", "X509 CRL"), "X509 CRL block is corrupt"},
      {encode_utf16(valid), "UTF-16"}};
  for (const auto& [block, cause] : blocks_and_causes) {
    EXPECT_TRUE(is_error(get_ca_error(valid + block), tls::Errc::unreadable_certificate, cause));
  }
}

TEST(TlsPem, CommentedOutCertificateIsNotLoaded) {
  const std::string valid = read_file_contents(get_test_authority().certificate_file());
  for (const std::string& text : {"#" + valid, "# " + replace_all(valid, "\n", "\n# ")}) {
    EXPECT_TRUE(is_error(get_ca_error(text), tls::Errc::unreadable_certificate, "no BEGIN line"));
  }
}

TEST(TlsPem, BinaryFormatFailsWithItsName) {
  using namespace evco::detail;
  const auto [certificate_file, key_file] = get_test_authority().issue();
  const BioPtr input(BIO_new_file(key_file.c_str(), "re"));
  const KeyPtr key(PEM_read_bio_PrivateKey(input.get(), nullptr, nullptr, nullptr));
  const Owned<PKCS12, PKCS12_free> archive(
      PKCS12_create("", "", key.get(), nullptr, nullptr, 0, 0, 1, 1, 0));
  const auto take_bytes = [](unsigned char*& data, int size) {
    std::string bytes(data, data + size);
    OPENSSL_free(std::exchange(data, nullptr));
    return bytes;
  };
  unsigned char* data = nullptr;
  const std::vector<std::pair<std::string, const char*>> keys_and_formats = {
      {take_bytes(data, i2d_PrivateKey(key.get(), &data)), "DER"},
      {take_bytes(data, i2d_PKCS12(archive.get(), &data)), "PKCS#12"},
      {encode_utf16(read_file_contents(key_file)), "UTF-16"}};
  for (const auto& [bytes, format] : keys_and_formats) {
    const tls::ServerOptions options{certificate_file, write_temporary_file(bytes)};
    EXPECT_TRUE(is_error(capture_exception([&options] { tls::Context::server(options); }),
                         tls::Errc::unreadable_key, format));
  }
}

TEST(TlsPem, ReversedChainFailsWithPositionOfLeaf) {
  const CertificateFiles files = get_test_authority().issue();
  const std::string text = read_file_contents(get_test_authority().certificate_file()) +
                           read_file_contents(files.certificate_file) +
                           read_file_contents(files.key_file);
  EXPECT_TRUE(is_error(capture_exception([&] { tls::Context::server({.certificate_pem = text}); }),
                       tls::Errc::key_mismatch, "certificate 2 in certificate_pem"));
}

TEST(TlsPem, ConfusedFileAndTextOptionsThrowInvalidArgument) {
  const std::string& file = get_test_authority().certificate_file();
  const std::string text = read_file_contents(file);
  EXPECT_THROW(tls::Context::client({.ca_file = file, .ca_pem = text}), std::invalid_argument);
  EXPECT_THROW(tls::Context::client({.ca_file = text}), std::invalid_argument);
}

}  // namespace
}  // namespace evco::test
