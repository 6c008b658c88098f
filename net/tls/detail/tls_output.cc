// The sending half of TlsTransport.

#include <evco/net/tls/detail/tls_transport.h>
#include <evco/net/tls/errors.h>

#include <algorithm>
#include <array>

namespace evco::detail {
namespace {

constexpr std::size_t kMaxRecordBytes = SSL3_RT_MAX_PLAIN_LENGTH;
/// The bytes sent in one system call, and so the maximum pending for a peer that does not read.
constexpr std::size_t kMaxBatchBytes = 4 * kMaxRecordBytes;
/// The headers and tags of a batch's records.
constexpr std::size_t kBatchOverheadBytes = 128;

/// Coalesces parts into full records, so that a small part costs no record of its own.
class RecordCoalescer {
 public:
  explicit RecordCoalescer(std::span<const iovec> parts) noexcept : parts_(parts) {}

  /// Empty at the end. Valid until the next call.
  std::string_view get_next_record() noexcept {
    const std::string_view first = take(kMaxRecordBytes);
    if (first.size() == kMaxRecordBytes || parts_.empty()) return first;
    std::size_t size = first.copy(joined_.data(), first.size());
    while (size < kMaxRecordBytes && !parts_.empty()) {
      size += take(kMaxRecordBytes - size).copy(joined_.data() + size, kMaxRecordBytes);
    }
    return {joined_.data(), size};
  }

 private:
  std::string_view take(std::size_t max_size) noexcept {
    if (parts_.empty()) return {};
    const std::string_view part(static_cast<const char*>(parts_[0].iov_base), parts_[0].iov_len);
    const std::string_view piece = part.substr(offset_, max_size);
    offset_ += piece.size();
    if (offset_ == part.size()) {
      parts_ = parts_.subspan(1);
      offset_ = 0;
    }
    return piece;
  }

  std::span<const iovec> parts_;
  std::size_t offset_ = 0;  // Of the first part.
  std::array<char, kMaxRecordBytes> joined_;
};

}  // namespace

IoResult TlsTransport::send_records(std::span<const iovec> parts) {
  const std::size_t size = get_total_size(parts);
  if (size == 0) return flush();
  if (has_pending_data_) {
    if (const IoResult result = flush(); result.would_block || result.error) return result;
  }
  if (const IoResult status = prepare_to_write(); status.would_block || status.error) {
    return status;
  }
  bio_.reserve_output(std::min(size, kMaxBatchBytes) + kBatchOverheadBytes);
  const std::size_t accepted_size = encrypt(parts);
  has_pending_data_ = has_sent_data_ = true;
  IoResult result = flush();
  result.bytes = accepted_size;
  if (is_broken_) result.error = failure_.code;
  return result;
}

// A message of the peer's that spans records, such as a large session ticket, keeps OpenSSL from
// writing until all of it is there. No task need be reading, so the rest is fetched here.
IoResult TlsTransport::prepare_to_write() {
  while (!is_broken_ && SSL_in_init(session_.get()) != 0) [[unlikely]] {
    bio_.begin_receiving();
    // Data that was read ahead would not wake the task that waits for it.
    SSL_set_read_ahead(session_.get(), 0);
    const bool is_complete = SSL_do_handshake(session_.get()) == 1;
    SSL_set_read_ahead(session_.get(), 1);
    if (is_complete) return {};
    const IoResult result = classify_read_failure();
    if (result.would_block) return {.would_block = true, .needs_read = true};
    if (result.eof) failure_ = {tls::Errc::protocol_error, "the peer left a message unfinished"};
    is_broken_ = static_cast<bool>(failure_.code);
  }
  return {.error = is_broken_ ? failure_.code : std::error_code()};
}

std::size_t TlsTransport::encrypt(std::span<const iovec> parts) {
  RecordCoalescer records(parts);
  std::size_t accepted_size = 0;
  while (accepted_size < kMaxBatchBytes) {
    const std::string_view record = records.get_next_record();
    if (record.empty() || !write_record(record)) break;
    accepted_size += record.size();
  }
  return accepted_size;
}

bool TlsTransport::write_record(std::string_view bytes) {
  SSL* const session = session_.get();
  bool ready = true;
  if (records_with_key_++ >= config_->get_records_per_key() &&
      negotiated_->version == tls::Version::kTls13) [[unlikely]] {
    records_with_key_ = 1;
    ready = SSL_key_update(session, SSL_KEY_UPDATE_NOT_REQUESTED) == 1;
  }
  std::size_t written = 0;
  if (ready && SSL_write_ex(session, bytes.data(), bytes.size(), &written) == 1) return true;
  record_failure();
  return false;
}

// A peer that has finished and closed needs no session ticket or close_notify, so losing
// those is no failure. The BIO keeps the error for the next data.
IoResult TlsTransport::flush() {
  const IoResult result = bio_.flush();
  if (result.error && !has_pending_data_) return {};
  has_pending_data_ = has_pending_data_ && result.would_block;
  return result;
}

IoResult TlsTransport::send_close_notify() {
  if (negotiated_ && (SSL_get_shutdown(session_.get()) & SSL_SENT_SHUTDOWN) == 0) {
    const IoResult status = prepare_to_write();
    if (status.would_block) return status;
    if (!status.error && SSL_shutdown(session_.get()) < 0) {
      record_failure();
    }
  }
  const IoResult result = bio_.flush();
  if (result.would_block || (result.error && has_pending_data_)) return result;
  IoResult ended = bio_.get_next_layer().shutdown_write();
  // A peer that has closed its socket answers close_notify with a reset. Only a reset that came
  // before it can mean that data was lost.
  if (!result.error || !has_sent_data_) ended.error = {};
  return ended;
}

}  // namespace evco::detail
