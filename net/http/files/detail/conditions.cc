#include <evco/net/http/files/detail/conditions.h>
#include <evco/net/http/message/date.h>
#include <evco/net/http/message/detail/syntax.h>
#include <evco/runtime/base/parse_integer.h>

#include <algorithm>
#include <string_view>
#include <vector>

namespace evco::http::detail {
namespace {

enum class TagComparison : bool { kStrong, kWeak };

bool matches_entity_tag(const std::vector<BufferSlice>& lists, std::string_view entity_tag,
                        TagComparison comparison) {
  for (std::string_view list : lists) {
    if (list == "*") return true;
    while (!list.empty()) {
      std::string_view element = trim_whitespace(pop_element(list, ','));
      if (comparison == TagComparison::kWeak && element.starts_with("W/")) element.remove_prefix(2);
      if (element == entity_tag) return true;
    }
  }
  return false;
}

std::optional<std::chrono::sys_seconds> get_date_field(const Headers& headers,
                                                       std::string_view name) {
  const std::vector<BufferSlice> values = headers.get_all(name);
  return values.size() == 1 ? parse_date(values.front()) : std::nullopt;
}

/// A number that overflows is beyond the end of any content, so it saturates.
std::optional<std::uint64_t> parse_range_position(std::string_view text) {
  if (text.empty() || text.find_first_not_of("0123456789") != std::string_view::npos)
    return std::nullopt;
  return parse_integer<std::uint64_t>(text).value_or(UINT64_MAX);
}

std::optional<ByteRange> parse_range(std::string_view text, std::uint64_t content_size) {
  if (!equals_ignoring_case(pop_element(text, '='), "bytes") || !text.contains('-'))
    return std::nullopt;
  const std::string_view first_text = trim_whitespace(pop_element(text, '-'));
  const std::optional<std::uint64_t> last =
      text.empty() && !first_text.empty() ? UINT64_MAX : parse_range_position(text);
  if (!last) return std::nullopt;
  if (first_text.empty()) {
    // Content-Range cannot express the suffix of empty content.
    if (content_size == 0 && *last != 0) return std::nullopt;
    const std::uint64_t size = std::min(*last, content_size);
    return ByteRange{content_size - size, size};
  }
  const std::optional<std::uint64_t> first = parse_range_position(first_text);
  if (!first || *last < *first) return std::nullopt;
  if (*first >= content_size) return ByteRange{};
  return ByteRange{*first, std::min(*last, content_size - 1) - *first + 1};
}

}  // namespace

int evaluate_preconditions(const Headers& headers, const Validators& validators) {
  if (const auto lists = headers.get_all("If-Match"); !lists.empty()) {
    if (!matches_entity_tag(lists, validators.entity_tag, TagComparison::kStrong))
      return kPreconditionFailed;
  } else if (const auto date = get_date_field(headers, "If-Unmodified-Since")) {
    if (validators.last_modified > *date) return kPreconditionFailed;
  }
  if (const auto lists = headers.get_all("If-None-Match"); !lists.empty()) {
    return matches_entity_tag(lists, validators.entity_tag, TagComparison::kWeak) ? kNotModified
                                                                                  : kOk;
  }
  const auto date = get_date_field(headers, "If-Modified-Since");
  return date && validators.last_modified <= *date ? kNotModified : kOk;
}

std::optional<ByteRange> select_range(const Request& request, const Validators& validators,
                                      std::uint64_t content_size) {
  const std::vector<BufferSlice> ranges = request.headers.get_all("Range");
  if (request.get_method() != Method::kGet || ranges.size() != 1) return std::nullopt;
  const std::optional<BufferSlice> condition = request.headers.get("If-Range");
  if (condition && std::string_view(*condition) != validators.entity_tag &&
      parse_date(*condition) != validators.last_modified) {
    return std::nullopt;
  }
  return parse_range(ranges.front(), content_size);
}

}  // namespace evco::http::detail
