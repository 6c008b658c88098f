#pragma once

#include <evco/tests/support/process.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace evco::test {

/// Debian's PostgreSQL on a loopback port, with a new cluster in a temporary directory.
class PostgresServer {
 public:
  /// Creates the cluster and starts the server.
  PostgresServer();

  /// Returns once the server accepts connections.
  void start();

  /// Closes every connection, and returns once the server has exited.
  void stop();

  /// Stops the server and removes the cluster.
  ~PostgresServer();

  std::string get_connection_string() const;

 private:
  struct TemporaryDirectory {
    TemporaryDirectory();
    ~TemporaryDirectory();

    std::filesystem::path path;
  };

  std::vector<std::string> build_command(const std::string& program,
                                         const std::vector<std::string>& arguments) const;

  TemporaryDirectory directory_;
  std::string password_;
  std::uint16_t port_;
  std::vector<std::string> command_prefix_;
  std::optional<Process> process_;
};

}  // namespace evco::test
