#include <evco/net/http/message/content_type.h>
#include <evco/net/http/message/detail/syntax.h>

#include <array>
#include <cstddef>
#include <utility>

namespace evco::http {

std::string_view get_content_type(std::string_view file_name) noexcept {
  static constexpr auto kContentTypes =
      std::to_array<std::pair<std::string_view, std::string_view>>({
          {"avif", "image/avif"},
          {"css", "text/css; charset=utf-8"},
          {"csv", "text/csv; charset=utf-8"},
          {"gif", "image/gif"},
          {"gz", "application/gzip"},
          {"htm", "text/html; charset=utf-8"},
          {"html", "text/html; charset=utf-8"},
          {"ico", "image/vnd.microsoft.icon"},
          {"jpeg", "image/jpeg"},
          {"jpg", "image/jpeg"},
          {"js", "text/javascript; charset=utf-8"},
          {"json", "application/json"},
          {"map", "application/json"},
          {"md", "text/markdown; charset=utf-8"},
          {"mjs", "text/javascript; charset=utf-8"},
          {"mp3", "audio/mpeg"},
          {"mp4", "video/mp4"},
          {"ogg", "audio/ogg"},
          {"otf", "font/otf"},
          {"pdf", "application/pdf"},
          {"png", "image/png"},
          {"svg", "image/svg+xml"},
          {"tar", "application/x-tar"},
          {"ttf", "font/ttf"},
          {"txt", "text/plain; charset=utf-8"},
          {"wasm", "application/wasm"},
          {"wav", "audio/wav"},
          {"webm", "video/webm"},
          {"webmanifest", "application/manifest+json"},
          {"webp", "image/webp"},
          {"woff", "font/woff"},
          {"woff2", "font/woff2"},
          {"xml", "application/xml"},
          {"zip", "application/zip"},
      });
  if (const std::size_t dot_index = file_name.rfind('.'); dot_index != std::string_view::npos) {
    for (const auto& [extension, content_type] : kContentTypes) {
      if (detail::equals_ignoring_case(file_name.substr(dot_index + 1), extension))
        return content_type;
    }
  }
  return "application/octet-stream";
}

}  // namespace evco::http
