#include "server/rpc/new_credentials.h"

#include <arpa/inet.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "server/rpc/openssl_handles.h"

namespace qbound {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kCertificateSeconds = int64_t{10} * 365 * 24 * 3600;
constexpr int64_t kClockSkewSeconds = 24 * 3600;

absl::Status WriteText(const fs::path& path, const std::string& text) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "we"), std::fclose);
  if (file && std::fputs(text.c_str(), file.get()) >= 0 && std::fflush(file.get()) == 0 &&
      fsync(fileno(file.get())) == 0) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError("--credentials: cannot write " + path.string());
}

std::string Written(const Buffer& buffer) {
  char* data = nullptr;
  const auto size = BIO_get_mem_data(buffer.get(), &data);
  return {data, static_cast<size_t>(size)};
}

std::string AlternativeNames(std::vector<std::string> names) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  names.insert(names.end(), {"localhost", "127.0.0.1", "::1", host.data()});
  std::string list;
  for (const std::string& name : names) {
    in6_addr address{};
    const bool numeric = inet_pton(AF_INET, name.c_str(), &address) == 1 ||
                         inet_pton(AF_INET6, name.c_str(), &address) == 1;
    list += absl::StrFormat("%s%s:%s", list.empty() ? "" : ",", numeric ? "IP" : "DNS", name);
  }
  return list;
}

absl::Status WriteCertificate(const CredentialFiles& files, const std::vector<std::string>& names) {
  const Key key(EVP_EC_gen("P-256"));
  const X509Certificate certificate(X509_new());
  X509* x = certificate.get();
  X509_set_version(x, X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(x), std::time(nullptr));
  X509_gmtime_adj(X509_getm_notBefore(x), -kClockSkewSeconds);
  X509_gmtime_adj(X509_getm_notAfter(x), kCertificateSeconds);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(x), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>("qbound"), -1, -1, 0);
  X509_set_issuer_name(x, X509_get_subject_name(x));
  const Owned<X509_EXTENSION, X509_EXTENSION_free> alternatives(
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, AlternativeNames(names).c_str()));
  const Buffer key_text(BIO_new(BIO_s_mem()));
  const Buffer certificate_text(BIO_new(BIO_s_mem()));
  if (!key || !alternatives || X509_add_ext(x, alternatives.get(), -1) != 1 ||
      X509_set_pubkey(x, key.get()) != 1 || X509_sign(x, key.get(), EVP_sha256()) <= 0 ||
      PEM_write_bio_PrivateKey(key_text.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) !=
          1 ||
      PEM_write_bio_X509(certificate_text.get(), x) != 1) {
    return absl::InvalidArgumentError("--tls-name: cannot make a certificate for these names");
  }
  QB_RETURN_IF_ERROR(WriteText(files.key, Written(key_text)));
  return WriteText(files.certificate, Written(certificate_text));
}

absl::Status WriteTokens(const fs::path& path) {
  std::string list;
  for (const std::string kind : {"read-write", "read-only"}) {
    std::string secret(32, '\0');
    if (RAND_bytes(reinterpret_cast<unsigned char*>(secret.data()), 32) != 1) {
      return absl::InternalError("--credentials: the system gives no random numbers");
    }
    const std::string token = absl::BytesToHexString(secret);
    QB_RETURN_IF_ERROR(WriteText(path.parent_path() / (kind + ".token"), token + "\n"));
    list += absl::StrFormat("%s %s\n", kind, token);
  }
  return WriteText(path, list);
}

}  // namespace

absl::StatusOr<CredentialFiles> ProvideCredentials(const fs::path& folder,
                                                   const std::vector<std::string>& names) {
  CredentialFiles files{
      .certificate = folder / "cert.pem", .key = folder / "key.pem", .tokens = folder / "tokens"};
  std::error_code error;
  fs::create_directories(folder, error);
  // Each of the two is written last of its kind, so an interrupted start is made up for.
  if (!fs::exists(files.certificate, error)) QB_RETURN_IF_ERROR(WriteCertificate(files, names));
  if (!fs::exists(files.tokens, error)) QB_RETURN_IF_ERROR(WriteTokens(files.tokens));
  return files;
}

}  // namespace qbound
