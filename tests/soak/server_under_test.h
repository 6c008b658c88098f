#pragma once

#include <evco/tests/support/process.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace evco::test {

/// A server process in the soak test, and its resource usage when idle.
///
/// Throws: std::runtime_error, which names the server, for each check that fails.
class ServerUnderTest {
 public:
  explicit ServerUnderTest(const std::string& name, std::vector<std::string> flags = {});

  std::uint16_t port() const { return process_.port(); }
  std::size_t fetch_connection_count() const;

  /// Waits for the descriptor and task counts to return to their initial values, checks the heap
  /// size, and prints the measurements.
  void check_idle_resources(const std::string& phase_name);

  /// Stops the server. It must exit with status 0 and an empty stderr, so no sanitizer report.
  void stop();

  std::string read_stderr() const { return process_.read_stderr(); }

 private:
  void require(bool condition, const std::string& message) const;

  std::string name_;
  ServerProcess process_;
  std::uint16_t metrics_port_;
  std::size_t idle_descriptor_count_;
  double idle_task_count_;
  std::vector<double> heap_samples_;
};

}  // namespace evco::test
