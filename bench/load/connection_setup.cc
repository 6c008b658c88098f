// The scenarios that measure connection setup.

#include <evco/bench/load/connection.h>
#include <evco/bench/load/latency_recorder.h>
#include <evco/bench/load/request_sequence.h>
#include <evco/bench/load/scenario.h>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

namespace bench {
namespace {

Connection open_and_exchange(const Target& target, const Exchange& exchange,
                             LatencyRecorder& recorder) {
  const Clock::time_point start = Clock::now();
  Connection connection(target);
  connection.exchange(exchange);
  recorder.record(1, Clock::now() - start);
  return connection;
}

class HandshakeScenario final : public Scenario {
 public:
  HandshakeScenario(const Target& target, Exchange exchange)
      : target_(target), exchange_(std::move(exchange)) {}

  LatencyRecorder run(Clock::time_point deadline) override {
    LatencyRecorder recorder;
    while (Clock::now() < deadline) open_and_exchange(target_, exchange_, recorder).shut_down_tls();
    return recorder;
  }

 private:
  Target target_;
  Exchange exchange_;
};

class IdleScenario final : public Scenario {
 public:
  IdleScenario(const Target& target, std::size_t count, Exchange exchange)
      : target_(target), count_(count), exchange_(std::move(exchange)) {}

  // One connection, so that the server's lazy initialisation is not measured.
  void warm_up(Clock::time_point /*deadline*/) override { open(1); }

  LatencyRecorder run(Clock::time_point /*deadline*/) override { return open(count_); }

 private:
  LatencyRecorder open(std::size_t count) {
    LatencyRecorder recorder;
    for (std::size_t i = 0; i < count; ++i) {
      connections_.push_back(open_and_exchange(target_, exchange_, recorder));
    }
    return recorder;
  }

  Target target_;
  std::size_t count_;
  Exchange exchange_;
  std::vector<Connection> connections_;
};

}  // namespace

std::unique_ptr<Scenario> make_handshake_scenario(const Target& target, Exchange exchange) {
  if (target.tls == nullptr) throw std::invalid_argument("handshakes: --tls is required");
  return std::make_unique<HandshakeScenario>(target, std::move(exchange));
}

std::unique_ptr<Scenario> make_idle_scenario(const Target& target, std::size_t connection_count,
                                             Exchange exchange) {
  return std::make_unique<IdleScenario>(target, connection_count, std::move(exchange));
}

}  // namespace bench
