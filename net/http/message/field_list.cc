#include <evco/net/http/message/field_list.h>

#include <algorithm>
#include <format>
#include <stdexcept>

namespace evco::http {

FieldList::FieldList(std::string_view text, std::span<const FieldSpan> spans)
    : buffer_(allocate_buffer(text.size() + spans.size_bytes())),
      text_size_(static_cast<std::uint32_t>(text.size())) {
  text.copy(buffer_.data(), text.size());
  for (const FieldSpan& span : spans) set_span(field_count_++, span);
}

SharedBuffer FieldList::allocate_buffer(std::size_t min_size) {
  constexpr std::size_t kMinBufferBytes = 232;
  if (min_size > UINT32_MAX) [[unlikely]] {
    throw std::length_error(std::format("http::FieldList: size ({}) exceeds 4 GiB", min_size));
  }
  return SharedBuffer(std::max(min_size, kMinBufferBytes));
}

void FieldList::copy_fields(const FieldList& source, std::size_t extra_size) {
  std::size_t live_size = extra_size;
  for (std::size_t index = 0; index < source.size(); ++index) {
    const FieldSpan span = source.get_span(index);
    live_size += sizeof(FieldSpan) + span.name_size + span.value_size;
  }
  if (live_size == 0) return;
  buffer_ = allocate_buffer(extra_size == 0 ? live_size : 2 * live_size);
  for (std::size_t index = 0; index < source.size(); ++index) {
    const auto [name, value] = source.get_view(index);
    write_field(name, value);
  }
}

void FieldList::grow_and_append(std::string_view name, std::string_view value) {
  FieldList grown;
  grown.copy_fields(*this, name.size() + value.size() + sizeof(FieldSpan));
  grown.write_field(name, value);
  swap(grown);
}

}  // namespace evco::http
