#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "storage/status.h"

namespace qbound {

enum class Right { kNone, kRead, kWrite };

// The files that say who the server is and whom it lets in. Each is optional.
struct CredentialFiles {
  std::filesystem::path certificate;
  std::filesystem::path key;
  std::filesystem::path client_ca;
  std::filesystem::path tokens;
};

class Credentials {
 public:
  static absl::StatusOr<Credentials> Load(const CredentialFiles& files);

  bool encrypts() const { return !certificate_.empty(); }
  bool authenticates() const { return !tokens_.empty() || !client_ca_.empty(); }

  // As PEM.
  const std::string& certificate() const { return certificate_; }
  const std::string& key() const { return key_; }
  const std::string& client_ca() const { return client_ca_; }

  bool has_tokens() const { return !tokens_.empty(); }
  // What the value of an Authorization header allows. With no token file, everything.
  Right Grant(std::string_view authorization) const;

 private:
  using Digest = std::array<unsigned char, 32>;

  absl::Status LoadTokens(const std::filesystem::path& path);

  std::string certificate_;
  std::string key_;
  std::string client_ca_;
  std::vector<std::pair<Digest, Right>> tokens_;
};

}  // namespace qbound
