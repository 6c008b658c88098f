#include <evco/net/tls/errors.h>
#include <evco/runtime/base/error_category.h>

namespace evco::tls {
namespace {

struct TlsErrorTraits {
  using Code = Errc;
  static constexpr const char* kName = "evco.tls";

  static const char* get_message(Errc code) noexcept {
    switch (code) {
      case Errc::unreadable_certificate:
        return "Cannot read the certificate";
      case Errc::unreadable_key:
        return "Cannot read the private key";
      case Errc::key_mismatch:
        return "The private key does not match the certificate";
      case Errc::expired:
        return "The peer's certificate has expired";
      case Errc::not_yet_valid:
        return "The peer's certificate is not valid yet";
      case Errc::wrong_name:
        return "The server's certificate has the wrong name";
      case Errc::untrusted:
        return "The peer's certificate is not trusted";
      case Errc::bad_certificate:
        return "The certificate is not acceptable";
      case Errc::certificate_required:
        return "A client certificate is required";
      case Errc::certificate_rejected:
        return "The peer rejected our certificate";
      case Errc::incompatible:
        return "No TLS version, cipher or application protocol in common";
      case Errc::not_tls:
        return "The peer speaks plain text or another protocol, not TLS";
      case Errc::protocol_error:
        return "TLS protocol error";
      case Errc::revoked:
        return "The peer's certificate has been revoked";
    }
    return "Unknown error";
  }
};

}  // namespace

const std::error_category& error_category() noexcept {
  return get_error_category<TlsErrorTraits>();
}

}  // namespace evco::tls
