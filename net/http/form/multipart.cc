#include <evco/net/http/form/detail/multipart_parser.h>
#include <evco/net/http/form/multipart.h>
#include <evco/net/http/message/error.h>

#include <exception>
#include <format>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace evco::http {
namespace detail {

/// The state that a MultipartReader shares with its parts.
class MultipartInput {
 public:
  using Event = MultipartParser::Event;

  MultipartInput(Body& body, std::string_view boundary, const MultipartLimits& limits)
      : limits_(limits), parser_(boundary, limits.max_head_bytes) {
    check_size(body.get_size().value_or(0));
    body_ = std::exchange(body, {});
  }

  /// Returns the next part, without its body.
  Task<std::optional<FormPart>> read_head() {
    is_part_readable_ = false;
    for (;;) {
      const Event event = co_await read_event();
      if (event == Event::kEnd) co_return std::nullopt;
      if (event != Event::kPartHead) continue;
      is_part_readable_ = true;
      co_return std::move(part_);
    }
  }

  Task<std::optional<BufferSlice>> read_content(std::size_t part_number) {
    if (!is_part_readable_ || part_number != part_count_)
      throw std::logic_error("FormPart::body: MultipartReader::read_part has skipped this part");
    const Event event = co_await read_event();
    if (event != Event::kContent) co_return std::nullopt;
    co_return BufferSlice(parser_.get_content());
  }

  std::size_t get_part_count() const noexcept { return part_count_; }

 private:
  Task<Event> read_event() {
    if (failure_) std::rethrow_exception(failure_);
    try {
      for (;;) {
        const Event event = parser_.parse_event();
        if (event == Event::kPartHead) begin_part();
        if (event != Event::kNeedsInput) co_return event;
        const std::optional<BufferSlice> bytes = co_await body_.read_some();
        if (!bytes) throw Error(kBadRequest, "the multipart body ends before its last boundary");
        check_size(received_size_ += bytes->size());
        parser_.append_input(*bytes);
      }
    } catch (const Error&) {
      failure_ = std::current_exception();
      throw;
    }
  }

  void check_size(std::uint64_t size) const {
    if (size <= limits_.max_bytes) return;
    throw Error(kContentTooLarge,
                std::format("the form exceeds the limit of {} bytes", limits_.max_bytes));
  }

  void begin_part() {
    if (part_count_ == limits_.max_part_count) {
      throw Error(kContentTooLarge,
                  std::format("the form exceeds the limit of {} parts", limits_.max_part_count));
    }
    ++part_count_;
    part_ = {};
    part_.headers = parser_.copy_headers();
    const BufferSlice disposition = part_.headers.get("Content-Disposition").value_or("");
    const Parameters parameters = parse_field_parameters(disposition);
    if (!has_field_type(disposition, "form-data") || !parameters.contains("name"))
      throw Error(kBadRequest, "a form part has no Content-Disposition: form-data with a name");
    part_.name = *parameters.get("name");
    if (const std::optional<BufferSlice> path = parameters.get("filename")) {
      const BufferSlice name = path->substr(path->find_last_of("/\\") + 1);
      part_.file_name = name == "." || name == ".." ? std::string() : std::string(name);
    }
  }

  const MultipartLimits limits_;
  MultipartParser parser_;
  Body body_;
  FormPart part_;
  std::exception_ptr failure_;
  std::uint64_t received_size_ = 0;
  std::size_t part_count_ = 0;
  bool is_part_readable_ = false;
};

}  // namespace detail
namespace {

class FormPartSource final : public BodySource {
 public:
  explicit FormPartSource(std::shared_ptr<detail::MultipartInput> input)
      : BodySource(MessageKind::kRequest),
        input_(std::move(input)),
        part_number_(input_->get_part_count()) {}

  Task<std::optional<BufferSlice>> read_some() override {
    if (is_complete_) co_return std::nullopt;
    std::optional<BufferSlice> bytes = co_await input_->read_content(part_number_);
    is_complete_ = !bytes;
    co_return bytes;
  }

 private:
  const std::shared_ptr<detail::MultipartInput> input_;
  const std::size_t part_number_;
  bool is_complete_ = false;
};

Task<std::optional<FormPart>> read_form_part(std::shared_ptr<detail::MultipartInput> input) {
  if (!input) throw std::logic_error("MultipartReader::read_part: the reader was moved from");
  std::optional<FormPart> part = co_await input->read_head();
  if (part) part->body = Body::from_source(std::make_shared<FormPartSource>(std::move(input)));
  co_return part;
}

}  // namespace

MultipartReader::MultipartReader(Request& request, const MultipartLimits& limits) {
  const BufferSlice content_type = request.get_header("Content-Type").value_or("");
  if (!detail::has_field_type(content_type, "multipart/form-data")) {
    throw Error(kUnsupportedMediaType, std::format("Content-Type ({}) is not multipart/form-data",
                                                   detail::quote_text(content_type)));
  }
  input_ = std::make_shared<detail::MultipartInput>(
      request.body(), detail::parse_field_parameters(content_type).get("boundary").value_or(""),
      limits);
}

Task<std::optional<FormPart>> MultipartReader::read_part() { return read_form_part(input_); }

}  // namespace evco::http
