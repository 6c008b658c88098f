#include <evco/examples/flag_values.h>
#include <evco/examples/flags.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cerrno>
#include <exception>
#include <format>

namespace examples {
namespace {

/// Values reach `flag.set_value` as text: CLI11's own conversion would read "07000" as octal.
void add_flag(CLI::App& parser, const Flag& flag) {
  const auto set_value = [flag](const std::string& value) {
    try {
      flag.set_value(value);
    } catch (const std::exception& error) {
      throw UsageError(std::format("{}: {}", flag.name, error.what()));
    }
  };
  parser.add_option_function<std::string>(flag.name, set_value, flag.help)
      ->type_name(flag.value_name)
      ->required(flag.required)
      ->take_last();
}

}  // namespace

std::optional<Settings> parse_flags(int argc, char** argv, const App& app) {
  Settings settings;
  std::string host = "127.0.0.1";
  std::uint16_t port = app.default_port;
  std::optional<std::uint16_t> metrics_port;

  const Flag common_flags[] = {
      {"--host", "ADDRESS", std::format("The IP address to listen on. Default: {}.", host),
       [&](std::string_view value) { host = parse_listen_host(value); }},
      {"--port", "PORT", std::format("0 selects an unused port. Default: {}.", port),
       [&](std::string_view value) { port = parse_port(value); }},
      {"--threads", "COUNT", "The number of event loops. Default: auto, one per usable CPU.",
       [&](std::string_view value) { settings.thread_count = parse_thread_count(value); }},
      {"--idle-timeout", "SECONDS", "Closes idle connections: 30, 500ms, 5m. Default: off.",
       [&](std::string_view value) { settings.idle_timeout = parse_timeout(value); }},
      {"--metrics-port", "PORT", "Serves Prometheus metrics at /metrics on this port.",
       [&](std::string_view value) { metrics_port = parse_port(value); }},
  };
  CLI::App parser(app.description, program_invocation_short_name);
  for (const Flag& flag : common_flags) add_flag(parser, flag);
  for (const Flag& flag : app.flags) add_flag(parser, flag);

  try {
    parser.parse(argc, argv);
  } catch (const CLI::CallForHelp& help) {
    parser.exit(help);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  settings.address = evco::Address(host, port);
  if (metrics_port) settings.metrics_address.emplace(host, *metrics_port);
  return settings;
}

}  // namespace examples
