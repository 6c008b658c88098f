#include <evco/evco.h>
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <string>

namespace {

// [limit]
void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) evco::throw_errno("getrlimit");
  limit.rlim_cur = limit.rlim_max;
  if (setrlimit(RLIMIT_NOFILE, &limit) != 0) evco::throw_errno("setrlimit");
}
// [/limit]

// [listener]
evco::Listener open_listener() {
  // systemd names the process that its sockets are for. The first one is descriptor 3.
  const char* const listen_pid = std::getenv("LISTEN_PID");
  if (listen_pid != nullptr && listen_pid == std::to_string(getpid())) {
    return evco::Listener::from_descriptor(evco::Descriptor(3));
  }
  return evco::Listener::bind("127.0.0.1:7000", {.reuse_port = true});
}
// [/listener]

// [handler]
evco::Task<> echo_lines(evco::Stream client) {
  while (co_await client.next_request()) {
    if (const auto line = co_await client.read_line()) co_await client.write(*line, "\n");
  }
}
// [/handler]

}  // namespace

// [main]
int main() {
  using namespace std::chrono_literals;
  raise_descriptor_limit();
  evco::Runtime runtime;
  const evco::ServerOptions options{.idle_timeout = 5min, .drain_timeout = 20s};
  runtime.block_on(evco::until_signal(evco::serve(open_listener(), echo_lines, options)));
}
// [/main]
