#pragma once

#include <openssl/x509.h>

#include <memory>

namespace qbound {

template <typename T, void (*Free)(T*)>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(Free), Free>>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using X509Certificate = Owned<X509, X509_free>;
using Buffer = Owned<BIO, BIO_free_all>;

}  // namespace qbound
