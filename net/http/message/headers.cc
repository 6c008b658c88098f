#include <evco/net/http/message/headers.h>

#include <format>
#include <stdexcept>

namespace evco::http {

Headers::Headers(std::initializer_list<FieldView> fields) {
  for (const auto& [name, value] : fields) add(name, value);
}

std::vector<BufferSlice> Headers::get_all(std::string_view name) const {
  std::vector<BufferSlice> values;
  for (std::size_t index = find_index(name); index != size(); index = find_index(name, index + 1)) {
    values.push_back(get_value(index));
  }
  return values;
}

void Headers::add(std::string_view name, std::string_view value) {
  if (!detail::is_token(name)) {
    throw std::invalid_argument(
        std::format("http::Headers: name ({}) is not a token", detail::quote_text(name)));
  }
  // The value may be a credential, so the message does not quote it.
  if (const std::size_t index = detail::find_control(value); index != value.size()) {
    throw std::invalid_argument(
        std::format("http::Headers: the value of {} has the control character {:?} at index {}",
                    name, value[index], index));
  }
  append_field(name, detail::trim_whitespace(value));
}

void Headers::set(std::string_view name, std::string_view value) {
  add(name, value);
  const std::size_t last_index = size() - 1;
  const std::string_view stored_name = get_view(last_index).name;
  remove_fields([&](std::size_t index) {
    return index != last_index && detail::equals_ignoring_case(get_view(index).name, stored_name);
  });
}

std::size_t Headers::remove(std::string_view name) noexcept {
  return remove_fields(
      [&](std::size_t index) { return detail::equals_ignoring_case(get_view(index).name, name); });
}

}  // namespace evco::http
