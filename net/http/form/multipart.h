#pragma once

#include <evco/net/http/message/request.h>
#include <evco/runtime/task/task.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace evco::http {
namespace detail {

class MultipartInput;

}  // namespace detail

/// The limits of a MultipartReader. Past one, reads throw Error(413).
struct MultipartLimits {
  /// For the whole body, including the parts that are skipped.
  std::uint64_t max_bytes = std::uint64_t{1} << 30;
  /// For the number of fields and files.
  std::size_t max_part_count = 1000;
  /// For the header fields of one part.
  std::uint32_t max_head_bytes = 16 * 1024;
};

/// One field or file of a multipart form.
struct FormPart {
  /// The name of the form's field.
  std::string name;
  /// Set for a file: the client's name for it, without directories. It is empty if the client sent
  /// an empty name, "." or "..".
  std::optional<std::string> file_name;
  /// The part's header fields, such as Content-Type.
  Headers headers;
  /// The content. After the next `read_part`, reading an unfinished one throws std::logic_error.
  Body body;
};

/// Streams a multipart/form-data body (RFC 7578), in constant memory.
///
///   MultipartReader reader(request);
///   while (auto part = co_await reader.read_part()) {
///     while (auto bytes = co_await part->body.read_some()) co_await store(part->name, *bytes);
///   }
///
/// Thread safety: one read at a time, of the reader or a part, on any thread.
class MultipartReader {
 public:
  /// Takes the body of `request`.
  ///
  /// Throws: Error(415) for another Content-Type; Error(400) if that has no valid boundary;
  /// Error(413) if the declared size exceeds `limits.max_bytes`.
  explicit MultipartReader(Request& request, const MultipartLimits& limits = {});

  /// Skips the rest of the current part, and returns the next. Returns nullopt after the last.
  ///
  /// Throws: Error(400) if the body is malformed or truncated; Error(413); what reading the body
  /// throws. Every later read throws the same.
  /// Cancellation: loses no part that has not been returned.
  Task<std::optional<FormPart>> read_part();

 private:
  std::shared_ptr<detail::MultipartInput> input_;
};

}  // namespace evco::http
