#include <evco/tests/net/http/support.h>

#include <stdexcept>
#include <string>
#include <vector>

namespace evco::http {
namespace {

using namespace std::literals;

constexpr const char* kUrlencodedType = "application/x-www-form-urlencoded; charset=utf-8";
constexpr const char* kMultipartType = "Multipart/Form-Data; Boundary=\"B 1\"";
constexpr std::string_view kTwoParts =
    "preamble\r\n--B 1 \t\r\n"
    "Content-Disposition: form-data; name=text\r\n\r\n"
    "a\r\n--B \r\r\n--B 1\r\n"
    "content-disposition: form-data; name=\"a;\\\"b\"; filename=\"C:\\dir\\../x.txt\"\r\n"
    "Content-Type: text/plain\r\n\r\n"
    "\r\n--B 1--";

/// The body has no declared size, and arrives in pieces of `piece_size`.
Request create_form_request(std::string_view content_type, std::string_view text,
                            std::size_t piece_size = 1000) {
  auto producer = [text = std::string(text), piece_size](BodyWriter& writer) -> Task<> {
    for (std::size_t offset = 0; offset < text.size(); offset += piece_size) {
      const std::string piece = text.substr(offset, piece_size);
      co_await writer.write(piece);
    }
  };
  return {Method::kPost, "/", {{"Content-Type", content_type}}, Body::from_producer(producer)};
}

/// Returns the parts as text, or the status of the Error.
Task<std::string> describe_parts(Request request, MultipartLimits limits = {}) {
  std::string text;
  try {
    MultipartReader reader(request, limits);
    while (auto part = co_await reader.read_part()) {
      const std::string content = co_await part->body.read_all();
      text += std::format("[{}|{}|{}|{}]", part->name, part->file_name.value_or("(none)"),
                          part->headers.size(), content);
    }
  } catch (const Error& error) {
    text = std::to_string(error.get_status());
  }
  co_return text;
}

Task<std::string> describe_form(Request request, FormLimits limits = {}) {
  try {
    co_return format_query(co_await read_form(request, limits));
  } catch (const Error& error) {
    co_return std::to_string(error.get_status());
  }
}

EVCO_TEST(ReadForm, BothEncodingsAreDecoded) {
  EXPECT_EQ(co_await describe_form(create_form_request(kUrlencodedType, "a=1+2&&a=%41&b")),
            "a=1%202&a=A&b=");
  EXPECT_EQ(co_await describe_form(create_form_request(kMultipartType, kTwoParts)),
            "text=a%0D%0A--B%20%0D&a%3B%22b=");
  EXPECT_EQ(co_await describe_form(create_form_request("application/json", "{}")), "415");
}

EVCO_TEST(ReadForm, ExceededLimitGets413) {
  const FormLimits limits{.max_bytes = 8, .max_field_count = 2};
  EXPECT_EQ(co_await describe_form(create_form_request(kUrlencodedType, "a=1&b=23"), limits),
            "a=1&b=23");
  EXPECT_EQ(co_await describe_form(create_form_request(kUrlencodedType, "a=1&b=234"), limits),
            "413");
  EXPECT_EQ(co_await describe_form(create_form_request(kUrlencodedType, "a&b&c"), limits), "413");
}

EVCO_TEST(Multipart, AnySplitOfTheInputHasTheSameParts) {
  for (std::size_t piece_size = 1; piece_size <= kTwoParts.size(); ++piece_size) {
    EXPECT_EQ(co_await describe_parts(create_form_request(kMultipartType, kTwoParts, piece_size)),
              "[text|(none)|1|a\r\n--B \r][a;\"b|x.txt|2|]");
  }
}

EVCO_TEST(Multipart, EveryTruncationGets400) {
  for (std::size_t size = 0; size < kTwoParts.size(); ++size) {
    const std::string_view text = kTwoParts.substr(0, size);
    EXPECT_EQ(co_await describe_parts(create_form_request(kMultipartType, text)), "400") << size;
  }
}

EVCO_TEST(Multipart, MalformedInputIsRejected) {
  for (const char* head :
       {"x\r\nContent-Disposition: form-data; name=a", "\r\nContent-Type: text/plain",
        "\r\nContent-Disposition: inline; name=a", "\r\nContent-Disposition: form-data; name",
        "\r\nContent-Disposition: form-data; name=a; NAME=b",
        "\r\nContent-Disposition: form-data; name=\"a", "\r\nContent-Disposition : form-data"}) {
    const std::string text = std::format("--B 1{}\r\n\r\n\r\n--B 1--", head);
    EXPECT_EQ(co_await describe_parts(create_form_request(kMultipartType, text)), "400") << head;
  }
  EXPECT_EQ(co_await describe_parts(create_form_request("multipart/form-data", "----")), "400");
  EXPECT_EQ(co_await describe_parts(create_form_request(kUrlencodedType, kTwoParts)), "415");
}

EVCO_TEST(Multipart, ExceededLimitGets413) {
  const std::vector<MultipartLimits> cases{
      {.max_bytes = kTwoParts.size() - 1}, {.max_part_count = 1}, {.max_head_bytes = 50}};
  for (const MultipartLimits& limits : cases)
    EXPECT_EQ(co_await describe_parts(create_form_request(kMultipartType, kTwoParts), limits),
              "413");
}

EVCO_TEST(Multipart, SkippedPartCannotBeRead) {
  Request request = create_form_request(kMultipartType, kTwoParts, 1);
  MultipartReader reader(request);
  std::optional<FormPart> first = co_await reader.read_part();
  EXPECT_EQ((co_await reader.read_part()).value().file_name, "x.txt");
  EXPECT_THROW(co_await first->body.read_some(), std::logic_error);
  EXPECT_FALSE(co_await reader.read_part());
}

EVCO_TEST(Multipart, ContentIsStreamedAndSurvivesCancellation) {
  Request request = create_form_request(kMultipartType, "");
  request.body() = Body::from_producer([](BodyWriter& writer) -> Task<> {
    co_await writer.write(
        "--B 1\r\nContent-Disposition: form-data; name=a; filename=..\r\n\r\nx\r");
    co_await sleep_for(2s);
    co_await writer.write("y\r\n--B 1--\r\n");
  });
  MultipartReader reader(request);
  FormPart part = (co_await reader.read_part()).value();
  EXPECT_EQ(part.file_name, "");
  EXPECT_EQ((co_await with_timeout(1s, part.body.read_some())).value(), "x");
  EXPECT_FALSE(co_await try_with_timeout(1s, part.body.read_some()));
  EXPECT_EQ(co_await part.body.read_all(), "\ry");
}

}  // namespace
}  // namespace evco::http
