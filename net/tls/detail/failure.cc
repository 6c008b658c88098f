#include <evco/net/tls/detail/failure.h>
#include <evco/net/tls/detail/server_name.h>
#include <evco/net/tls/errors.h>
#include <openssl/err.h>

namespace evco::detail {
namespace {

tls::Errc map_verify_result(long verify_result) {
  switch (verify_result) {
    case X509_V_ERR_CERT_HAS_EXPIRED:
      return tls::Errc::expired;
    case X509_V_ERR_CERT_NOT_YET_VALID:
      return tls::Errc::not_yet_valid;
    case X509_V_ERR_CERT_REVOKED:
      return tls::Errc::revoked;
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return tls::Errc::wrong_name;
    case X509_V_ERR_CERT_SIGNATURE_FAILURE:
    case X509_V_ERR_CERT_UNTRUSTED:
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
      return tls::Errc::untrusted;
    default:
      return tls::Errc::bad_certificate;
  }
}

/// Reasons with ALERT in their names are alerts received from the peer.
tls::Errc map_ssl_reason(int reason) {
  switch (reason) {
    case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE:
    case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED:
      return tls::Errc::certificate_required;
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_REVOKED:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN:
    case SSL_R_SSLV3_ALERT_UNSUPPORTED_CERTIFICATE:
    case SSL_R_TLSV1_ALERT_ACCESS_DENIED:
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
      return tls::Errc::certificate_rejected;
    case SSL_R_NO_APPLICATION_PROTOCOL:
    case SSL_R_NO_SHARED_CIPHER:
    case SSL_R_NO_SHARED_SIGNATURE_ALGORITHMS:
    case SSL_R_NO_SUITABLE_KEY_SHARE:
    case SSL_R_UNSUPPORTED_PROTOCOL:
    case SSL_R_VERSION_TOO_LOW:
    case SSL_R_SSLV3_ALERT_HANDSHAKE_FAILURE:
    case SSL_R_TLSV1_ALERT_INSUFFICIENT_SECURITY:
    case SSL_R_TLSV1_ALERT_PROTOCOL_VERSION:
    case SSL_AD_REASON_OFFSET + SSL_AD_NO_APPLICATION_PROTOCOL:
      return tls::Errc::incompatible;
    default:
      return tls::Errc::protocol_error;
  }
}

}  // namespace

TlsFailure diagnose_failure(SSL& session, OpensslError error) {
  if (ERR_GET_LIB(error) != ERR_LIB_SSL)
    return {tls::Errc::protocol_error, describe_openssl_error(error)};
  const int reason = ERR_GET_REASON(error);
  if (reason != SSL_R_CERTIFICATE_VERIFY_FAILED)
    return {map_ssl_reason(reason), describe_openssl_error(error)};

  const long verify_result = SSL_get_verify_result(&session);
  TlsFailure failure{map_verify_result(verify_result),
                     X509_verify_cert_error_string(verify_result)};
  if (failure.code == tls::Errc::wrong_name) {
    failure.details += ", expected " + get_expected_server_name(session) + " in subjectAltName";
  }
  return failure;
}

}  // namespace evco::detail
