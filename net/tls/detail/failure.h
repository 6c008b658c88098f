#pragma once

#include <evco/net/tls/detail/openssl.h>

#include <string>
#include <system_error>

namespace evco::detail {

struct TlsFailure {
  std::error_code code;
  std::string details;
};

/// Maps the OpenSSL `error` that failed `session` to an error code and a description.
TlsFailure diagnose_failure(SSL& session, OpensslError error);

}  // namespace evco::detail
