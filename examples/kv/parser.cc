#include <evco/examples/kv/inline_word.h>
#include <evco/examples/kv/parser.h>

#include <algorithm>
#include <format>
#include <utility>

namespace kv {
namespace {

constexpr std::string_view kLineEnd = "\r\n";

struct Header {
  std::int64_t number;
  std::size_t size;
};

[[noreturn, gnu::cold]] void throw_protocol_error(std::string_view cause) {
  throw ProtocolError(std::string(cause));
}

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

/// Parses a line such as "*3\r\n" or "$5\r\n". Returns nullopt if it is incomplete.
[[gnu::always_inline]] inline std::optional<Header> parse_header(std::string_view input,
                                                                 std::string_view error_message) {
  constexpr std::size_t kMaxDigitCount = 18;
  const bool negative = input.size() > 1 && input[1] == '-';
  const std::size_t first = negative ? 2 : 1;
  const std::size_t limit = std::min(input.size(), first + kMaxDigitCount);
  std::size_t end = first;
  std::int64_t number = 0;
  while (end < limit && is_digit(input[end])) number = number * 10 + (input[end++] - '0');

  if (const std::string_view remaining = input.substr(end); !remaining.starts_with(kLineEnd)) {
    if (remaining.empty() || remaining == "\r") return std::nullopt;
    throw_protocol_error(remaining[0] == '\n' ? "the lines of an array must end with CRLF"
                                              : error_message);
  }
  if (end == first || (input[first] == '0' && end != 2)) throw_protocol_error(error_message);
  return Header{negative ? -number : number, end + kLineEnd.size()};
}

}  // namespace

std::optional<Command> Parser::parse(std::string_view input) {
  const bool resumed = parsed_size_ != 0;
  words_.clear();
  if (!(input.starts_with('*') ? parse_array(input) : parse_inline(input))) return std::nullopt;
  const std::size_t size = std::exchange(parsed_size_, 0);
  // The input may have moved since the first words were seen, so a second pass collects them all.
  if (resumed) return parse(input);
  return Command{words_, size};
}

void Parser::release_words() noexcept {
  constexpr std::size_t kMaxRetainedWordCount = 16;
  if (words_.capacity() > kMaxRetainedWordCount) words_ = std::vector<std::string_view>();
  inline_words_.clear();
}

bool Parser::parse_array(std::string_view input) {
  if (parsed_size_ == 0) {
    const std::optional<Header> count = parse_header(input, "invalid multibulk length");
    if (!count) return false;
    if (std::cmp_greater(count->number, kMaxWordCount)) {
      throw_protocol_error("invalid multibulk length: the limit is 1048576 words");
    }
    parsed_size_ = count->size;
    remaining_word_count_ = count->number;
  }
  for (; remaining_word_count_ > 0; --remaining_word_count_) {
    const std::string_view remaining = input.substr(parsed_size_);
    if (remaining.empty()) return false;
    if (remaining[0] != '$')
      throw_protocol_error(std::format("expected '$', got '{}'", remaining[0]));
    const std::optional<Header> length = parse_header(remaining, "invalid bulk length");
    if (!length) return false;
    if (length->number < 0) throw_protocol_error("invalid bulk length");
    if (std::cmp_greater(length->number, kMaxValueBytes)) {
      throw_protocol_error("invalid bulk length: the limit is 64 MiB");
    }
    const std::size_t word_end = length->size + length->number;
    const std::size_t size = word_end + kLineEnd.size();
    if (parsed_size_ + size > kMaxCommandBytes)
      throw_protocol_error("too big request: the limit is 128 MiB");
    if (remaining.size() < size) return false;
    if (!remaining.substr(word_end).starts_with(kLineEnd)) {
      throw_protocol_error("a bulk string does not end with CRLF where its length says");
    }
    words_.emplace_back(remaining.data() + length->size, length->number);
    parsed_size_ += size;
  }
  return true;
}

bool Parser::parse_inline(std::string_view input) {
  const std::size_t end = input.substr(0, kMaxInlineCommandBytes).find('\n', parsed_size_);
  if (end == std::string_view::npos) {
    if (input.size() >= kMaxInlineCommandBytes) throw_protocol_error("too big inline request");
    parsed_size_ = input.size();
    return false;
  }
  std::string_view line = input.substr(0, end);
  while (std::optional<std::string> word = consume_inline_word(line)) {
    words_.push_back(inline_words_.emplace_front(std::move(*word)));
  }
  parsed_size_ = end + 1;
  return true;
}

}  // namespace kv
