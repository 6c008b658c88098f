#pragma once

#include <evco/net/server/listener.h>
#include <evco/runtime/task/task.h>

namespace examples {

/// Serves the runtime's statistics over HTTP at /metrics, until it is cancelled.
evco::Task<> serve_metrics(evco::Listener listener);

}  // namespace examples
