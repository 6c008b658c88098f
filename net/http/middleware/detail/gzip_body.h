#pragma once

#include <evco/net/http/message/body.h>

#include <cstdint>
#include <optional>

namespace evco::http::detail {

/// Returns `body` in gzip format. A small in-memory body is compressed now, and any other as it is
/// sent, which fails unless it has `declared_size`.
Body compress_body(Body body, std::optional<std::uint64_t> declared_size, int level);

}  // namespace evco::http::detail
