#pragma once

#include <evco/runtime/loop/stats.h>

#include <string>

namespace evco {

/// Returns `stats` in the Prometheus text format, with a `loop` label on each sample.
std::string to_prometheus(const RuntimeStats& stats);

}  // namespace evco
