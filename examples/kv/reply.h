#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

namespace kv {

/// A stored value. Replies share it, so GET copies nothing, and SET does not modify a pending
/// reply.
using Value = std::shared_ptr<const std::string>;

/// Constant text that is already encoded, such as "+OK\r\n".
struct Verbatim {
  std::string_view text;
};

struct Error {
  std::string message;
};

/// A view is a bulk string, and so is a Value, where null is the nil reply.
using Reply = std::variant<Verbatim, Error, std::int64_t, std::string_view, Value>;

inline constexpr Verbatim kOk{"+OK\r\n"};

/// Encodes replies as the parts of a write, without copying their strings.
class Encoder {
 public:
  using Parts = std::array<std::string_view, 3>;

  /// The parts are valid until the next call, for as long as the reply is.
  Parts encode(const Reply& reply) { return std::visit(*this, reply); }

  Parts operator()(Verbatim reply) { return {reply.text}; }
  Parts operator()(const Error& error);
  Parts operator()(std::int64_t number) { return {format_number_line(':', number)}; }
  Parts operator()(std::string_view bulk) {
    return {format_number_line('$', std::ssize(bulk)), bulk, "\r\n"};
  }
  Parts operator()(const Value& value) {
    return value ? (*this)(std::string_view(*value)) : Parts{"$-1\r\n"};
  }

 private:
  std::string_view format_number_line(char type, std::int64_t number);

  std::array<char, sizeof(":-9223372036854775808\r\n")> line_{};
  std::string message_;
};

}  // namespace kv
