#pragma once

#include <evco/net/stream/stream.h>
#include <evco/runtime/base/buffer_slice.h>
#include <evco/runtime/task/task.h>
#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace evco {

namespace detail {
class ChildProcess;
}

/// A change to a child's environment.
struct EnvironmentVariable {
  /// Not empty, and without "=".
  std::string name;
  /// `std::nullopt` removes the variable.
  std::optional<std::string> value;
};

/// How a child process ended.
struct ExitStatus {
  /// The value that it passed to `exit`, or -1 if a signal terminated it.
  int exit_code = -1;
  /// The signal that terminated it, or 0.
  int signal = 0;

  /// Whether `exit_code` is 0.
  bool is_success() const noexcept { return exit_code == 0; }
};

/// The result of `run_process`.
struct ProcessResult : ExitStatus {
  /// All that the child wrote to descriptor 1.
  std::string standard_output;
  /// All that the child wrote to descriptor 2.
  std::string standard_error;
};

/// Options of `run_process`.
struct RunProcessOptions {
  /// The child's standard input. The child need not read it.
  BufferSlice input{};
  /// Changes to the inherited environment. A later entry overrides an earlier one.
  std::vector<EnvironmentVariable> environment{};
  /// If false, the child's environment has only the entries of `environment`.
  bool inherit_environment = true;
  /// Empty means the caller's.
  std::filesystem::path working_directory{};
  /// The limit on each of `standard_output` and `standard_error`: 16 MiB by default.
  std::size_t max_output_bytes = std::size_t{16} * 1024 * 1024;
  /// Starts the child in a new process group, so that its descendants are killed with it. Set it to
  /// false for a child that prompts on /dev/tty or must receive the terminal's Ctrl-C.
  bool new_process_group = true;
};

/// Runs a program, and waits until it has exited and its output has ended. A nonzero exit code is a
/// result, not an exception.
///
///   const ProcessResult sorted = co_await run_process({"sort", "-n"}, {.input = text});
///
/// No shell sees `arguments`. If `arguments[0]` has no "/", it is looked up in the caller's PATH.
/// The child inherits no other descriptor, no blocked signal and no ignored signal.
///
/// Throws: std::system_error with the program's name if it cannot be started, and with
/// `std::errc::message_size` if its output exceeds `max_output_bytes`, which also kills it.
/// std::invalid_argument if `arguments` is empty, or a string contains NUL.
/// Cancellation: sends SIGKILL to the child's process group, and waits for the child.
Task<ProcessResult> run_process(std::vector<std::string> arguments, RunProcessOptions options = {});

/// What a child's standard input, output or error is connected to.
enum class Stdio : std::uint8_t {
  kPipe,     ///< A Stream of the Process.
  kInherit,  ///< The caller's descriptor of the same number.
  kNull,     ///< /dev/null.
};

/// Options of `spawn_process` and `Process::spawn`.
struct ProcessOptions {
  /// The child's descriptor 0.
  Stdio standard_input = Stdio::kPipe;
  /// The child's descriptor 1.
  Stdio standard_output = Stdio::kPipe;
  /// The child's descriptor 2. It is inherited by default, as an unread pipe would block the child.
  Stdio standard_error = Stdio::kInherit;
  /// As in RunProcessOptions.
  std::vector<EnvironmentVariable> environment{};
  /// As in RunProcessOptions.
  bool inherit_environment = true;
  /// As in RunProcessOptions.
  std::filesystem::path working_directory{};
  /// As in RunProcessOptions. A child that inherits a terminal as its standard input always stays
  /// in the caller's group, because only the foreground group may read it.
  bool new_process_group = true;
};

/// A child process, with its pipes as Streams. The handle owns the child.
///
///   Process child = co_await spawn_process({"tr", "a-z", "A-Z"});
///   co_await child.standard_input().write("hello\n");
///   co_await child.standard_input().close();
///   const auto line = co_await child.standard_output().read_line();
///   const ExitStatus status = co_await child.wait();
///
/// Throws: std::logic_error if the Process is empty.
/// Thread safety: any thread; `wait` and `send_signal` may run concurrently.
class Process {
 public:
  /// An empty Process, like one that was moved from.
  Process() = default;
  /// Leaves `other` empty.
  Process(Process&& other) noexcept = default;
  /// Ends the previous child as the destructor does.
  Process& operator=(Process other) noexcept;
  /// Unless `wait` has returned, sends SIGKILL to the child's process group and reaps the child: in
  /// the background on a loop, and before it returns elsewhere. Buffered input is then discarded.
  ~Process();

  /// Starts a program as `run_process` does, and needs no loop. It blocks the calling thread until
  /// the kernel has loaded the program, so a task should await `spawn_process` instead.
  ///
  /// Throws: as `run_process`.
  static Process spawn(const std::vector<std::string>& arguments,
                       const ProcessOptions& options = {});

  /// False if the Process is empty.
  explicit operator bool() const noexcept { return child_ != nullptr; }

  /// Returns the process ID. The system may reuse it once `wait` has returned.
  pid_t get_pid() const;

  /// Returns the pipe to the child, which has no write timeout. `close` or `shutdown_write` ends
  /// the child's input. The stream may be moved out.
  ///
  /// Throws: std::logic_error unless the option of the same name is `Stdio::kPipe`.
  Stream& standard_input();
  /// Returns the pipe from the child's descriptor 1, in the same way.
  Stream& standard_output();
  /// Returns the pipe from the child's descriptor 2, in the same way.
  Stream& standard_error();

  /// Waits until the child has exited. It may be called again. It neither reads nor closes the
  /// pipes, so output remains readable afterwards, and a child that fills a pipe needs a reader.
  ///
  /// Throws: `std::errc::no_child_process` if other code has reaped the child, or SIGCHLD is
  /// ignored.
  ///
  /// Cancellation: no effect on the child.
  Task<ExitStatus> wait();

  /// Sends `signal` to the child. Returns false, with no effect, if the child has exited.
  ///
  /// Throws: std::system_error if `signal` is invalid or not permitted.
  bool send_signal(int signal);

 private:
  friend Task<Process> spawn_process(std::vector<std::string> arguments, ProcessOptions options);

  static Process start_child(const char* operation, const std::vector<std::string>& arguments,
                             const ProcessOptions& options);
  const std::shared_ptr<detail::ChildProcess>& get_child(const char* operation) const;
  Stream& get_pipe(Stream& stream, const char* name) const;

  std::shared_ptr<detail::ChildProcess> child_;
  Stream standard_input_;
  Stream standard_output_;
  Stream standard_error_;
};

/// Starts a program as `run_process` does, on the blocking pool, and returns its handle.
///
/// Throws: as `run_process`.
/// Cancellation: either no child starts, or its handle is returned.
Task<Process> spawn_process(std::vector<std::string> arguments, ProcessOptions options = {});

}  // namespace evco
