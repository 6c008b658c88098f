#include <evco/bench/load/connection.h>
#include <evco/bench/load/connection_set.h>
#include <evco/bench/load/latency_recorder.h>
#include <evco/bench/load/request_sequence.h>
#include <evco/bench/load/scenario.h>

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace bench {
namespace {

class RequestReplyScenario final : public Scenario {
 public:
  RequestReplyScenario(const Target& target, std::size_t connection_count, const Exchange& greeting,
                       std::vector<std::size_t> busy_indexes, RequestSequence requests)
      : busy_indexes_(std::move(busy_indexes)),
        requests_(std::move(requests)),
        states_(connection_count) {
    for (std::size_t index = 0; index < connection_count; ++index) {
      connections_.open(target).exchange(greeting);
      states_[index].request_index = index;
    }
  }

  LatencyRecorder run(Clock::time_point deadline) override {
    LatencyRecorder recorder;
    for (const std::size_t index : busy_indexes_) send_next(index, Clock::now());
    for (std::size_t in_flight = busy_indexes_.size(); in_flight > 0;) {
      for (const std::size_t index : connections_.wait_readable()) {
        if (!connections_[index].receive()) continue;
        const Clock::time_point now = Clock::now();
        const ConnectionState& state = states_[index];
        recorder.record(requests_[state.request_index].message_count, now - state.sent_at);
        if (now < deadline) {
          send_next(index, now);
        } else {
          --in_flight;
        }
      }
    }
    return recorder;
  }

 private:
  struct ConnectionState {
    std::size_t request_index = 0;
    Clock::time_point sent_at;
  };

  void send_next(std::size_t index, Clock::time_point now) {
    ConnectionState& state = states_[index];
    state = {.request_index = (state.request_index + 1) % requests_.size(), .sent_at = now};
    const Exchange& exchange = requests_[state.request_index];
    connections_[index].expect(exchange.reply);
    connections_[index].send(exchange.request);
  }

  std::vector<std::size_t> busy_indexes_;
  RequestSequence requests_;
  std::vector<ConnectionState> states_;
  ConnectionSet connections_;
};

}  // namespace

std::unique_ptr<Scenario> make_request_reply_scenario(const Target& target,
                                                      std::size_t connection_count,
                                                      const Exchange& greeting,
                                                      const std::vector<std::size_t>& busy_indexes,
                                                      RequestSequence requests) {
  return std::make_unique<RequestReplyScenario>(target, connection_count, greeting, busy_indexes,
                                                std::move(requests));
}

}  // namespace bench
