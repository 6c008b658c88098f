#include <evco/net/http/files/detail/conditions.h>
#include <evco/net/http/files/directory.h>
#include <evco/net/http/message/content_type.h>
#include <evco/net/http/message/date.h>
#include <evco/net/http/message/detail/syntax.h>
#include <evco/net/http/message/error.h>
#include <evco/runtime/pool/blocking.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <format>
#include <memory>
#include <optional>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace evco::http {
namespace {

/// Returns the decoded path relative to the root, or nullopt if it must not be served.
std::optional<std::string> decode_served_path(std::string_view path) {
  if (path.starts_with('/')) path.remove_prefix(1);
  if (path.starts_with('/') || path.starts_with('.') || path.contains("//") ||
      path.contains("/.") || path.contains("%2F")) {
    return std::nullopt;
  }
  return decode_percent(path);
}

/// Returns the descriptor, or -1 with `errno` set.
int open_beneath(int directory, const std::string& path) noexcept {
  // O_NONBLOCK: opening a FIFO would otherwise wait for a writer.
  const open_how options{.flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY,
                         .mode = 0,
                         .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};
  // EAGAIN: a concurrent rename kept the kernel from verifying a ".." in a symbolic link.
  constexpr int kMaxAttemptCount = 16;
  for (int attempt = 1;; ++attempt) {
    const auto file = ::syscall(SYS_openat2, directory, path.c_str(), &options, sizeof(options));
    if (file >= 0 || (errno != EAGAIN && errno != EINTR) || attempt == kMaxAttemptCount)
      return static_cast<int>(file);
  }
}

[[noreturn]] void throw_directory_error(int error, std::string_view path) {
  throw std::system_error(error, std::system_category(),
                          std::format("http::serve_directory: open {}", detail::quote_text(path)));
}

Response create_status_response(int status) { return Response::from_error(Error(status)); }

Response create_open_failure_response(int error, std::string_view path) {
  if (error == EACCES) return create_status_response(kForbidden);
  if (error != ENOENT && error != ENOTDIR && error != EXDEV && error != ELOOP &&
      error != ENAMETOOLONG && error != ENXIO) {
    throw_directory_error(error, path);
  }
  return create_status_response(kNotFound);
}

/// The location is relative, so no path such as "//host" can redirect to another origin.
Response create_directory_redirect(const Request& request) {
  const BufferSlice path = request.get_path();
  const BufferSlice query = request.get_query();
  const std::string name = encode_percent(decode_percent(path.substr(path.rfind('/') + 1)));
  return Response::redirect(std::format("./{}/{}{}", name, query.empty() ? "" : "?", query),
                            kMovedPermanently);
}

/// Reads a small range now, which lets the server send it with the head.
Body create_range_body(Descriptor file, detail::ByteRange range) {
  constexpr std::uint64_t kMaxPreloadedBytes = 32 * 1024;
  if (range.size == 0) return {};
  if (range.size <= kMaxPreloadedBytes) {
    const SharedBuffer buffer(range.size);
    const ssize_t count =
        ::pread(file.get(), buffer.data(), range.size, static_cast<off_t>(range.offset));
    if (std::cmp_equal(count, range.size)) return buffer.slice(0, range.size);
  }
  return Body::from_file(std::make_shared<const Descriptor>(std::move(file)), range.offset,
                         range.size);
}

detail::Validators get_file_validators(const struct stat& status) {
  const std::chrono::sys_seconds modification_time(std::chrono::seconds(status.st_mtim.tv_sec));
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  return {.entity_tag = std::format("\"{:x}-{:x}-{:x}\"", status.st_mtim.tv_sec,
                                    status.st_mtim.tv_nsec, status.st_size),
          .last_modified = std::min(modification_time, now)};
}

class DirectoryHandler {
 public:
  DirectoryHandler(const std::filesystem::path& root, DirectoryOptions options)
      : root_(std::filesystem::absolute(root)), index_file_(std::move(options.index_file)) {
    if (!options.cache_control.empty()) cache_headers_.add("Cache-Control", options.cache_control);
    open_root();
  }

  Task<Response> operator()(Request& request) const {
    const Method method = request.get_method();
    if (method == Method::kGet || method == Method::kHead)
      co_return co_await run_blocking([this, &request] { return create_response(request); });
    Response response = method == Method::kOptions ? Response(kNoContent)
                                                   : create_status_response(kMethodNotAllowed);
    response.headers.add("Allow", "GET, HEAD, OPTIONS");
    co_return response;
  }

 private:
  Descriptor open_root() const {
    Descriptor root(::open(root_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!root) throw_directory_error(errno, root_.native());
    return root;
  }

  Response create_response(const Request& request) const {
    std::optional<std::string> path = decode_served_path(request.get_unmatched_path());
    const bool is_index = request.get_path().ends_with('/');
    if (!path || (is_index && index_file_.empty())) return create_status_response(kNotFound);
    if (is_index) *path += index_file_;
    if (path->empty()) return create_directory_redirect(request);

    const Descriptor root = open_root();
    Descriptor file(open_beneath(root.get(), *path));
    struct stat status = {};
    if (!file || ::fstat(file.get(), &status) != 0)
      return create_open_failure_response(errno, *path);
    if (S_ISDIR(status.st_mode) && !is_index) return create_directory_redirect(request);
    if (!S_ISREG(status.st_mode)) return create_status_response(kNotFound);
    return create_file_response(request, std::move(file), status, get_content_type(*path));
  }

  Response create_file_response(const Request& request, Descriptor file, const struct stat& status,
                                std::string_view content_type) const {
    const detail::Validators validators = get_file_validators(status);
    const auto file_size = static_cast<std::uint64_t>(status.st_size);
    Response response(detail::evaluate_preconditions(request.headers, validators), cache_headers_);
    if (response.status == kPreconditionFailed) return create_status_response(kPreconditionFailed);
    response.headers.add("ETag", validators.entity_tag);
    if (response.status == kNotModified) return response;

    const std::optional<detail::ByteRange> range =
        detail::select_range(request, validators, file_size);
    if (range && range->size == 0) {
      response = create_status_response(kRangeNotSatisfiable);
      response.headers.add("Content-Range", std::format("bytes */{}", file_size));
      return response;
    }
    if (range) {
      response.status = kPartialContent;
      response.headers.add(
          "Content-Range",
          std::format("bytes {}-{}/{}", range->offset, range->offset + range->size - 1, file_size));
    }
    response.headers.add("Content-Type", content_type);
    response.headers.add("Last-Modified", format_date(validators.last_modified));
    response.headers.add("Accept-Ranges", "bytes");
    response.headers.add("X-Content-Type-Options", "nosniff");
    response.body() =
        create_range_body(std::move(file), range.value_or(detail::ByteRange{0, file_size}));
    return response;
  }

  std::filesystem::path root_;
  std::string index_file_;
  Headers cache_headers_;
};

}  // namespace

Handler serve_directory(const std::filesystem::path& root, DirectoryOptions options) {
  if (root.empty() || root.native().contains('\0')) {
    throw std::invalid_argument(
        std::format("http::serve_directory: root ({}) is empty or has a NUL byte",
                    detail::quote_text(root.native())));
  }
  const std::string_view index_file = options.index_file;
  if (index_file.starts_with('.') || index_file.contains('/') || index_file.contains('\0')) {
    throw std::invalid_argument(std::format(
        "http::serve_directory: index_file ({}) starts with a dot, or has a slash or a NUL byte",
        detail::quote_text(index_file)));
  }
  return DirectoryHandler(root, std::move(options));
}

}  // namespace evco::http
