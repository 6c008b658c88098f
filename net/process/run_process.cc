#include <evco/net/process/detail/child_process.h>
#include <evco/net/process/detail/spawn.h>
#include <evco/net/process/process.h>
#include <evco/runtime/base/sigpipe_guard.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/control/when_any.h>
#include <evco/runtime/loop/io_wait.h>
#include <evco/runtime/pool/blocking.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <exception>
#include <format>
#include <string_view>
#include <utility>

namespace evco {
namespace {

[[noreturn]] void throw_child_pipe_error(const detail::ChildProcess& child, const char* pipe_name) {
  const std::error_code error(errno, std::system_category());
  throw std::system_error(error, std::format("run_process {}: {}", child.get_name(), pipe_name));
}

ssize_t write_to_child_pipe(int pipe, std::string_view bytes) noexcept {
  const SigpipeGuard guard;
  return write(pipe, bytes.data(), bytes.size());
}

/// Writes `input` and closes `pipe`. It then waits for cancellation, so it ends a `when_any` only
/// by failing.
Task<> write_child_input(const detail::ChildProcess& child, Descriptor pipe,
                         std::string_view input) {
  while (!input.empty()) {
    const ssize_t count = write_to_child_pipe(pipe.get(), input);
    if (count < 0 && errno == EPIPE) break;
    if (count < 0 && errno != EAGAIN && errno != EINTR) throw_child_pipe_error(child, "input");
    input.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    if (!input.empty()) co_await wait_writable(pipe.get());
  }
  pipe = {};
  co_await sleep_for(Delay::forever());
}

/// Appends one read to `output`. Returns false at the end of the pipe.
bool read_from_child_pipe(const detail::ChildProcess& child, int pipe, const char* name,
                          std::size_t max_bytes, std::string& output) {
  constexpr std::size_t kReadBytes = std::size_t{64} * 1024;
  const SharedBuffer buffer(kReadBytes);
  const ssize_t count = read(pipe, buffer.data(), kReadBytes);
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return true;
  if (count < 0) throw_child_pipe_error(child, name);
  if (std::cmp_greater(count, max_bytes - output.size())) {
    throw std::system_error(std::make_error_code(std::errc::message_size),
                            std::format("run_process {}: {} exceeds max_output_bytes ({})",
                                        child.get_name(), name, max_bytes));
  }
  output.append(buffer.data(), static_cast<std::size_t>(count));
  return count > 0;
}

Task<std::string> read_child_output(const detail::ChildProcess& child, Descriptor pipe,
                                    const char* name, std::size_t max_bytes) {
  std::string output;
  do {
    co_await wait_readable(pipe.get());
  } while (read_from_child_pipe(child, pipe.get(), name, max_bytes, output));
  co_return output;
}

/// Reaps the child last, so that its group ID stays valid while a descendant holds a pipe.
Task<ProcessResult> collect_child_result(detail::SpawnedChild& child, std::size_t max_bytes) {
  auto [output, errors] =
      co_await when_all(read_child_output(*child.process, std::move(child.pipes[STDOUT_FILENO]),
                                          "standard_output", max_bytes),
                        read_child_output(*child.process, std::move(child.pipes[STDERR_FILENO]),
                                          "standard_error", max_bytes));
  const ExitStatus status = co_await detail::ChildProcess::wait(child.process);
  co_return ProcessResult{status, std::move(output), std::move(errors)};
}

}  // namespace

Task<ProcessResult> run_process(std::vector<std::string> arguments, RunProcessOptions options) {
  const ProcessOptions spawn_options{
      .standard_input = options.input.empty() ? Stdio::kNull : Stdio::kPipe,
      .standard_output = Stdio::kPipe,
      .standard_error = Stdio::kPipe,
      .environment = std::move(options.environment),
      .inherit_environment = options.inherit_environment,
      .working_directory = std::move(options.working_directory),
      .new_process_group = options.new_process_group};
  detail::SpawnedChild child = co_await run_blocking(
      [&] { return detail::spawn_child("run_process", arguments, spawn_options); });

  std::exception_ptr failure;
  try {
    // The result does not wait for the input, whose pipe a descendant may hold without reading.
    auto [ignored, result] = co_await when_any(
        write_child_input(*child.process, std::move(child.pipes[STDIN_FILENO]), options.input),
        collect_child_result(child, options.max_output_bytes));
    co_return std::move(result).value();
  } catch (...) {
    failure = std::current_exception();
  }
  child.process->kill_group();
  co_await detail::ChildProcess::reap(child.process);
  std::rethrow_exception(failure);
}

}  // namespace evco
