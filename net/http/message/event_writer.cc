#include <evco/net/http/message/detail/syntax.h>
#include <evco/net/http/message/event_writer.h>

#include <algorithm>
#include <format>
#include <stdexcept>
#include <utility>

namespace evco::http {
namespace {

/// Appends each line of `value` with `prefix` before it.
void append_event_lines(std::string& text, std::string_view prefix, std::string_view value) {
  for (;;) {
    const std::string_view line = value.substr(0, value.find_first_of("\r\n"));
    text.append(prefix).append(line) += '\n';
    if (line.size() == value.size()) return;
    value.remove_prefix(line.size());
    value.remove_prefix(value.starts_with("\r\n") ? 2 : 1);
  }
}

void append_event_option(std::string& text, std::string_view prefix, std::string_view option_name,
                         std::string_view value) {
  if (detail::find_control(value) != value.size()) {
    throw std::invalid_argument(std::format("EventWriter::send: {} ({}) has a control character",
                                            option_name, detail::quote_text(value)));
  }
  if (!value.empty()) append_event_lines(text, prefix, value);
}

}  // namespace

Task<> EventWriter::send(std::string_view data, const EventOptions& options) {
  std::string text;
  append_event_option(text, "event: ", "name", options.name);
  append_event_option(text, "id: ", "id", options.id);
  if (options.retry_delay) {
    text += std::format("retry: {}\n",
                        std::max(*options.retry_delay, std::chrono::milliseconds(0)).count());
  }
  append_event_lines(text, "data: ", data);
  return send_text(std::move(text) + '\n');
}

Task<> EventWriter::send_comment(std::string_view text) {
  std::string lines;
  append_event_lines(lines, ":", text);
  return send_text(std::move(lines) + '\n');
}

Task<> EventWriter::send_text(std::string text) {
  const auto guard = co_await mutex_.lock();
  co_await writer_.write(text);
}

}  // namespace evco::http
