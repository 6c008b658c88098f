#include <evco/net/process/detail/child_process.h>
#include <evco/runtime/control/shield.h>
#include <evco/runtime/io_watcher.h>
#include <evco/runtime/loop/io_wait.h>
#include <evco/runtime/loop/loop.h>
#include <evco/runtime/task/result.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <format>

namespace evco::detail {
namespace {

[[noreturn]] void throw_reaped_elsewhere(const std::string& name) {
  throw std::system_error(
      std::make_error_code(std::errc::no_child_process),
      std::format("wait for {}: SIGCHLD is ignored, or other code has reaped the child", name));
}

}  // namespace

ChildProcess::~ChildProcess() {
  if (!kill_group()) return;
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

void ChildProcess::attach(pid_t pid) {
  pid_ = pid;
  pidfd_ = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (pidfd_) return;
  const std::error_code error(errno, std::system_category());
  if (error == std::errc::no_such_process) throw_reaped_elsewhere(name_);
  throw std::system_error(error, "pidfd_open for " + name_);
}

ChildProcess::State ChildProcess::get_state() const noexcept {
  if (pid_ < 0 || status_) return State::kReaped;
  siginfo_t info{};
  const int result = pidfd_ ? waitid(P_PIDFD, pidfd_.get(), &info, WEXITED | WNOHANG | WNOWAIT)
                            : waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT);
  if (result != 0) return State::kReaped;
  return info.si_pid == 0 ? State::kRunning : State::kExited;
}

bool ChildProcess::send_signal(int signal) {
  const std::lock_guard guard(mutex_);
  if (get_state() != State::kRunning) return false;
  if (kill(pid_, signal) == 0) return true;
  const std::error_code error(errno, std::system_category());
  throw std::system_error(error,
                          std::format("Process::send_signal: signal ({}) to {}", signal, name_));
}

bool ChildProcess::kill_group() noexcept {
  const std::lock_guard guard(mutex_);
  if (get_state() == State::kReaped) return false;
  if (is_group_leader_) kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);  // It may have joined another group.
  return true;
}

std::optional<ExitStatus> ChildProcess::try_reap() {
  const std::lock_guard guard(mutex_);
  if (status_) return status_;
  siginfo_t info{};
  if (waitid(P_PIDFD, pidfd_.get(), &info, WEXITED | WNOHANG) != 0) throw_reaped_elsewhere(name_);
  if (info.si_pid == 0) return std::nullopt;
  status_ = info.si_code == CLD_EXITED ? ExitStatus{.exit_code = info.si_status}
                                       : ExitStatus{.signal = info.si_status};
  return status_;
}

Task<ExitStatus> ChildProcess::wait(std::shared_ptr<ChildProcess> child) {
  for (;;) {
    if (const std::optional<ExitStatus> status = child->try_reap()) co_return *status;
    co_await wait_readable(child->pidfd_.get());
    // Another thread may close the pidfd. The same event has woken every wait on this loop.
    IoWatcher::detach(*Loop::current(), child->pidfd_.get());
  }
}

Task<> ChildProcess::reap(std::shared_ptr<ChildProcess> child) {
  static_cast<void>(co_await shield(as_result(wait(std::move(child)))));
}

}  // namespace evco::detail
