#pragma once

#include <evco/net/http/message/detail/syntax.h>
#include <evco/net/http/message/field_list.h>
#include <evco/runtime/base/buffer_slice.h>

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace evco::http {

/// Header or trailer fields, in order. Names compare without regard to letter case. Every field is
/// validated on insertion, so none can split a message.
///
///   Headers headers = {{"Accept", "text/html"}};
///   headers.set("Cache-Control", "no-store");
///   for (const auto& [name, value] : headers) log(name, value);
///
/// Thread safety: as a standard container.
class Headers : public FieldList {
 public:
  Headers() = default;
  /// Throws: as `add`.
  Headers(std::initializer_list<FieldView> fields);

  /// For a codec: copies `text`, in which `spans` are fields that it has validated.
  static Headers from_validated_text(std::string_view text, std::span<const FieldSpan> spans) {
    return {text, spans};
  }

  /// Returns the value of the first field called `name`.
  std::optional<BufferSlice> get(std::string_view name) const noexcept {
    const std::size_t index = find_index(name);
    if (index == size()) return std::nullopt;
    return get_value(index);
  }

  /// Returns the values of all fields called `name`.
  std::vector<BufferSlice> get_all(std::string_view name) const;

  /// Whether a field is called `name`.
  bool contains(std::string_view name) const noexcept { return find_index(name) != size(); }

  /// Whether a field called `name` has `token` in its comma-separated list, in any letter case.
  bool contains_token(std::string_view name, std::string_view token) const noexcept {
    for (std::size_t index = find_index(name); index != size();
         index = find_index(name, index + 1)) {
      if (detail::list_contains(get_view(index).value, token)) return true;
    }
    return false;
  }

  /// Appends a field. White space around `value` is dropped.
  ///
  /// Throws: std::invalid_argument if `name` is not a token, or if `value` has a control character
  /// other than a tab, such as CR, LF or NUL.
  void add(std::string_view name, std::string_view value);

  /// Replaces all fields called `name`.
  ///
  /// Throws: as `add`, and then has no effect.
  void set(std::string_view name, std::string_view value);

  /// Removes all fields called `name`, and returns their number.
  std::size_t remove(std::string_view name) noexcept;

 private:
  friend class Response;

  Headers(std::string_view text, std::span<const FieldSpan> spans) : FieldList(text, spans) {}

  std::size_t find_index(std::string_view name, std::size_t index = 0) const noexcept {
    while (index < size() && !detail::equals_ignoring_case(get_view(index).name, name)) ++index;
    return index;
  }
};

}  // namespace evco::http
