#pragma once

#include <evco/runtime/base/counter.h>

#include <atomic>
#include <cstdint>

namespace evco {

/// The part of a loop's statistics that I/O code updates. Only the loop's thread writes a Counter.
struct LoopCounters {
  /// Connections that a server has assigned to the loop. Any thread may update it, relaxed.
  std::atomic<std::uint64_t> connections = 0;
  /// The source of `LoopStats::bytes_received`.
  Counter bytes_received;
  /// The source of `LoopStats::bytes_sent`.
  Counter bytes_sent;
  /// Streams that have migrated to the loop.
  Counter migrations;
};

}  // namespace evco
