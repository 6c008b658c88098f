#include <evco/net/http/message/detail/syntax.h>
#include <evco/net/http/message/parameters.h>

#include <cstddef>

namespace evco::http {
namespace {

/// Returns `text` decoded, with `plus` for each `+`. The result is in `text` or in `storage`.
std::string_view decode_component(std::string_view text, char plus, std::string& storage) {
  if (!text.contains('%') && !text.contains('+')) return text;
  storage.clear();
  while (!text.empty()) {
    if (const int byte = detail::parse_escape(text); byte >= 0) {
      storage += static_cast<char>(byte);
      text.remove_prefix(3);
    } else {
      storage += text.front() == '+' ? plus : text.front();
      text.remove_prefix(1);
    }
  }
  return storage;
}

}  // namespace

Parameters::Parameters(std::initializer_list<FieldView> fields) {
  for (const auto& [name, value] : fields) add(name, value);
}

std::optional<BufferSlice> Parameters::get(std::string_view name) const noexcept {
  for (std::size_t index = 0; index < size(); ++index) {
    if (get_view(index).name == name) return get_value(index);
  }
  return std::nullopt;
}

std::vector<BufferSlice> Parameters::get_all(std::string_view name) const {
  std::vector<BufferSlice> values;
  for (std::size_t index = 0; index < size(); ++index) {
    if (get_view(index).name == name) values.push_back(get_value(index));
  }
  return values;
}

void Parameters::set(std::string_view name, std::string_view value) {
  add(name, value);
  const std::size_t last_index = size() - 1;
  const std::string_view stored_name = get_view(last_index).name;
  remove_fields([&](std::size_t index) {
    return index != last_index && get_view(index).name == stored_name;
  });
}

Parameters parse_query(std::string_view text) {
  Parameters parameters;
  std::string name_storage;
  std::string value_storage;
  while (!text.empty()) {
    std::string_view pair = detail::pop_element(text, '&');
    if (pair.empty()) continue;
    const std::string_view name = detail::pop_element(pair, '=');
    parameters.add(decode_component(name, ' ', name_storage),
                   decode_component(pair, ' ', value_storage));
  }
  return parameters;
}

std::string format_query(const Parameters& parameters) {
  std::string text;
  for (const auto& [name, value] : parameters) {
    if (!text.empty()) text += '&';
    text += encode_percent(name) + '=' + encode_percent(value);
  }
  return text;
}

std::string decode_percent(std::string_view text) {
  std::string storage;
  return std::string(decode_component(text, '+', storage));
}

std::string encode_percent(std::string_view text) {
  static constexpr detail::CharacterSet kUnreservedCharacters("-._~");
  constexpr std::string_view kHexDigits = "0123456789ABCDEF";
  std::string encoded;
  for (const char character : text) {
    if (kUnreservedCharacters.contains(character)) {
      encoded += character;
    } else {
      const auto byte = static_cast<unsigned char>(character);
      encoded += {'%', kHexDigits[byte / 16], kHexDigits[byte % 16]};
    }
  }
  return encoded;
}

}  // namespace evco::http
