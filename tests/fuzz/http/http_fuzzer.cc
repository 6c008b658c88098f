// Any input, as requests, as responses, as a multipart body and as a PROXY header, has the same
// result however it is split. An accepted head round-trips through the serializer, and an accepted
// path is in normal form. A selected byte range is inside the content.

#include <evco/net/http/files/detail/conditions.h>
#include <evco/net/http/form/detail/multipart_parser.h>
#include <evco/net/http/http1/body_decoder.h>
#include <evco/net/http/http1/serializer.h>
#include <evco/net/http/server/detail/proxy_protocol.h>
#include <evco/tests/fuzz/require.h>

#include <algorithm>
#include <cstdint>
#include <format>
#include <functional>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>

namespace evco::http::http1 {
namespace {

constexpr HeadLimits kLimits{.max_bytes = 256, .max_field_count = 8};

/// Input that arrives in pieces of random sizes, each time in a new allocation.
class SplitInput {
 public:
  SplitInput(std::string_view input, std::size_t max_piece_size)
      : rest_(input),
        max_piece_size_(max_piece_size),
        random_(std::hash<std::string_view>()(input)) {}

  bool receive_piece() {
    const std::string_view piece =
        rest_.substr(0, max_piece_size_ == SIZE_MAX ? SIZE_MAX : 1 + random_() % max_piece_size_);
    rest_.remove_prefix(piece.size());
    buffered = buffered + std::string(piece);
    return !piece.empty();
  }

  std::string buffered;

 private:
  std::string_view rest_;
  std::size_t max_piece_size_;
  std::minstd_rand random_;
};

std::string format_fields(const FieldList& fields) {
  std::string text;
  for (const auto& [name, value] : fields) text.append(name).append("=").append(value) += '\n';
  return text;
}

void check_request(const HeadParser& parser, const Headers& headers) {
  const Request request(parser.get_method_name(), parser.get_target(), headers);
  const std::string path = std::string(request.get_path()) + '/';
  require(!path.contains("/../") && !path.contains("/./") && !path.contains('\0'),
          "a path has no dot segment and no NUL");
  const Parameters& query = request.get_query_parameters();
  require(format_fields(parse_query(format_query(query))) == format_fields(query),
          "a query round-trips");
  request.get_cookies();
  const detail::Validators validators{.entity_tag = "\"1\"", .last_modified = {}};
  detail::evaluate_preconditions(headers, validators);
  const auto range = detail::select_range(request, validators, 100);
  require(!range || (range->offset <= 100 && range->size <= 100 - range->offset),
          "a byte range is inside the content");

  Headers validated;
  for (const auto& [name, value] : headers) validated.add(name, value);
  for (const char* name :
       {"Content-Length", "Transfer-Encoding", "Connection", "Keep-Alive", "Upgrade"})
    validated.remove(name);
  Serializer serializer;
  const std::string_view head =
      serializer.format_request_head(parser.get_method_name(), parser.get_target(), validated, {});
  HeadParser second_parser(MessageKind::kRequest, {});
  require(second_parser.parse(head) && second_parser.get_size() == head.size() &&
              second_parser.get_target() == parser.get_target() &&
              format_fields(second_parser.copy_headers()) == format_fields(validated),
          "a request head round-trips");
}

void decode_body(SplitInput& input, BodyDecoder decoder, std::string& trace) {
  while (!decoder.is_complete()) {
    input.buffered.erase(0, decoder.parse_framing(input.buffered));
    const std::size_t count =
        std::min<std::uint64_t>(decoder.get_data_size(), input.buffered.size());
    if (count != 0) {
      trace += input.buffered.substr(0, count);
      input.buffered.erase(0, count);
      decoder.consume_data(count);
    } else if (!decoder.is_complete() && !input.receive_piece()) {
      decoder.finish_input();
    }
  }
  trace += format_fields(decoder.take_trailers());
}

/// Returns a record of everything that was parsed, and of the error that ended it.
std::string trace_messages(SplitInput input, MessageKind kind) {
  std::string trace;
  try {
    for (HeadParser parser(kind, kLimits);; parser.reset()) {
      while (!parser.parse(input.buffered)) {
        if (!input.receive_piece()) return trace;
      }
      const Headers headers = parser.copy_headers();
      const bool is_request = kind == MessageKind::kRequest;
      const MessageFraming framing = is_request
                                         ? get_request_framing(headers, parser.get_version())
                                         : get_response_framing(headers, parser.get_version(),
                                                                parser.get_status(), Method::kGet);
      if (is_request) check_request(parser, headers);
      trace += std::format("{} {} {} {} {} {}\n{}", parser.get_method_name(), parser.get_target(),
                           parser.get_status(), parser.get_size(), framing.keeps_alive,
                           framing.expects_continue, format_fields(headers));
      input.buffered.erase(0, parser.get_size());
      decode_body(input, BodyDecoder(kind, framing.body, kLimits), trace);
    }
  } catch (const Error& error) {
    return trace + std::format("{} {}", error.get_status(), error.what());
  }
}

std::string trace_proxy_header(SplitInput input) {
  try {
    while (input.receive_piece()) {
      if (const auto header = detail::parse_proxy_header(input.buffered)) {
        require(header->size <= input.buffered.size(), "a PROXY header is inside the input");
        return std::format("{} {} {}", header->size, header->source.to_string(),
                           header->destination.to_string());
      }
    }
    return "incomplete";
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

std::string trace_multipart_body(SplitInput input) {
  using Event = detail::MultipartParser::Event;
  detail::MultipartParser parser("BOUNDARY", kLimits.max_bytes);
  std::string trace;
  try {
    for (Event event; (event = parser.parse_event()) != Event::kEnd;) {
      if (event == Event::kContent) trace += parser.get_content();
      if (event == Event::kPartEnd) trace += "(end)";
      if (event == Event::kPartHead) {
        for (const auto& [name, value] : parser.copy_headers())
          trace.append(name).append(format_fields(detail::parse_field_parameters(value)));
      }
      if (event != Event::kNeedsInput) continue;
      if (!input.receive_piece()) return trace + "incomplete";
      parser.append_input(input.buffered);
      input.buffered.clear();
    }
    return trace;
  } catch (const Error& error) {
    return trace + error.what();
  }
}

void check_splits(std::string_view text) {
  const auto trace_all = [text](std::size_t max_piece_size) {
    const SplitInput input(text, max_piece_size);
    return trace_messages(input, MessageKind::kRequest) +
           trace_messages(input, MessageKind::kResponse) + trace_proxy_header(input) +
           trace_multipart_body(input);
  };
  const std::string expected = trace_all(SIZE_MAX);
  require(trace_all(1) == expected, "single bytes parse as one piece does");
  require(trace_all(40) == expected, "random pieces parse as one piece does");
}

}  // namespace
}  // namespace evco::http::http1

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  evco::http::http1::check_splits({reinterpret_cast<const char*>(data), size});
  return 0;
}
