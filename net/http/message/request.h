#pragma once

#include <evco/net/address/address.h>
#include <evco/net/http/message/body.h>
#include <evco/net/http/message/headers.h>
#include <evco/net/http/message/method.h>
#include <evco/net/http/message/parameters.h>
#include <evco/net/tls/info.h>
#include <evco/runtime/base/buffer_slice.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

namespace evco::http {

/// A version of the protocol.
enum class Version : std::uint8_t {
  kHttp10,  ///< HTTP/1.0.
  kHttp11,  ///< HTTP/1.1.
  kHttp2,   ///< HTTP/2.
};

/// What the requests of one connection share.
struct ConnectionInfo {
  /// With the PROXY protocol, these are the addresses that the proxy reported.
  Address peer_address{};
  /// The address to which the client connected.
  Address local_address{};
  /// Null on a plain connection.
  std::shared_ptr<const tls::Info> tls{};
};

/// A request, as a handler gets it. It lives until its response has been sent, so producers and
/// upgrade callbacks may refer to it. Every BufferSlice that it returns stays valid after that.
///
/// Thread safety: one thread at a time, const members included.
class Request {
 public:
  /// `target` is a path with an optional query, or an absolute URL, which also sets the Host field.
  ///
  /// Throws: Error(400) if `target` is malformed, or the method is not a token.
  Request(Method method, std::string_view target, Headers fields = {}, Body content = {})
      : Request(http::get_method_name(method), target, std::move(fields), std::move(content)) {}
  Request(std::string_view method_name, std::string_view target, Headers fields = {},
          Body content = {});

  /// Returns the method, which is `Method::kOther` for an extension.
  Method get_method() const noexcept { return method_; }
  /// Returns the method's name, such as "GET".
  BufferSlice get_method_name() const;
  /// Returns the protocol version.
  Version get_version() const noexcept { return version_; }

  /// Returns the target as it was received, with its query and its percent-escapes.
  const BufferSlice& get_target() const noexcept { return target_; }

  /// Returns the path that routers match: percent-decoded, with "." and ".." segments resolved.
  /// Only "%2F" and "%25" remain escaped, so every "/" is a separator.
  BufferSlice get_path() const { return slice_path(0); }

  /// Returns the end of `get_path()` that a mount or a `{name...}` segment has left unmatched. It
  /// is empty or starts with "/".
  BufferSlice get_unmatched_path() const { return slice_path(matched_size_); }

  /// Returns the decoded text that `{name}` or `{name...}` matched.
  ///
  /// Throws: std::out_of_range if the route has no such parameter.
  BufferSlice get_path_parameter(std::string_view name) const;
  /// Returns all parameters of the matched routes.
  const Parameters& get_path_parameters() const noexcept { return path_parameters_; }

  /// Returns the text after the "?", not decoded.
  BufferSlice get_query() const { return target_.substr(target_.size() - query_size_); }
  /// Returns the first decoded value of `name` in the query.
  std::optional<BufferSlice> get_query_parameter(std::string_view name) const {
    return get_query_parameters().get(name);
  }
  /// Returns the decoded query, which is parsed on first use.
  const Parameters& get_query_parameters() const;

  /// Returns the value of the first field called `name`, in any letter case.
  std::optional<BufferSlice> get_header(std::string_view name) const noexcept {
    return headers.get(name);
  }

  /// The cookies are parsed from `headers` on first use.
  std::optional<BufferSlice> get_cookie(std::string_view name) const {
    return get_cookies().get(name);
  }
  /// Returns all cookies.
  const Parameters& get_cookies() const;

  /// Returns empty addresses for a request that no server received.
  const ConnectionInfo& get_connection() const noexcept;
  /// Returns the client's address.
  const Address& get_peer_address() const noexcept { return get_connection().peer_address; }

  /// For a server, or a test that simulates one.
  void set_connection(std::shared_ptr<const ConnectionInfo> connection,
                      Version version = Version::kHttp11) noexcept {
    connection_ = std::move(connection);
    version_ = version;
  }

  /// Returns the content.
  Body& body() noexcept { return body_; }
  const Body& body() const noexcept { return body_; }

  /// The header fields.
  Headers headers;

 private:
  friend class Handler;
  friend class Router;

  const BufferSlice& get_path_storage() const noexcept {
    return normalized_path_.empty() ? target_ : normalized_path_;
  }
  std::string_view get_path_view() const noexcept {
    return {get_path_storage().data() + path_offset_, path_size_};
  }
  BufferSlice slice_path(std::size_t offset) const {
    return get_path_storage().substr(path_offset_ + offset, path_size_ - offset);
  }

  Body body_;
  BufferSlice target_;
  BufferSlice normalized_path_;      // Empty if the path in `target_` is in normal form.
  mutable BufferSlice method_name_;  // Set on first use, unless the method is `kOther`.
  Parameters path_parameters_;
  mutable std::optional<Parameters> query_parameters_;
  mutable std::optional<Parameters> cookies_;
  std::shared_ptr<const ConnectionInfo> connection_;
  std::size_t path_offset_ = 0;
  std::size_t path_size_ = 0;
  std::size_t query_size_ = 0;
  std::size_t matched_size_ = 0;
  Method method_;
  Version version_ = Version::kHttp11;
};

}  // namespace evco::http
