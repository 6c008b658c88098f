#include <evco/net/http/form/detail/multipart_parser.h>
#include <evco/net/http/form/form.h>
#include <evco/net/http/form/multipart.h>
#include <evco/net/http/message/detail/syntax.h>
#include <evco/net/http/message/error.h>

#include <format>
#include <optional>
#include <string>
#include <string_view>

namespace evco::http {
namespace {

Parameters parse_urlencoded_form(std::string_view text, std::size_t max_field_count) {
  std::size_t field_count = 0;
  for (std::string_view rest = text; !rest.empty();) {
    if (detail::pop_element(rest, '&').empty() || ++field_count <= max_field_count) continue;
    throw Error(kContentTooLarge,
                std::format("the form exceeds the limit of {} fields", max_field_count));
  }
  return parse_query(text);
}

}  // namespace

Task<Parameters> read_form(Request& request, FormLimits limits) {
  const BufferSlice content_type = request.get_header("Content-Type").value_or("");
  const bool is_multipart = detail::has_field_type(content_type, "multipart/form-data");
  if (!is_multipart && !detail::has_field_type(content_type, "application/x-www-form-urlencoded")) {
    throw Error(kUnsupportedMediaType, std::format("Content-Type ({}) is not that of a form",
                                                   detail::quote_text(content_type)));
  }
  const std::string text = co_await request.body().read_all(limits.max_bytes);
  if (!is_multipart) co_return parse_urlencoded_form(text, limits.max_field_count);

  // Reading from memory does not wait, so a cancellation cannot drop the parts before it.
  request.body() = text;
  MultipartReader reader(request,
                         {.max_bytes = limits.max_bytes, .max_part_count = limits.max_field_count});
  Parameters fields;
  while (std::optional<FormPart> part = co_await reader.read_part()) {
    const std::string value = co_await part->body.read_all(limits.max_bytes);
    fields.add(part->name, value);
  }
  co_return fields;
}

}  // namespace evco::http
