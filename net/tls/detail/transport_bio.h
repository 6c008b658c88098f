#pragma once

#include <evco/net/tls/detail/openssl.h>
#include <evco/net/transport/detail/buffer.h>
#include <evco/net/transport/transport.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <system_error>

namespace evco::detail {

/// The encrypted side of a TLS connection: the BIO between OpenSSL and the next layer.
///
/// The BIO never returns a transport error. Writes go to `output_`, and a read with no data sets
/// the retry flag; see `get_input_error()` and `flush()`.
class TransportBio {
 public:
  /// Becomes the BIO of `session`.
  explicit TransportBio(SSL& session);

  /// Takes `next_layer` unless it throws. `unread_input` has already been received from it.
  void attach(std::unique_ptr<Transport>& next_layer, std::string_view unread_input);
  Transport& get_next_layer() const noexcept { return *next_layer_; }

  /// Lets OpenSSL receive again, until the next layer would block or the read budget is exhausted.
  void begin_receiving() noexcept;
  /// Whether OpenSSL has since requested input and received none.
  bool needs_input() const noexcept { return needs_input_; }
  bool would_block() const noexcept { return would_block_; }
  /// Returns why no more input will arrive. The end of the input is `Errc::unexpected_eof`.
  std::error_code get_input_error() const noexcept { return input_error_; }

  /// Sends what OpenSSL has written. After an error, it discards all output and returns that error.
  IoResult flush() noexcept;
  std::size_t get_pending_output_size() const noexcept {
    return output_.size() + next_layer_->get_pending_output_size();
  }
  void reserve_output(std::size_t size) { output_.reserve(size); }

 private:
  static const BIO_METHOD* get_method();
  static TransportBio& from_bio(BIO* bio) noexcept {
    return *static_cast<TransportBio*>(BIO_get_data(bio));
  }

  std::size_t read(std::span<char> buffer) noexcept;
  std::size_t receive(std::span<char> buffer) noexcept;
  void write(std::string_view bytes) noexcept;

  std::unique_ptr<Transport> next_layer_;
  Buffer unread_input_;
  Buffer output_;
  std::error_code input_error_;
  std::error_code output_error_;
  std::size_t read_budget_ = 0;
  bool needs_input_ = false;
  bool would_block_ = false;
  bool has_read_ = false;
};

}  // namespace evco::detail
