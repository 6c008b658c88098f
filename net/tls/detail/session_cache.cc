#include <evco/net/tls/detail/session_cache.h>
#include <evco/net/tls/detail/session_lifetime.h>

#include <algorithm>
#include <format>
#include <memory>
#include <new>
#include <tuple>
#include <utility>

namespace evco::detail {

void SessionCache::enable_on(SSL_CTX& context) noexcept {
  SSL_CTX_set_session_cache_mode(
      &context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL | SSL_SESS_CACHE_NO_AUTO_CLEAR);
  SSL_CTX_sess_set_new_cb(&context, [](SSL* ssl, SSL_SESSION* session) noexcept {
    insert(*ssl, *session);
    return 0;  // OpenSSL keeps its reference.
  });
  // A resumed TLS 1.2 handshake produces no new session, so the offered one is reinserted.
  SSL_CTX_set_info_callback(&context, [](const SSL* ssl, int event, int /*value*/) noexcept {
    if (event == SSL_CB_HANDSHAKE_DONE && SSL_session_reused(ssl) == 1 &&
        SSL_version(ssl) < TLS1_3_VERSION) {
      insert(*ssl, *SSL_get0_session(ssl));
    }
  });
}

void SessionCache::attach(SSL& ssl, const std::string& server_name, std::uint16_t port) {
  auto attachment = std::make_unique<Attachment>(*this, std::format("{} {}", server_name, port));
  if (const std::optional<Entry> entry = take(attachment->key, get_verification_time(ssl))) {
    check_openssl(SSL_set_session(&ssl, entry->session.get()) == 1, "SSL_set_session");
    attachment->offered_deadline = entry->deadline;
  }
  check_openssl(SSL_set_ex_data(&ssl, get_attachment_index(), attachment.get()) == 1,
                "SSL_set_ex_data");
  std::ignore = attachment.release();
}

void SessionCache::on_chain_verified(SSL& ssl, const STACK_OF(X509) * chain) noexcept {
  if (Attachment* const attachment = get_attachment(ssl)) {
    attachment->verified_deadline = compute_session_deadline(ssl, chain);
  }
}

int SessionCache::get_attachment_index() noexcept {
  static const int kIndex = SSL_get_ex_new_index(
      0, nullptr, nullptr, nullptr,
      [](void* /*ssl*/, void* attachment, CRYPTO_EX_DATA* /*data*/, int /*index*/, long /*number*/,
         void* /*argument*/) noexcept { delete static_cast<Attachment*>(attachment); });
  return kIndex;
}

SessionCache::Attachment* SessionCache::get_attachment(const SSL& ssl) noexcept {
  return static_cast<Attachment*>(SSL_get_ex_data(&ssl, get_attachment_index()));
}

void SessionCache::insert(const SSL& ssl, const SSL_SESSION& session) noexcept {
  // Limits the share of the cache that one server can occupy by sending many tickets.
  constexpr std::size_t kMaxSessionsPerServer = 8;
  const Attachment* const attachment = get_attachment(ssl);
  if (attachment == nullptr || SSL_SESSION_is_resumable(&session) != 1) return;
  const std::time_t deadline =
      SSL_session_reused(&ssl) == 1 ? attachment->offered_deadline : attachment->verified_deadline;
  if (deadline == 0) return;
  SessionPtr copy(SSL_SESSION_dup(&session));
  if (!copy) return;
  SessionCache& cache = attachment->cache;
  const std::lock_guard guard(cache.mutex_);
  try {
    cache.entries_.emplace_front(attachment->key, deadline, std::move(copy));
  } catch (const std::bad_alloc&) {
    return;  // The next connection does a full handshake.
  }
  std::size_t match_count = 0;
  cache.entries_.remove_if([&](const Entry& entry) {
    return entry.key == attachment->key && ++match_count > kMaxSessionsPerServer;
  });
  if (cache.entries_.size() > cache.capacity_) cache.entries_.pop_back();
}

std::optional<SessionCache::Entry> SessionCache::take(const std::string& key, std::time_t now) {
  const std::lock_guard guard(mutex_);
  entries_.remove_if([now](const Entry& entry) { return entry.deadline <= now; });
  const auto match = std::ranges::find(entries_, key, &Entry::key);
  if (match == entries_.end()) return std::nullopt;
  Entry entry = std::move(*match);
  entries_.erase(match);
  return entry;
}

}  // namespace evco::detail
