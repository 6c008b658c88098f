#pragma once

#include <evco/runtime/base/errors.h>

#include <concepts>
#include <exception>
#include <memory>
#include <system_error>
#include <utility>

namespace evco::detail {

/// Identifies the stream that threw an exception. The weak reference prevents reuse of its address.
struct StreamErrorOrigin {
  std::weak_ptr<const void> stream;
};

template <std::derived_from<std::system_error> Base>
class StreamError final : public Base, public StreamErrorOrigin {
 public:
  template <class... Args>
    requires std::constructible_from<Base, const Args&...>
  explicit StreamError(std::weak_ptr<const void> origin, const Args&... args)
      : Base(args...), StreamErrorOrigin{std::move(origin)} {}
};

/// Whether `error` means that the peer or the route to it is gone.
inline bool is_disconnect(std::error_code error) noexcept {
  return error == std::errc::connection_reset || error == std::errc::broken_pipe ||
         error == std::errc::not_connected || error == std::errc::host_unreachable ||
         error == std::errc::network_unreachable || error == Errc::unexpected_eof;
}

/// Whether `error` was thrown by an operation on `stream`, which may have been destroyed since.
inline bool is_error_from(const std::weak_ptr<const void>& stream,
                          const std::exception_ptr& error) noexcept {
  if (!error) return false;
  try {
    std::rethrow_exception(error);
  } catch (const StreamErrorOrigin& origin) {
    return !origin.stream.owner_before(stream) && !stream.owner_before(origin.stream);
  } catch (...) {
    return false;
  }
}

}  // namespace evco::detail
