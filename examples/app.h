#pragma once

#include <evco/evco.h>
#include <evco/examples/flags.h>

#include <functional>

namespace examples {

/// Returns the task that serves the listener. It is called on loop 0 before the "listening on" line
/// is printed, so an exception, such as from loading a certificate, fails the startup. The options
/// contain `--idle-timeout`.
using ServiceFactory = std::function<evco::Task<>(evco::Listener, evco::ServerOptions)>;

/// A validation that has to wait, such as a DNS lookup. It receives the listening address and runs
/// before the ServiceFactory. An exception fails the startup.
using StartupCheck = std::function<evco::Task<>(evco::Address)>;

/// Implements an example's `main`: parses the flags, listens, prints `listening on HOST:PORT`, and
/// runs the service until SIGINT or SIGTERM. SIGUSR1 prints the live tasks on stderr.
///
/// Returns 0 after a signal, 2 for a UsageError and 1 for any other failure. A failure prints one
/// line on stderr.
int run_app(int argc, char** argv, const App& app, const ServiceFactory& make_service,
            const StartupCheck& check_startup = {});

}  // namespace examples
