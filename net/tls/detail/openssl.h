#pragma once

#include <openssl/bio.h>
#include <openssl/ssl.h>
#include <openssl/x509.h>

#include <memory>
#include <string>
#include <type_traits>

namespace evco::detail {

template <auto Free>
struct OpensslDeleter {
  template <class T>
    requires std::is_invocable_v<decltype(Free), T*>
  void operator()(T* object) const noexcept {
    Free(object);
  }
};

/// Owns an object that OpenSSL has allocated.
template <class T, auto Free>
  requires std::is_invocable_v<decltype(Free), T*>
using Owned = std::unique_ptr<T, OpensslDeleter<Free>>;

using BioPtr = Owned<BIO, BIO_free>;
using CertificatePtr = Owned<X509, X509_free>;
using CrlPtr = Owned<X509_CRL, X509_CRL_free>;
using KeyPtr = Owned<EVP_PKEY, EVP_PKEY_free>;
using SessionPtr = Owned<SSL_SESSION, SSL_SESSION_free>;
using SslPtr = Owned<SSL, SSL_free>;
using SslContextPtr = Owned<SSL_CTX, SSL_CTX_free>;
using StorePtr = Owned<X509_STORE, X509_STORE_free>;

/// An entry of OpenSSL's error queue.
using OpensslError = unsigned long;

/// Returns the first entry from `library` in this thread's error queue, or else the oldest entry.
/// Clears the queue, so that no entry is attributed to the next connection on the thread.
OpensslError take_openssl_error(int library = 0) noexcept;

/// Returns the reason string of `error`.
std::string describe_openssl_error(OpensslError error);

/// Checks the result of a `call` that fails only on allocation failure or a broken installation.
///
/// Throws: std::runtime_error unless `succeeded`.
void check_openssl(bool succeeded, const char* call);

}  // namespace evco::detail
