#pragma once

#include <evco/net/http/message/body_source.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

namespace evco::http::detail {

/// `write_to` calls the producer directly. `read_some` runs it as a task, which the source cancels
/// when it is destroyed.
std::shared_ptr<BodySource> create_producer_source(std::function<Task<>(BodyWriter&)> producer,
                                                   std::optional<std::uint64_t> size);

}  // namespace evco::http::detail
