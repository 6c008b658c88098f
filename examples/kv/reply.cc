#include <evco/examples/kv/reply.h>

#include <algorithm>
#include <charconv>

namespace kv {

Encoder::Parts Encoder::operator()(const Error& error) {
  // The message may quote client input, in which a line break would start another reply.
  message_ = error.message;
  std::replace(message_.begin(), message_.end(), '\r', ' ');
  std::replace(message_.begin(), message_.end(), '\n', ' ');
  return {"-ERR ", message_, "\r\n"};
}

std::string_view Encoder::format_number_line(char type, std::int64_t number) {
  line_[0] = type;
  char* end = std::to_chars(&line_[1], &line_[line_.size() - 2], number).ptr;
  *end++ = '\r';
  *end++ = '\n';
  return {line_.data(), end};
}

}  // namespace kv
