#pragma once

#include <evco/net/server/listener.h>
#include <evco/net/server/server.h>
#include <evco/runtime/task/task.h>

namespace kv {

/// Serves an empty store over the Redis protocol, on every loop.
///
/// Cancellation: replies to the commands that have arrived, then throws Cancelled.
evco::Task<> serve(evco::Listener listener, evco::ServerOptions options);

}  // namespace kv
