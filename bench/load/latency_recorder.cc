#include <evco/bench/load/latency_recorder.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <stdexcept>

namespace bench {

Clock::duration LatencyRecorder::compute_percentile(double fraction) {
  if (latencies_.empty()) throw std::runtime_error("compute_percentile: no latency was recorded");
  const double rank = std::ceil(fraction * static_cast<double>(latencies_.size()));
  const auto position = latencies_.begin() + static_cast<std::ptrdiff_t>(rank) - 1;
  std::ranges::nth_element(latencies_, position);
  return *position;
}

}  // namespace bench
