#pragma once

#include <evco/runtime/task/task.h>

#include <cstdint>
#include <memory>
#include <optional>

namespace evco::detail {

class StreamCore;

/// Implements `Stream::send_file`. An empty `count` means to the end of the file.
Task<std::uint64_t> send_file(std::shared_ptr<StreamCore> core, int file, std::uint64_t offset,
                              std::optional<std::uint64_t> count);

}  // namespace evco::detail
