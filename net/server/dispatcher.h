#pragma once

#include <evco/net/address/address.h>
#include <evco/runtime/base/clock.h>
#include <evco/runtime/loop/loop.h>
#include <evco/runtime/runtime.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

namespace evco {

/// How a server selects the loop for a new connection.
enum class Placement : std::uint8_t {
  /// The loop with the fewest connections, excluding loops with a much higher utilization.
  kLeastLoaded,
  /// The loop with the fewest connections.
  kFewestConnections,
  /// Each loop in rotation.
  kRoundRobin,
};

/// Selects one of `loops` for a connection from `peer`.
using PlacementFunction = std::function<Loop&(const Address& peer, std::span<Loop* const> loops)>;

/// Counts a connection on a loop, in `LoopStats::connections`, for as long as it exists.
class LoadTicket {
 public:
  /// Counts one connection on `loop`.
  explicit LoadTicket(Loop& loop) noexcept : loop_(&loop) { increment_count(); }
  LoadTicket(LoadTicket&& other) noexcept : loop_(std::exchange(other.loop_, nullptr)) {}
  ~LoadTicket() {
    if (loop_ != nullptr) decrement_count();
  }

  /// Returns the loop on which the connection is counted.
  Loop& loop() const noexcept { return *loop_; }

  /// Counts the connection on `loop` instead.
  void move_to(Loop& loop) noexcept {
    decrement_count();
    loop_ = &loop;
    increment_count();
  }

 private:
  void increment_count() noexcept {
    loop_->counters().connections.fetch_add(1, std::memory_order_relaxed);
  }
  void decrement_count() noexcept {
    loop_->counters().connections.fetch_sub(1, std::memory_order_relaxed);
  }

  Loop* loop_;
};

/// Decides which loop receives each new connection. A Server has one; this is for an accept loop of
/// your own. All dispatchers of a runtime see each other's connections. Ties are broken
/// round-robin.
///
/// Thread safety: one task at a time.
class Dispatcher {
 public:
  /// Uses the loops with these indexes, or all if there are none.
  ///
  /// Throws: std::out_of_range for an index, and std::invalid_argument for an empty function.
  explicit Dispatcher(
      Runtime& runtime,
      std::variant<Placement, PlacementFunction> placement = Placement::kLeastLoaded,
      std::span<const std::size_t> loops = {});

  /// The connection counts from now, so a burst spreads before any of it has run.
  ///
  /// Throws: what a PlacementFunction throws.
  LoadTicket place(const Address& peer = {});

  /// Returns the loops that it selects from.
  std::span<Loop* const> loops() const noexcept { return loops_; }

 private:
  void measure_loops();
  std::size_t select_loop_index(Placement placement) const;

  std::variant<Placement, PlacementFunction> placement_;
  std::vector<Loop*> loops_;
  std::size_t next_index_ = 0;
  /// Each loop's measured utilization, plus the estimate for connections placed since. Empty
  /// unless a loop was overutilized.
  std::vector<double> utilizations_;
  Clock::time_point last_measurement_time_;
  Clock::time_point last_placement_time_;
};

}  // namespace evco
