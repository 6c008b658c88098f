#include <evco/tests/net/tls/certificates.h>
#include <evco/tests/support/client.h>
#include <evco/tests/support/process.h>
#include <evco/tests/support/wait.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <optional>
#include <random>
#include <string>
#include <vector>

namespace evco::test {
namespace {

std::string make_random_bytes(std::size_t size) {
  std::mt19937_64 random(1);
  std::vector<std::uint64_t> words(size / sizeof(std::uint64_t));
  for (std::uint64_t& word : words) word = random();
  return {reinterpret_cast<const char*>(words.data()), size};
}

/// Runs one process, so that killing it leaves no worker, and uses no path outside `directory`.
std::string make_nginx_config(const std::string& directory, const std::string& address,
                              const std::string& file) {
  std::string config = "daemon off; master_process off; pid " + directory + "/nginx.pid;\n";
  // As root, nginx would otherwise chown the directory to nobody. For other users nginx ignores the
  // line.
  config += "user root;\nevents {}\nhttp { access_log off;\n";
  for (const char* use : {"client_body", "proxy", "fastcgi", "uwsgi", "scgi"}) {
    config.append(use).append("_temp_path ").append(directory).append(";\n");
  }
  return config + "server { listen " + address + "; location = /file { alias " + file + "; } } }\n";
}

class ProxyInterop : public ::testing::Test {
 protected:
  void SetUp() override {
    const std::string file = write_temporary_file(contents_);
    const std::string directory = std::filesystem::path(file).parent_path();
    const std::string config = write_temporary_file(make_nginx_config(directory, upstream_, file));
    // nginx writes its pid file once it listens.
    std::filesystem::remove(directory + "/nginx.pid");
    nginx_.emplace(
        std::vector<std::string>{"nginx", "-e", "stderr", "-p", directory, "-c", config});
    ASSERT_TRUE(wait_until([&] {
      return !nginx_->is_running() || std::filesystem::exists(directory + "/nginx.pid");
    }));
    ASSERT_TRUE(nginx_->is_running()) << nginx_->read_stderr();
  }

  /// Fetches the file twice over one connection.
  void expect_intact_download(ServerProcess& proxy, const std::string& scheme,
                              const std::vector<std::string>& flags) {
    const std::string url = scheme + "://127.0.0.1:" + std::to_string(proxy.port()) + "/file";
    std::vector<std::string> command{"curl", "-q", "-fsS", "--noproxy", "*", url, url};
    command.insert(command.end(), flags.begin(), flags.end());
    Process curl(command);
    EXPECT_EQ(curl.wait(), 0) << curl.read_stderr();
    EXPECT_TRUE(curl.read_stdout() == contents_ + contents_);
    EXPECT_EQ(proxy.stop(), 0);
    EXPECT_EQ(proxy.read_stderr(), "");
  }

  const std::string contents_ = make_random_bytes(32 << 20);
  const std::string upstream_ = "127.0.0.1:" + std::to_string(find_unused_port());
  std::optional<Process> nginx_;
};

TEST_F(ProxyInterop, LargeDownloadFromNginxIsIntact) {
  ServerProcess proxy("examples/proxy", {"--upstream", upstream_});
  expect_intact_download(proxy, "http", {});
}

TEST_F(ProxyInterop, LargeTlsDownloadFromNginxIsIntact) {
  const Authority authority;
  const auto [cert, key] = authority.issue();
  ServerProcess proxy("examples/proxy", {"--upstream", upstream_, "--cert", cert, "--key", key});
  expect_intact_download(proxy, "https", {"--cacert", authority.certificate_file()});
}

}  // namespace
}  // namespace evco::test
