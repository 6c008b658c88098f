#include <evco/net/stream/detail/stream_core.h>
#include <evco/net/tls/detail/certificate.h>
#include <evco/net/tls/detail/tls_transport.h>
#include <evco/net/tls/info.h>

#include <utility>

namespace evco::tls {

std::optional<Info> info(const Stream& stream) {
  std::optional<detail::Negotiated> negotiated;
  detail::get_stream_core(stream).with_transport([&negotiated](const Transport* transport) {
    if (const auto* const layer = dynamic_cast<const detail::TlsTransport*>(transport)) {
      negotiated = layer->get_negotiated();
    }
  });
  if (!negotiated) return std::nullopt;
  Info result{.version = negotiated->version,
              .cipher = negotiated->cipher,
              .alpn = std::move(negotiated->alpn),
              .server_name = std::move(negotiated->server_name),
              .resumed = negotiated->resumed};
  if (const X509* const peer = negotiated->peer.get()) {
    result.peer_certificate = {.subject = detail::get_certificate_subject(*peer),
                               .names = detail::get_certificate_names(*peer),
                               .der = detail::encode_certificate_der(*peer)};
  }
  return result;
}

}  // namespace evco::tls
