#include <evco/examples/app.h>
#include <evco/examples/metrics.h>
#include <evco/runtime/os/signal_handler.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <format>
#include <optional>
#include <string>
#include <utility>

namespace examples {
namespace {

/// The usual soft limit of 1,024 exists for `select`, which nothing here uses.
void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

/// Ignores write errors, for which std::print throws: a closed stdout must not stop the server.
void write_and_flush(std::FILE* file, const std::string& text) {
  std::fputs(text.c_str(), file);
  std::fflush(file);
}

void print_error(std::string message) {
  std::ranges::replace(message, '\n', ' ');
  write_and_flush(stderr, std::format("{}: {}\n", program_invocation_short_name, message));
}

evco::Task<> listen_and_serve(const Settings& settings, const ServiceFactory& make_service,
                              const StartupCheck& check_startup) {
  evco::Listener listener = evco::Listener::bind(settings.address);
  std::string banner = std::format("listening on {}\n", listener.local_address().to_string());
  std::optional<evco::Listener> metrics_listener;
  if (settings.metrics_address) {
    metrics_listener = evco::Listener::bind(*settings.metrics_address);
    banner += std::format("metrics on {}\n", metrics_listener->local_address().to_string());
  }
  if (check_startup) co_await check_startup(listener.local_address());
  evco::Task<> service = make_service(std::move(listener), {.idle_timeout = settings.idle_timeout});
  write_and_flush(stdout, banner);
  if (metrics_listener) {
    co_await evco::when_any(std::move(service), serve_metrics(std::move(*metrics_listener)));
  } else {
    co_await std::move(service);
  }
}

}  // namespace

int run_app(int argc, char** argv, const App& app, const ServiceFactory& make_service,
            const StartupCheck& check_startup) {
  try {
    const std::optional<Settings> settings = parse_flags(argc, argv, app);
    if (!settings) return 0;
    raise_descriptor_limit();
    evco::Runtime runtime({.threads = settings->thread_count});
    const evco::SignalHandler task_dump_handler(
        {SIGUSR1}, [&](int) { write_and_flush(stderr, runtime.dump_tasks()); });
    runtime.block_on(evco::until_signal(listen_and_serve(*settings, make_service, check_startup)));
    return 0;
  } catch (const UsageError& error) {
    print_error(std::format("{} (see --help)", error.what()));
    return 2;
  } catch (const std::exception& error) {
    print_error(error.what());
    return 1;
  }
}

}  // namespace examples
