#pragma once

#include <evco/runtime/base/clock.h>
#include <evco/runtime/loop/detail/loop_group.h>

#include <chrono>
#include <string>

namespace evco::detail {

/// The `timeout` of the task dumps that the runtime itself makes.
inline constexpr std::chrono::milliseconds kDumpTimeout(500);

/// See `Runtime::dump_tasks`.
std::string dump_tasks(const LoopGroup& group, Delay timeout);

/// Returns one line that names the task that `loop` is running. From any thread.
std::string describe_stalled_loop(Loop& loop, Clock::duration stall_time);

}  // namespace evco::detail
