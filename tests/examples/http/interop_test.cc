// curl against http_server, plain and over TLS.

#include <evco/tests/net/http/test_directory.h>
#include <evco/tests/net/tls/certificates.h>
#include <evco/tests/support/process.h>
#include <evco/tests/support/test_data.h>
#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

namespace evco::test {
namespace {

class CurlTest : public ::testing::TestWithParam<bool> {
 protected:
  CurlTest() {
    directory_.write_file("large.bin", content_);
    directory_.write_file("a b/index.html", "<p>index");
    std::vector<std::string> flags{"--root", directory_.get_path()};
    if (GetParam()) {
      const CertificateFiles files = authority_.issue();
      flags.insert(flags.end(), {"--cert", files.certificate_file, "--key", files.key_file});
    }
    server_.emplace("examples/http_server", flags);
  }

  void TearDown() override {
    EXPECT_EQ(server_->stop(), 0);
    EXPECT_EQ(server_->read_stderr(), "");
  }

  std::string get_url(const std::string& path) const {
    return (GetParam() ? "https://localhost:" : "http://localhost:") +
           std::to_string(server_->port()) + path;
  }

  std::string run_curl(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(),
                     {"curl", "--disable", "--silent", "--show-error", "--ipv4", "--noproxy", "*",
                      "--cacert", authority_.certificate_file()});
    Process curl(arguments);
    EXPECT_EQ(curl.wait(), 0) << curl.read_stderr();
    return curl.read_stdout();
  }

  const std::string content_{get_test_data(0, 900'000)};
  const TestDirectory directory_;
  const Authority authority_;
  std::optional<ServerProcess> server_;
};

INSTANTIATE_TEST_SUITE_P(, CurlTest, ::testing::Bool(),
                         [](const auto& info) { return info.param ? "Tls" : "Plain"; });

TEST_P(CurlTest, SecondRequestReusesTheConnection) {
  EXPECT_EQ(run_curl({"--write-out", " %{num_connects};", get_url("/"), get_url("/hello/J%C3%BC")}),
            "Hello, World! 1;Hello, J\xC3\xBC! 0;");
}

TEST_P(CurlTest, UploadIsEchoedInEachFraming) {
  const std::string file = "@" + (directory_.get_path() / "large.bin").string();
  for (const char* field : {"Expect:", "Expect: 100-continue", "Transfer-Encoding: chunked"}) {
    EXPECT_TRUE(run_curl({"--header", field, "--data-binary", file, get_url("/echo")}) == content_)
        << field;
  }
}

TEST_P(CurlTest, StaticFileSupportsRangesRedirectsAndRevalidation) {
  const std::string url = get_url("/static/large.bin");
  const std::string tag_file = directory_.get_path() / ".etag";
  EXPECT_TRUE(run_curl({"--etag-save", tag_file, url}) == content_);
  EXPECT_EQ(run_curl({"--etag-compare", tag_file, "--write-out", "%{http_code}", url}), "304");
  EXPECT_TRUE(run_curl({"--continue-at", "100001", url}) == content_.substr(100'001));
  EXPECT_EQ(run_curl({"--location", get_url("/static/a%20b")}), "<p>index");
}

}  // namespace
}  // namespace evco::test
