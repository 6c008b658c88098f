#pragma once

#include <evco/net/http/handler/handler.h>

#include <filesystem>
#include <string>

namespace evco::http {

/// The options of `serve_directory`.
struct DirectoryOptions {
  /// The file that is served for a path that ends in "/". If it is empty, such a path gets 404.
  std::string index_file = "index.html";
  /// The value of Cache-Control, or empty for none. By default a cache revalidates on every use.
  std::string cache_control = "no-cache";
};

/// Returns a handler that serves `Request::get_unmatched_path()` from the regular files under
/// `root`, with ETag, Last-Modified, conditional requests and single byte ranges.
///
///   router.mount("/static", serve_directory("/srv/www"));
///
/// A path gets 404 if a segment starts with "." or contains an escaped "/", or if a symbolic link
/// in it is absolute or leaves `root`. This call checks `root`, and each request opens it again on
/// the blocking pool, so it may be replaced while the server runs. It requires Linux 5.6.
///
/// Throws: std::system_error if `root` cannot be opened as a directory; std::invalid_argument if
/// `root` has a NUL byte, `index_file` is not a file name, or `cache_control` is not a field value.
Handler serve_directory(const std::filesystem::path& root, DirectoryOptions options = {});

}  // namespace evco::http
