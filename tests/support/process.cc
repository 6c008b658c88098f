#include <evco/tests/support/process.h>
#include <evco/tests/support/wait.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <format>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace evco::test {
namespace {

/// Unlike a pipe, a file never blocks the child when the test does not read.
int create_memory_file(std::string_view content = {}) {
  const int file = memfd_create("child", MFD_CLOEXEC);
  if (file < 0 || pwrite(file, content.data(), content.size(), 0) != std::ssize(content) ||
      fcntl(file, F_SETFL, O_APPEND) != 0) {
    throw std::system_error(errno, std::generic_category(), "create_memory_file");
  }
  return file;
}

std::string read_file_content(int file) {
  struct stat status{};
  fstat(file, &status);
  std::string content(status.st_size, '\0');
  content.resize(std::max<ssize_t>(pread(file, content.data(), content.size(), 0), 0));
  return content;
}

std::vector<std::string> build_server_command(const std::string& program,
                                              std::vector<std::string> flags) {
  flags.insert(flags.begin(), {program, "--port", "0"});
  return flags;
}

}  // namespace

Process::Process(const std::vector<std::string>& command, std::string_view input)
    : name_(command.at(0)), stdout_file_(create_memory_file()), stderr_file_(create_memory_file()) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& argument : command)
    arguments.push_back(const_cast<char*>(argument.c_str()));
  arguments.push_back(nullptr);
  const std::string exec_error = "test::Process: cannot execute " + name_ + "\n";
  const int input_file = create_memory_file(input);
  const pid_t parent_pid = getpid();

  pid_ = fork();
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(input_file, STDIN_FILENO);
    dup2(stdout_file_, STDOUT_FILENO);
    dup2(stderr_file_, STDERR_FILENO);
    if (getppid() == parent_pid) execvp(arguments[0], arguments.data());
    _exit(write(STDERR_FILENO, exec_error.data(), exec_error.size()) < 0 ? 126 : 127);
  }
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
  close(input_file);
}

Process::~Process() {
  if (is_running()) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  close(stdout_file_);
  close(stderr_file_);
}

bool Process::is_running() {
  int status = 0;
  if (!exit_status_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    exit_status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return !exit_status_;
}

void Process::signal(int signal_number) {
  if (is_running()) kill(pid_, signal_number);
}

int Process::wait() {
  if (!wait_until([this] { return !is_running(); })) throw_wait_error("process exit");
  return *exit_status_;
}

int Process::stop() {
  signal(SIGTERM);
  return wait();
}

std::string Process::read_stdout() const { return read_file_content(stdout_file_); }
std::string Process::read_stderr() const {
  std::string errors;
  std::istringstream lines(read_file_content(stderr_file_));
  for (std::string line; std::getline(lines, line);) {
    // Omits stall reports, which occur whenever a loaded machine preempts a loop thread.
    const bool is_stall =
        line.starts_with("evco: loop ") && line.find(" blocked for ") != line.npos;
    if (!is_stall) errors += lines.eof() ? line : line + "\n";
  }
  return errors;
}

std::string Process::wait_for_line(std::string_view prefix) {
  const std::string line_start = "\n" + std::string(prefix);
  std::optional<std::string> suffix;
  const bool is_done = wait_until([&] {
    const bool has_exited = !is_running();
    const std::string text = "\n" + read_stdout();
    const std::size_t start = text.find(line_start);
    const std::size_t end = start == std::string::npos ? start : text.find('\n', start + 1);
    if (end != std::string::npos) suffix = text.substr(0, end).substr(start + line_start.size());
    return suffix || has_exited;
  });
  if (!is_done || !suffix) throw_wait_error("the line \"" + std::string(prefix) + "...\"");
  return *suffix;
}

std::uint16_t Process::wait_for_port(std::string_view prefix) {
  const std::string address = wait_for_line(prefix);
  return static_cast<std::uint16_t>(std::stoi(address.substr(address.rfind(':') + 1)));
}

std::size_t Process::get_resident_bytes() const { return read_status_bytes("VmRSS:"); }
std::size_t Process::get_peak_resident_bytes() const { return read_status_bytes("VmHWM:"); }

std::size_t Process::count_open_descriptors() const {
  const std::filesystem::directory_iterator entries("/proc/" + std::to_string(pid_) + "/fd");
  return std::distance(begin(entries), end(entries));
}

std::size_t Process::read_status_bytes(const std::string& field) const {
  std::ifstream status("/proc/" + std::to_string(pid_) + "/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field)) return std::stoul(line.substr(field.size())) * 1024;
  }
  throw_wait_error("the status field " + field);
}

void Process::throw_wait_error(const std::string& expected_event) const {
  throw std::runtime_error(
      std::format("test::Process ({}): failed to observe {}\nstdout: {}\nstderr: {}", name_,
                  expected_event, read_stdout(), read_stderr()));
}

ServerProcess::ServerProcess(const std::string& program, std::vector<std::string> flags)
    : Process(build_server_command(program, std::move(flags))), port_(wait_for_port()) {}

std::size_t raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

}  // namespace evco::test
