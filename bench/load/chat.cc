#include <evco/bench/load/connection.h>
#include <evco/bench/load/connection_set.h>
#include <evco/bench/load/latency_recorder.h>
#include <evco/bench/load/request_sequence.h>
#include <evco/bench/load/scenario.h>

#include <cstddef>
#include <format>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>

namespace bench {
namespace {

std::string get_member_name(std::size_t member) { return "member" + std::to_string(member); }

std::string prefix_with_sender(std::size_t member, const std::string& lines) {
  const std::string prefix = get_member_name(member) + ": ";
  std::string result;
  std::istringstream input(lines);
  for (std::string line; std::getline(input, line);) result.append(prefix).append(line) += '\n';
  return result;
}

class ChatScenario final : public Scenario {
 public:
  ChatScenario(const Target& target, std::size_t member_count, RequestSequence requests)
      : requests_(std::move(requests)) {
    if (member_count < 2) {
      throw std::invalid_argument(
          std::format("chat: --connections ({}) must be at least 2", member_count));
    }
    for (std::size_t member = 0; member < member_count; ++member) {
      const std::string name = get_member_name(member);
      connections_.open(target).exchange(
          {.request = name + "\n", .reply = "* welcome " + name + "\n"});
      const std::string notice = "* " + name + " joined\n";
      for (std::size_t other = 0; other < member; ++other)
        connections_[other].receive_exactly(notice);
    }
  }

  LatencyRecorder run(Clock::time_point deadline) override {
    LatencyRecorder recorder;
    for (; Clock::now() < deadline; ++burst_index_) {
      deliver(burst_index_ % connections_.size(), requests_[burst_index_ % requests_.size()],
              recorder);
    }
    return recorder;
  }

 private:
  void deliver(std::size_t sender, const Exchange& burst, LatencyRecorder& recorder) {
    const std::string expected = prefix_with_sender(sender, burst.request);
    for (std::size_t member = 0; member < connections_.size(); ++member) {
      if (member != sender) connections_[member].expect(expected);
    }
    const Clock::time_point sent_at = Clock::now();
    connections_[sender].send(burst.request);
    for (std::size_t pending_count = connections_.size() - 1; pending_count > 0;) {
      for (const std::size_t member : connections_.wait_readable()) {
        if (!connections_[member].receive()) continue;
        recorder.record(burst.message_count, Clock::now() - sent_at);
        --pending_count;
      }
    }
  }

  RequestSequence requests_;
  ConnectionSet connections_;
  std::size_t burst_index_ = 0;
};

}  // namespace

std::unique_ptr<Scenario> make_chat_scenario(const Target& target, std::size_t member_count,
                                             RequestSequence requests) {
  return std::make_unique<ChatScenario>(target, member_count, std::move(requests));
}

}  // namespace bench
