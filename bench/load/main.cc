// Loads a server on loopback, verifies every response byte, and prints the result as JSON.

#include <evco/bench/common/socket.h>
#include <evco/bench/load/connection.h>
#include <evco/bench/load/latency_recorder.h>
#include <evco/bench/load/load_distribution.h>
#include <evco/bench/load/request_sequence.h>
#include <evco/bench/load/scenario.h>
#include <evco/bench/load/tls_client.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iostream>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

namespace bench {
namespace {

using Seconds = std::chrono::duration<double>;
using Microseconds = std::chrono::duration<double, std::micro>;

constexpr double kMaxSeconds = 600;

struct Options {
  std::string scenario;
  std::uint16_t port = 0;
  bool tls = false;
  bool sync = false;
  double seconds = 1;
  double warm_up = 0.2;
  std::size_t connections = 100;
  std::size_t size = 64;
  std::size_t lines = 1;
  std::size_t busy_count = 8;
  std::string distribution = "skewed";
  unsigned seed = 0;
  unsigned microseconds = 500;
};

const std::map<std::string, LoadDistribution>& get_distributions() {
  static const std::map<std::string, LoadDistribution> by_name{
      {"skewed", LoadDistribution::kSkewed},
      {"even", LoadDistribution::kEven},
      {"random", LoadDistribution::kRandom}};
  return by_name;
}

void add_flags(CLI::App& app, Options& options) {
  const auto positive = CLI::PositiveNumber;
  app.option_defaults()->always_capture_default();
  app.add_option("scenario", options.scenario, "The load scenario")
      ->required()
      ->check(CLI::IsMember({"echo", "udp-echo", "chat", "handshakes", "idle", "work"}));
  app.add_option("--port", options.port, "The server's port on 127.0.0.1")->required();
  app.add_flag("--tls", options.tls, "Connect with TLS");
  app.add_flag("--sync", options.sync,
               "Before and after the measured window, print `sync` and wait for a line of input");
  app.add_option("--seconds", options.seconds, "Length of the measured window")
      ->check(CLI::Range(0.001, kMaxSeconds));
  app.add_option("--warm-up", options.warm_up, "Seconds of load before the window")
      ->check(CLI::Range(0.0, kMaxSeconds));
  app.add_option("--connections", options.connections, "Connections to open")->check(positive);
  app.add_option("--size", options.size, "Bytes in a message, which is a line")->check(positive);
  app.add_option("--lines", options.lines, "Messages per write")->check(positive);
  app.add_option("--busy", options.busy_count, "work: the number of connections that send")
      ->check(positive);
  app.add_option("--spread", options.distribution, "work: the distribution of the busy connections")
      ->check(CLI::IsMember(get_distributions()));
  app.add_option("--seed", options.seed, "work: the seed of the random distribution");
  app.add_option("--microseconds", options.microseconds, "work: server CPU per request");
}

std::unique_ptr<Scenario> make_scenario(const Options& options, TlsClient* tls) {
  const bool is_udp = options.scenario == "udp-echo";
  if (is_udp && tls != nullptr) throw std::invalid_argument("--tls is not supported with udp-echo");
  const Target target{
      .port = options.port, .transport = is_udp ? Transport::kUdp : Transport::kTcp, .tls = tls};
  const std::size_t count = options.connections;
  if (options.scenario == "work") {
    const auto busy_indexes = select_busy_connections(get_distributions().at(options.distribution),
                                                      options.busy_count, count, options.seed);
    return make_request_reply_scenario(target, count, make_work_exchange(0), busy_indexes,
                                       {make_work_exchange(options.microseconds)});
  }
  const RequestSequence requests = make_echo_requests(options.size, options.lines);
  if (options.scenario == "chat") return make_chat_scenario(target, count, requests);
  if (options.scenario == "handshakes") return make_handshake_scenario(target, requests.front());
  if (options.scenario == "idle") return make_idle_scenario(target, count, requests.front());
  return make_request_reply_scenario(target, count, requests.front(),
                                     select_busy_connections(LoadDistribution::kEven, count, count),
                                     requests);
}

Clock::time_point get_deadline_after(double seconds) {
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(Seconds(seconds));
}

// Lets the parent process read the server's counters while no message is in flight.
void sync_with_parent() {
  std::cout << "sync\n" << std::flush;
  std::string line;
  if (!std::getline(std::cin, line)) throw std::runtime_error("--sync: unexpected end of stdin");
}

void measure(const Options& options) {
  std::optional<TlsClient> tls;
  if (options.tls) tls.emplace();
  const std::unique_ptr<Scenario> scenario = make_scenario(options, tls ? &*tls : nullptr);
  scenario->warm_up(get_deadline_after(options.warm_up));

  if (options.sync) sync_with_parent();
  const Clock::time_point start = Clock::now();
  LatencyRecorder recorder = scenario->run(get_deadline_after(options.seconds));
  const Seconds elapsed = Clock::now() - start;
  if (options.sync) sync_with_parent();

  const Microseconds p50 = recorder.compute_percentile(0.50);
  const Microseconds p99 = recorder.compute_percentile(0.99);
  std::cout << std::fixed << R"({"messages": )" << recorder.get_message_count()
            << R"(, "messages_per_second": )"
            << static_cast<double>(recorder.get_message_count()) / elapsed.count()
            << R"(, "p50_us": )" << p50.count() << R"(, "p99_us": )" << p99.count()
            << R"(, "tls": ")" << (tls ? tls->describe_parameters() : "") << "\"}\n";
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  bench::Options options;
  CLI::App app("Loads a server on loopback and verifies every response byte");
  bench::add_flags(app, options);
  CLI11_PARSE(app, argc, argv);
  // OpenSSL writes without MSG_NOSIGNAL.
  if (std::signal(SIGPIPE, SIG_IGN) == SIG_ERR) throw std::runtime_error("cannot ignore SIGPIPE");
  bench::measure(options);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "load: " << error.what() << '\n';
  return 1;
}
