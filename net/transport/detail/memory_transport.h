#pragma once

#include <evco/net/transport/transport.h>

#include <array>
#include <cstddef>
#include <memory>

namespace evco::detail {

/// Returns two transports that are connected in memory. Each direction holds `capacity` bytes.
std::array<std::unique_ptr<Transport>, 2> make_memory_transports(std::size_t capacity);

}  // namespace evco::detail
