#pragma once

#include <evco/net/address/address.h>
#include <evco/net/address/detail/destination.h>
#include <evco/net/address/resolve_options.h>
#include <evco/runtime/task/task.h>

#include <chrono>
#include <functional>
#include <vector>

namespace evco::detail {

/// How long an A response waits for the AAAA response (RFC 8305, section 3).
inline constexpr std::chrono::milliseconds kResolutionDelay(50);

/// Receives the addresses of one family while the query for the other is outstanding. They belong
/// to the same absolute name as the lookup's result, which includes them.
using PartialResultCallback = std::function<void(std::vector<Address>)>;

/// Resolves the destination's name on the current task's Network, and throws as `resolve` does.
/// The references must outlive the task. `on_partial_result` may be null.
Task<std::vector<Address>> look_up_host(const Destination& destination,
                                        const ResolveOptions& options,
                                        PartialResultCallback on_partial_result);

}  // namespace evco::detail
