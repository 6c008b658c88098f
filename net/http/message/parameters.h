#pragma once

#include <evco/net/http/message/field_list.h>
#include <evco/runtime/base/buffer_slice.h>

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace evco::http {

/// Decoded names and values, in order: a query, a form, cookies or path parameters. Names are
/// case-sensitive, and names and values may hold any bytes.
///
/// Thread safety: as a standard container.
class Parameters : public FieldList {
 public:
  Parameters() = default;
  /// Copies `fields`.
  Parameters(std::initializer_list<FieldView> fields);

  /// Returns the first value of `name`.
  std::optional<BufferSlice> get(std::string_view name) const noexcept;
  /// Returns all values of `name`, in order.
  std::vector<BufferSlice> get_all(std::string_view name) const;
  /// Whether `name` has a value.
  bool contains(std::string_view name) const noexcept { return get(name).has_value(); }

  /// Appends a value of `name`.
  void add(std::string_view name, std::string_view value) { append_field(name, value); }

  /// Replaces all values of `name`.
  void set(std::string_view name, std::string_view value);
};

/// Parses `a=1&b=two+words`: a query, or an application/x-www-form-urlencoded body.
Parameters parse_query(std::string_view text);

/// The inverse of `parse_query`.
std::string format_query(const Parameters& parameters);

/// Decodes `%XX` escapes. A `%` that starts no escape is kept, as browsers keep it.
std::string decode_percent(std::string_view text);

/// Escapes every byte except ASCII letters, digits and `-._~`.
std::string encode_percent(std::string_view text);

}  // namespace evco::http
