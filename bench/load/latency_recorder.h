#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

namespace bench {

using Clock = std::chrono::steady_clock;

/// The message count and reply latencies of a run.
class LatencyRecorder {
 public:
  /// Counts `message_count` messages whose reply arrived after `latency`.
  void record(std::int64_t message_count, Clock::duration latency) {
    message_count_ += message_count;
    latencies_.push_back(latency);
  }

  [[nodiscard]] std::int64_t get_message_count() const { return message_count_; }

  /// Returns the latency that `fraction` of the replies did not exceed.
  /// Throws: std::runtime_error if nothing was recorded.
  Clock::duration compute_percentile(double fraction);

 private:
  std::int64_t message_count_ = 0;
  std::vector<Clock::duration> latencies_;
};

}  // namespace bench
