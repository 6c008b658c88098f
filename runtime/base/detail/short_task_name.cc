#include <evco/runtime/base/detail/short_task_name.h>

#include <cstddef>

namespace evco::detail {

std::string_view shorten_task_name(const char* name) noexcept {
  if (name == nullptr) return "(unnamed)";
  std::string_view text = name;
  const bool is_signature = text.contains("Task<") || text.starts_with("auto ");
  if (!is_signature) return text;
  if (text.starts_with("static ")) text.remove_prefix(std::string_view("static ").size());
  int depth = 0;
  std::size_t start = 0;
  for (std::size_t index = 0; index < text.size(); ++index) {
    if (text[index] == '<') ++depth;
    if (text[index] == '>') --depth;
    if (depth > 0) continue;
    if (text[index] == ' ' && start == 0) start = index + 1;
    if (text[index] == '(' && start != 0 && !text.substr(index).starts_with("(anonymous")) {
      // A lambda's name goes on past its enclosing function's parameters, and is kept whole.
      const std::string_view suffix = text.substr(index);
      const bool is_lambda = suffix.contains("::(") || suffix.contains("::<lambda");
      return is_lambda ? text.substr(start) : text.substr(start, index - start);
    }
  }
  return text.substr(start);
}

}  // namespace evco::detail
