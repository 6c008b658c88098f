#include <evco/runtime/loop/stats.h>

#include <algorithm>

namespace evco {

LoopStats RuntimeStats::total() const noexcept {
  LoopStats total;
  for (const LoopStats& loop : loops) {
    total.connections += loop.connections;
    total.tasks += loop.tasks;
    total.queue_depth += loop.queue_depth;
    total.busy_share += loop.busy_share / static_cast<double>(loops.size());
    total.scheduling_delay = std::max(total.scheduling_delay, loop.scheduling_delay);
    total.busy_time += loop.busy_time;
    total.wake_ups += loop.wake_ups;
    total.bytes_received += loop.bytes_received;
    total.bytes_sent += loop.bytes_sent;
    total.migrations += loop.migrations;
  }
  return total;
}

}  // namespace evco
