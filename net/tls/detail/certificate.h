#pragma once

#include <evco/net/tls/detail/openssl.h>

#include <string>
#include <vector>

namespace evco::detail {

/// Returns the subjectAltName entries that have a text form.
std::vector<std::string> get_alternative_names(const X509& certificate);

// These return the fields of `tls::Certificate`.
std::string get_certificate_subject(const X509& certificate);
std::vector<std::string> get_certificate_names(const X509& certificate);
std::string encode_certificate_der(const X509& certificate);

}  // namespace evco::detail
