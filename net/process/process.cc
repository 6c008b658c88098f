#include <evco/net/process/detail/child_process.h>
#include <evco/net/process/detail/spawn.h>
#include <evco/net/process/process.h>
#include <evco/net/transport/detail/local_transport.h>
#include <evco/runtime/loop/loop.h>
#include <evco/runtime/pool/blocking.h>
#include <unistd.h>

#include <format>
#include <new>
#include <stdexcept>
#include <utility>

namespace evco {

Task<Process> spawn_process(std::vector<std::string> arguments, ProcessOptions options) {
  co_return co_await run_blocking(
      [&] { return Process::start_child("spawn_process", arguments, options); });
}

Process Process::spawn(const std::vector<std::string>& arguments, const ProcessOptions& options) {
  return start_child("Process::spawn", arguments, options);
}

Process Process::start_child(const char* operation, const std::vector<std::string>& arguments,
                             const ProcessOptions& options) {
  detail::SpawnedChild child = detail::spawn_child(operation, arguments, options);
  Process process;
  process.child_ = std::move(child.process);
  const auto make_stream = [&](int number, const char* role) -> Stream {
    if (!child.pipes.at(number)) return {};
    return Stream::from_transport(detail::make_pipe_transport(
        std::move(child.pipes.at(number)),
        number == STDIN_FILENO ? detail::Direction::kOutput : detail::Direction::kInput,
        detail::PipeMode::kNonblocking, /*awaits_writer=*/false,
        std::format("the standard {} of {}", role, process.child_->get_name())));
  };
  process.standard_input_ = make_stream(STDIN_FILENO, "input");
  process.standard_output_ = make_stream(STDOUT_FILENO, "output");
  process.standard_error_ = make_stream(STDERR_FILENO, "error");
  if (process.standard_input_) process.standard_input_.set_write_timeout(Delay::forever());
  return process;
}

Process& Process::operator=(Process other) noexcept {
  std::swap(child_, other.child_);
  std::swap(standard_input_, other.standard_input_);
  std::swap(standard_output_, other.standard_output_);
  std::swap(standard_error_, other.standard_error_);
  return *this;
}

Process::~Process() {
  if (!child_ || !child_->kill_group()) return;
  // Otherwise the stream would keep trying to deliver buffered input, and report the failure.
  if (standard_input_) standard_input_.abort();
  Loop* const loop = Loop::current();
  if (loop == nullptr) return;
  try {
    loop->spawn(detail::ChildProcess::reap(child_));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): ~ChildProcess reaps it.
  }
}

const std::shared_ptr<detail::ChildProcess>& Process::get_child(const char* operation) const {
  if (child_) return child_;
  throw std::logic_error(std::format("Process::{}: the Process is empty or moved from", operation));
}

Stream& Process::get_pipe(Stream& stream, const char* name) const {
  get_child(name);
  if (stream) return stream;
  throw std::logic_error(std::format(
      "Process::{0}: options.{0} was not Stdio::kPipe, or the stream was moved out", name));
}

pid_t Process::get_pid() const { return get_child("get_pid")->get_pid(); }
Stream& Process::standard_input() { return get_pipe(standard_input_, "standard_input"); }
Stream& Process::standard_output() { return get_pipe(standard_output_, "standard_output"); }
Stream& Process::standard_error() { return get_pipe(standard_error_, "standard_error"); }
Task<ExitStatus> Process::wait() { return detail::ChildProcess::wait(get_child("wait")); }
bool Process::send_signal(int signal) { return get_child("send_signal")->send_signal(signal); }

}  // namespace evco
