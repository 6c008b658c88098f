#pragma once

#include <evco/runtime/base/clock.h>

#include <chrono>
#include <string_view>

namespace evco {

/// Writes `text` to stderr, and discards the part that a pipe, socket or terminal has not accepted
/// within `timeout`. It never raises SIGPIPE and never allocates. Returns whether all was written.
///
/// Thread safety: usable on any thread. On a loop, keep the default `timeout`.
bool write_to_stderr(std::string_view text, Delay timeout = std::chrono::seconds(0)) noexcept;

}  // namespace evco
