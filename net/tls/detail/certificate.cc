#include <arpa/inet.h>
#include <evco/net/tls/detail/certificate.h>
#include <openssl/x509v3.h>

#include <array>
#include <concepts>
#include <utility>

namespace evco::detail {
namespace {

/// Returns the text that `print` writes to its BIO argument.
template <std::invocable<BIO*> Print>
std::string print_to_string(Print print) {
  const BioPtr text(BIO_new(BIO_s_mem()));
  check_openssl(text && print(text.get()) >= 0, "X509_NAME_print_ex");
  char* data = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(text.get(), &data));
  return {data, data + size};
}

/// Returns an empty string for name types that have no common text form.
std::string format_general_name(const GENERAL_NAME& name) {
  int type = 0;
  const auto* const value = static_cast<const ASN1_STRING*>(GENERAL_NAME_get0_value(&name, &type));
  if (type != GEN_DNS && type != GEN_URI && type != GEN_EMAIL && type != GEN_IPADD) return {};
  const unsigned char* const bytes = ASN1_STRING_get0_data(value);
  const auto size = static_cast<std::size_t>(ASN1_STRING_length(value));
  if (type != GEN_IPADD) return {bytes, bytes + size};
  if (size != sizeof(in_addr) && size != sizeof(in6_addr)) return {};
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(size == sizeof(in_addr) ? AF_INET : AF_INET6, bytes, text.data(), text.size());
}

}  // namespace

std::string get_certificate_subject(const X509& certificate) {
  return print_to_string([&certificate](BIO* text) {
    return X509_NAME_print_ex(text, X509_get_subject_name(&certificate), 0,
                              XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB);
  });
}

std::vector<std::string> get_alternative_names(const X509& certificate) {
  std::vector<std::string> names;
  const Owned<GENERAL_NAMES, GENERAL_NAMES_free> alternatives(static_cast<GENERAL_NAMES*>(
      X509_get_ext_d2i(&certificate, NID_subject_alt_name, nullptr, nullptr)));
  for (int index = 0; index < sk_GENERAL_NAME_num(alternatives.get()); ++index) {
    std::string name = format_general_name(*sk_GENERAL_NAME_value(alternatives.get(), index));
    if (!name.empty()) names.push_back(std::move(name));
  }
  return names;
}

std::vector<std::string> get_certificate_names(const X509& certificate) {
  std::vector<std::string> names = get_alternative_names(certificate);
  const X509_NAME* const subject = X509_get_subject_name(&certificate);
  const int common_name = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  if (names.empty() && common_name >= 0) {
    names.push_back(print_to_string([&](BIO* text) {
      return ASN1_STRING_print_ex(
          text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, common_name)),
          ASN1_STRFLGS_UTF8_CONVERT);
    }));
  }
  return names;
}

std::string encode_certificate_der(const X509& certificate) {
  const int size = i2d_X509(&certificate, nullptr);
  check_openssl(size > 0, "i2d_X509");
  std::string der(size, '\0');
  auto* end = reinterpret_cast<unsigned char*>(der.data());
  i2d_X509(&certificate, &end);
  return der;
}

}  // namespace evco::detail
