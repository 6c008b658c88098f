#include <evco/tests/samples/postgres_server.h>
#include <evco/tests/support/client.h>
#include <evco/tests/support/wait.h>
#include <postgresql/libpq-fe.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <format>
#include <fstream>
#include <random>
#include <stdexcept>
#include <system_error>

namespace evco::test {
namespace {

std::string generate_password() {
  std::random_device random;
  return std::format("{:x}{:x}{:x}{:x}", random(), random(), random(), random());
}

std::filesystem::path find_program(const std::string& name) {
  std::error_code error;
  for (const auto& version : std::filesystem::directory_iterator("/usr/lib/postgresql", error)) {
    if (exists(version.path() / "bin/postgres")) return version.path() / "bin" / name;
  }
  throw std::runtime_error("PostgresServer: no server is installed; run .ci/install_interop_peers");
}

/// PostgreSQL refuses to run as root. Returns the command that runs it as the owner of `directory`.
std::vector<std::string> select_unprivileged_user(const std::filesystem::path& directory) {
  if (geteuid() != 0) return {};
  constexpr uid_t kNobodyId = 65534;
  const std::string id = std::to_string(kNobodyId);
  if (chown(directory.c_str(), kNobodyId, kNobodyId) == 0) {
    return {"setpriv", "--reuid", id, "--regid", id, "--clear-groups", "--pdeathsig", "keep"};
  }
  // The user namespace of Bazel's sandbox has one user. A nested namespace gives it another ID.
  return {"unshare", "--map-user", id, "--map-group", id};
}

}  // namespace

// Not in TEST_TMPDIR, whose parent directories another user may be unable to search.
PostgresServer::TemporaryDirectory::TemporaryDirectory() {
  std::string name = "/tmp/evco-postgres-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "mkdtemp " + name);
  }
  path = name;
}

PostgresServer::TemporaryDirectory::~TemporaryDirectory() {
  std::error_code error;
  remove_all(path, error);
}

PostgresServer::PostgresServer()
    : password_(generate_password()),
      port_(find_unused_port()),
      command_prefix_(select_unprivileged_user(directory_.path)) {
  const std::filesystem::path password_file = directory_.path / "password";
  std::ofstream(password_file) << password_;
  permissions(password_file, std::filesystem::perms::others_read,
              std::filesystem::perm_options::add);
  Process initdb(build_command("initdb", {"--username=evco", "--auth=scram-sha-256", "--no-sync",
                                          "--no-locale", "--pwfile", password_file}));
  if (initdb.wait() != 0) throw std::runtime_error("initdb failed: " + initdb.read_stderr());
  start();
}

PostgresServer::~PostgresServer() {
  if (process_) stop();
}

void PostgresServer::start() {
  process_.emplace(
      build_command("postgres", {"--listen_addresses=127.0.0.1", std::format("--port={}", port_),
                                 "--unix_socket_directories=", "--dynamic_shared_memory_type=mmap",
                                 "--shared_buffers=8MB", "--fsync=off"}));
  const auto is_ready = [this] { return PQping(get_connection_string().c_str()) == PQPING_OK; };
  if (!wait_until([&] { return !process_->is_running() || is_ready(); }) || !is_ready()) {
    throw std::runtime_error("postgres failed to start: " + process_->read_stderr());
  }
}

void PostgresServer::stop() {
  process_->signal(SIGINT);  // SIGTERM would wait for the clients to disconnect.
  process_->wait();
  process_.reset();
}

std::string PostgresServer::get_connection_string() const {
  return std::format("host=127.0.0.1 port={} dbname=postgres user=evco password={}", port_,
                     password_);
}

std::vector<std::string> PostgresServer::build_command(
    const std::string& program, const std::vector<std::string>& arguments) const {
  std::vector<std::string> command = command_prefix_;
  command.insert(command.end(), {"env", "--chdir", directory_.path, find_program(program), "-D",
                                 directory_.path / "data"});
  command.append_range(arguments);
  return command;
}

}  // namespace evco::test
