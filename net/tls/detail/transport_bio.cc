#include <evco/net/tls/detail/transport_bio.h>
#include <evco/net/tls/errors.h>
#include <evco/runtime/base/errors.h>

#include <algorithm>
#include <new>
#include <utility>

namespace evco::detail {

TransportBio::TransportBio(SSL& session) {
  BIO* const bio = BIO_new(get_method());
  check_openssl(bio != nullptr, "BIO_new");
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(&session, bio, bio);
}

const BIO_METHOD* TransportBio::get_method() {
  static const BIO_METHOD* const kMethod = [] {
    BIO_METHOD* const method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "evco");
    check_openssl(method != nullptr, "BIO_meth_new");
    BIO_meth_set_read_ex(method, [](BIO* bio, char* buffer, size_t size, size_t* count) noexcept {
      BIO_clear_retry_flags(bio);
      *count = from_bio(bio).read({buffer, size});
      if (*count != 0) return 1;
      from_bio(bio).needs_input_ = true;
      BIO_set_retry_read(bio);
      return -1;
    });
    BIO_meth_set_write_ex(method,
                          [](BIO* bio, const char* data, size_t size, size_t* count) noexcept {
                            from_bio(bio).write({data, size});
                            *count = size;
                            return 1;
                          });
    BIO_meth_set_ctrl(method,
                      [](BIO* /*bio*/, int command, long /*number*/, void* /*data*/) -> long {
                        return command == BIO_CTRL_FLUSH ? 1 : 0;
                      });
    return method;
  }();
  return kMethod;
}

void TransportBio::attach(std::unique_ptr<Transport>& next_layer, std::string_view unread_input) {
  unread_input_.append(unread_input);
  next_layer_ = std::move(next_layer);
}

void TransportBio::write(std::string_view bytes) noexcept {
  try {
    output_.append(bytes);
  } catch (const std::bad_alloc&) {
    input_error_ = output_error_ = make_error_code(std::errc::not_enough_memory);
  }
}

void TransportBio::begin_receiving() noexcept {
  // OpenSSL keeps reading while the records contain no data, which the peer controls. The budget
  // slightly exceeds what a stream takes in one receive, so it does not delay data.
  constexpr std::size_t kReadBudgetBytes = 80 * 1024;
  read_budget_ = kReadBudgetBytes;
  needs_input_ = would_block_ = false;
}

std::size_t TransportBio::read(std::span<char> buffer) noexcept {
  if (input_error_ || would_block_ || read_budget_ == 0) return 0;
  const std::size_t count = receive(buffer);
  read_budget_ -= std::min(read_budget_, count);
  // OpenSSL would wait for five bytes, and then blame the version number.
  if (count != 0 && !std::exchange(has_read_, true) && buffer[0] != SSL3_RT_HANDSHAKE &&
      buffer[0] != SSL3_RT_ALERT) {
    input_error_ = tls::Errc::not_tls;
    return 0;
  }
  return count;
}

std::size_t TransportBio::receive(std::span<char> buffer) noexcept {
  if (!unread_input_.empty()) [[unlikely]] {
    const std::size_t count = unread_input_.get_view().copy(buffer.data(), buffer.size());
    unread_input_.consume(count);
    if (unread_input_.empty()) unread_input_.release();
    return count;
  }
  const IoResult result = next_layer_->receive(buffer);
  would_block_ = result.would_block;
  if (result.error || result.eof) input_error_ = result.error ? result.error : Errc::unexpected_eof;
  return result.bytes;
}

IoResult TransportBio::flush() noexcept {
  IoResult result;
  while (!output_error_ && !result.would_block && get_pending_output_size() != 0) {
    const iovec bytes{const_cast<char*>(output_.get_view().data()), output_.size()};
    result = next_layer_->send({&bytes, 1});
    output_.consume(result.bytes);
    output_error_ = result.error;
  }
  if (output_.empty() || output_error_) output_.release();
  return {
      .would_block = result.would_block, .needs_read = result.needs_read, .error = output_error_};
}

}  // namespace evco::detail
