#include <evco/net/process/detail/spawn.h>
#include <evco/net/process/detail/standard_descriptor.h>
#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <format>
#include <map>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <utility>

namespace evco::detail {
namespace {

void validate_spawn_request(const char* operation, const std::vector<std::string>& arguments,
                            const ProcessOptions& options) {
  const auto reject = [operation](std::string_view problem) {
    throw std::invalid_argument(std::format("{}: {}", operation, problem));
  };
  if (arguments.empty()) reject("arguments must not be empty");
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (!arguments[index].contains('\0')) continue;
    reject(std::format("arguments[{}] ({:?}) must not contain NUL", index, arguments[index]));
  }
  for (const auto& [name, value] : options.environment) {
    if (name.empty() || name.contains('=') || name.contains('\0')) {
      reject(std::format("environment name ({:?}) must not be empty or contain = or NUL", name));
    }
    // The value may be a secret.
    if (value && value->contains('\0')) {
      reject(std::format("the value of environment variable {:?} must not contain NUL", name));
    }
  }
  if (const std::string& directory = options.working_directory.native(); directory.contains('\0')) {
    reject(std::format("working_directory ({:?}) must not contain NUL", directory));
  }
}

/// Returns "NAME=value" strings.
std::vector<std::string> build_environment(const ProcessOptions& options) {
  std::map<std::string_view, const std::optional<std::string>*> changes;
  for (const auto& [name, value] : options.environment) changes[name] = &value;
  std::vector<std::string> entries;
  if (options.inherit_environment && environ != nullptr) {
    for (char* const* pointer = environ; *pointer != nullptr; ++pointer) {
      const std::string_view entry = *pointer;
      if (!changes.contains(entry.substr(0, entry.find('=')))) entries.emplace_back(entry);
    }
  }
  for (const auto& [name, value] : changes) {
    if (value->has_value()) entries.push_back(std::format("{}={}", name, **value));
  }
  return entries;
}

std::vector<char*> make_pointer_array(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& string : strings) pointers.push_back(const_cast<char*>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

/// The attributes and file actions of one posix_spawn, and the descriptors that they refer to.
class SpawnPlan {
 public:
  SpawnPlan(const char* operation, std::string program_name) noexcept
      : operation_(operation), program_name_(std::move(program_name)) {
    posix_spawnattr_init(&attributes_);
    posix_spawn_file_actions_init(&actions_);
  }
  SpawnPlan(const SpawnPlan&) = delete;
  SpawnPlan& operator=(const SpawnPlan&) = delete;
  ~SpawnPlan() {
    posix_spawn_file_actions_destroy(&actions_);
    posix_spawnattr_destroy(&attributes_);
  }

  /// Opens the directory first, so that an error does not seem to be about the program. The
  /// lookup of "." checks the search permission, which O_PATH does not.
  void set_working_directory(const std::filesystem::path& path) {
    directory_ = Descriptor(open((path / ".").c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!directory_) {
      const int error = errno;
      check(error, std::format(": working_directory {:?}", path.native()));
    }
    check(posix_spawn_file_actions_addfchdir_np(&actions_, directory_.get()));
  }

  /// Sets up the child's descriptor `number`. Returns the parent's end if `target` is a pipe.
  Descriptor redirect(int number, Stdio target) {
    if (target == Stdio::kInherit && is_standard_descriptor_open(number)) return {};
    if (target != Stdio::kPipe) {
      check(posix_spawn_file_actions_addopen(&actions_, number, "/dev/null", O_RDWR, 0));
      return {};
    }
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) check(errno);
    Descriptor child_end(ends[0]);
    Descriptor parent_end(ends[1]);
    if (number != STDIN_FILENO) std::swap(child_end, parent_end);
    if (fcntl(parent_end.get(), F_SETFL, O_NONBLOCK) != 0) check(errno);
    // Otherwise an earlier action could overwrite it.
    if (child_end.get() < kFirstOrdinaryDescriptor) {
      const int duplicate = fcntl(child_end.get(), F_DUPFD_CLOEXEC, kFirstOrdinaryDescriptor);
      if (duplicate < 0) check(errno);
      child_end = Descriptor(duplicate);
    }
    check(posix_spawn_file_actions_adddup2(&actions_, child_end.get(), number));
    child_ends_.at(number) = std::move(child_end);
    return parent_end;
  }

  pid_t run(char* const* arguments, char* const* environment, bool is_group_leader) {
    // Other libraries may have opened descriptors without FD_CLOEXEC.
    check(posix_spawn_file_actions_addclosefrom_np(&actions_, kFirstOrdinaryDescriptor));
    sigset_t signals;
    sigemptyset(&signals);
    check(posix_spawnattr_setsigmask(&attributes_, &signals));
    sigfillset(&signals);
    check(posix_spawnattr_setsigdefault(&attributes_, &signals));
    const int flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                      (is_group_leader ? POSIX_SPAWN_SETPGROUP : 0);
    check(posix_spawnattr_setflags(&attributes_, static_cast<short>(flags)));
    pid_t pid = -1;
    check(posix_spawnp(&pid, arguments[0], &actions_, &attributes_, arguments, environment));
    child_ends_ = {};
    return pid;
  }

 private:
  void check(int error, std::string_view details = {}) const {
    if (error == 0) return;
    throw std::system_error(error, std::system_category(),
                            std::format("{} {}{}", operation_, program_name_, details));
  }

  const char* operation_;
  std::string program_name_;
  posix_spawnattr_t attributes_{};
  posix_spawn_file_actions_t actions_{};
  Descriptor directory_;
  std::array<Descriptor, 3> child_ends_;
};

}  // namespace

SpawnedChild spawn_child(const char* operation, const std::vector<std::string>& arguments,
                         const ProcessOptions& options) {
  validate_spawn_request(operation, arguments, options);
  const bool reads_terminal =
      options.standard_input == Stdio::kInherit && isatty(STDIN_FILENO) != 0;
  const bool is_group_leader = options.new_process_group && !reads_terminal;
  SpawnedChild child{.process = std::make_shared<ChildProcess>(std::format("{:?}", arguments[0]),
                                                               is_group_leader)};

  SpawnPlan plan(operation, child.process->get_name());
  if (!options.working_directory.empty()) plan.set_working_directory(options.working_directory);
  child.pipes[STDIN_FILENO] = plan.redirect(STDIN_FILENO, options.standard_input);
  child.pipes[STDOUT_FILENO] = plan.redirect(STDOUT_FILENO, options.standard_output);
  child.pipes[STDERR_FILENO] = plan.redirect(STDERR_FILENO, options.standard_error);

  const bool changes_environment = !options.environment.empty() || !options.inherit_environment;
  const std::vector<std::string> environment =
      changes_environment ? build_environment(options) : std::vector<std::string>();
  child.process->attach(plan.run(
      make_pointer_array(arguments).data(),
      changes_environment ? make_pointer_array(environment).data() : environ, is_group_leader));
  return child;
}

}  // namespace evco::detail
