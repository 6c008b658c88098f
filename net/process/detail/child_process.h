#pragma once

#include <evco/net/process/process.h>
#include <evco/runtime/base/descriptor.h>
#include <evco/runtime/task/task.h>
#include <sys/types.h>

#include <memory>
#include <mutex>
#include <optional>
#include <string>

namespace evco::detail {

/// Owns a child process until it is reaped.
///
/// Protocol: a process ID, and the group ID that equals it, cannot be reused before the child is
/// reaped. `mutex_` is held for both reaping and signaling, so no signal reaches another process.
class ChildProcess {
 public:
  /// `name` is the program as messages show it. Call `attach` next.
  ChildProcess(std::string name, bool is_group_leader) noexcept
      : name_(std::move(name)), is_group_leader_(is_group_leader) {}
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  /// Kills a child that has not been reaped, and blocks until it can reap it.
  ~ChildProcess();

  /// Takes ownership of the child, even if it throws std::system_error.
  void attach(pid_t pid);

  const std::string& get_name() const noexcept { return name_; }
  pid_t get_pid() const noexcept { return pid_; }

  /// Returns false if the child has exited.
  bool send_signal(int signal);

  /// Sends SIGKILL to the child and its group. Returns false if the child was already reaped.
  bool kill_group() noexcept;

  /// Waits for the child to exit, and reaps it.
  static Task<ExitStatus> wait(std::shared_ptr<ChildProcess> child);

  /// `wait` that cannot be cancelled and reports nothing.
  static Task<> reap(std::shared_ptr<ChildProcess> child);

 private:
  enum class State : std::uint8_t { kRunning, kExited, kReaped };

  /// Requires `mutex_`. Also detects that other code has reaped the child.
  State get_state() const noexcept;
  std::optional<ExitStatus> try_reap();

  const std::string name_;
  const bool is_group_leader_;
  pid_t pid_ = -1;
  Descriptor pidfd_;

  std::mutex mutex_;
  std::optional<ExitStatus> status_;
};

}  // namespace evco::detail
