#pragma once

#include <evco/runtime/base/clock.h>

#include <atomic>

namespace evco::detail {

using VirtualClock = std::atomic<Clock::time_point>;  // Relaxed: it publishes no other data.

/// Makes `Clock::now` read `clock` on the calling thread. Null selects the real clock.
void set_thread_virtual_clock(const VirtualClock* clock) noexcept;

}  // namespace evco::detail
