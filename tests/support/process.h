#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace evco::test {

/// A child process whose output is captured. It is killed by the destructor, and by the exit of the
/// thread that started it, so a crashed test leaks no process.
///
/// Throws: every wait throws std::runtime_error after `kWaitTimeout`, with the child's output.
class Process {
 public:
  /// `command[0]` is a path, such as "examples/echo_server" for a test's `data`, or a name in PATH.
  /// The child reads `input` and then end of file from stdin.
  explicit Process(const std::vector<std::string>& command, std::string_view input = {});
  Process(const Process&) = delete;

  /// Kills a child that is still running.
  ~Process();

  pid_t pid() const noexcept { return pid_; }
  bool is_running();
  void signal(int signal_number);

  /// Waits for exit. Returns the exit status, or 128 plus the terminating signal's number.
  int wait();

  /// Sends SIGTERM and returns `wait()`.
  int stop();

  /// Return the output written so far. `read_stderr` omits stall reports.
  std::string read_stdout() const;
  std::string read_stderr() const;

  /// Waits for a complete line on stdout that starts with `prefix`, and returns its suffix.
  std::string wait_for_line(std::string_view prefix);

  /// Waits for a line such as "listening on HOST:PORT", and returns the port.
  std::uint16_t wait_for_port(std::string_view prefix = "listening on ");

  std::size_t get_resident_bytes() const;
  std::size_t get_peak_resident_bytes() const;
  std::size_t count_open_descriptors() const;

 private:
  [[noreturn]] void throw_wait_error(const std::string& expected_event) const;
  std::size_t read_status_bytes(const std::string& field) const;

  std::string name_;
  int stdout_file_;
  int stderr_file_;
  pid_t pid_ = -1;
  std::optional<int> exit_status_;
};

/// An example server on an ephemeral loopback port. The constructor waits for its start line.
class ServerProcess : public Process {
 public:
  explicit ServerProcess(const std::string& program, std::vector<std::string> flags = {});

  std::uint16_t port() const noexcept { return port_; }

 private:
  std::uint16_t port_;
};

/// Raises the soft RLIMIT_NOFILE to the hard limit, and returns it.
std::size_t raise_descriptor_limit();

}  // namespace evco::test
