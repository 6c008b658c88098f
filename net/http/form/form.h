#pragma once

#include <evco/net/http/message/parameters.h>
#include <evco/net/http/message/request.h>
#include <evco/runtime/task/task.h>

#include <cstddef>

namespace evco::http {

/// The limits of `read_form`.
struct FormLimits {
  /// For the encoded body.
  std::size_t max_bytes = 1024 * 1024;
  /// For the number of fields.
  std::size_t max_field_count = 1000;
};

/// Reads an application/x-www-form-urlencoded or a multipart/form-data body into memory. The value
/// of a file is its content; MultipartReader streams files.
///
/// Throws: Error(415) for another Content-Type; Error(413) past a limit; Error(400) for a malformed
/// body; what reading the body throws.
/// Cancellation: the bytes read so far remain in the body.
Task<Parameters> read_form(Request& request, FormLimits limits = {});

}  // namespace evco::http
