#pragma once

// Conditional and range requests for GET and HEAD (RFC 9110, sections 13 and 14).

#include <evco/net/http/message/request.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace evco::http::detail {

struct Validators {
  std::string entity_tag;  // Strong, with its quotes and no comma.
  std::chrono::sys_seconds last_modified;
};

struct ByteRange {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// Returns 200, 304 or 412.
int evaluate_preconditions(const Headers& headers, const Validators& validators);

/// Returns the requested range, which is empty if it is unsatisfiable. Returns nullopt if the whole
/// content is to be sent: Range is absent, malformed or has several ranges, or If-Range is false.
std::optional<ByteRange> select_range(const Request& request, const Validators& validators,
                                      std::uint64_t content_size);

}  // namespace evco::http::detail
