#include "server/rpc/credentials.h"

#include <openssl/pem.h>

#include <fstream>
#include <sstream>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "server/rpc/openssl_handles.h"

namespace qbound {
namespace {

namespace fs = std::filesystem;

constexpr size_t kShortestToken = 16;

absl::StatusOr<std::string> ReadText(const char* flag, const fs::path& path) {
  std::ostringstream text;
  if (path.empty() || text << std::ifstream(path).rdbuf()) return text.str();
  return absl::InvalidArgumentError(
      absl::StrFormat("%s: %s cannot be read, or is empty", flag, path.string()));
}

Buffer Reading(const std::string& text) {
  return Buffer(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

std::array<unsigned char, 32> Sha256(std::string_view text) {
  std::array<unsigned char, 32> digest{};
  EVP_Digest(text.data(), text.size(), digest.data(), nullptr, EVP_sha256(), nullptr);
  return digest;
}

X509Certificate ParseCertificate(const std::string& text) {
  return X509Certificate(PEM_read_bio_X509(Reading(text).get(), nullptr, nullptr, nullptr));
}

}  // namespace

absl::StatusOr<Credentials> Credentials::Load(const CredentialFiles& files) {
  Credentials loaded;
  QB_ASSIGN_OR_RETURN(loaded.certificate_, ReadText("--tls-cert", files.certificate));
  QB_ASSIGN_OR_RETURN(loaded.key_, ReadText("--tls-key", files.key));
  QB_ASSIGN_OR_RETURN(loaded.client_ca_, ReadText("--tls-client-ca", files.client_ca));
  if (loaded.encrypts() || !loaded.key_.empty() || !loaded.client_ca_.empty()) {
    const X509Certificate certificate = ParseCertificate(loaded.certificate_);
    std::string no_passphrase;
    const Key key(PEM_read_bio_PrivateKey(Reading(loaded.key_).get(), nullptr, nullptr,
                                          no_passphrase.data()));
    if (!certificate || !key || X509_check_private_key(certificate.get(), key.get()) != 1) {
      return absl::InvalidArgumentError(
          "--tls-cert and --tls-key: TLS needs a PEM certificate and its unencrypted PEM key");
    }
  }
  if (!loaded.client_ca_.empty() && !ParseCertificate(loaded.client_ca_)) {
    return absl::InvalidArgumentError("--tls-client-ca: must be a PEM certificate");
  }
  if (!files.tokens.empty()) QB_RETURN_IF_ERROR(loaded.LoadTokens(files.tokens));
  return loaded;
}

absl::Status Credentials::LoadTokens(const fs::path& path) {
  QB_ASSIGN_OR_RETURN(const std::string text, ReadText("--token-file", path));
  int number = 0;
  for (const absl::string_view line :
       absl::StrSplit(absl::StripPrefix(text, "\xef\xbb\xbf"), '\n')) {
    ++number;
    const std::vector<std::string> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    if (words.empty() || words[0][0] == '#') continue;
    const bool writes = absl::EqualsIgnoreCase(words[0], "read-write");
    // The line itself is not shown: it may hold a secret.
    if (words.size() != 2 || (!writes && !absl::EqualsIgnoreCase(words[0], "read-only")) ||
        words[1].size() < kShortestToken) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "--token-file: line %d must be 'read-write TOKEN' or 'read-only TOKEN', with a token of "
          "at least %d characters",
          number, kShortestToken));
    }
    tokens_.emplace_back(Sha256(words[1]), writes ? Right::kWrite : Right::kRead);
  }
  if (tokens_.empty()) return absl::InvalidArgumentError("--token-file: it lists no token");
  return absl::OkStatus();
}

Right Credentials::Grant(std::string_view authorization) const {
  constexpr std::string_view kScheme = "bearer ";
  if (tokens_.empty()) return Right::kWrite;
  if (!absl::StartsWithIgnoreCase(std::string(authorization), std::string(kScheme)))
    return Right::kNone;
  // Digests are compared, so the time that this takes says nothing about a token.
  const auto known = std::ranges::find(tokens_, Sha256(authorization.substr(kScheme.size())),
                                       &std::pair<Digest, Right>::first);
  return known == tokens_.end() ? Right::kNone : known->second;
}

}  // namespace qbound
