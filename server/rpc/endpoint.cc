#include "server/rpc/endpoint.h"

#include <netdb.h>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"

namespace qbound {

absl::StatusOr<Endpoint> Endpoint::Parse(const char* flag, const std::string& text) {
  const size_t colon = text.rfind(':');
  Endpoint endpoint{
      std::string(absl::StripSuffix(absl::StripPrefix(text.substr(0, colon), "["), "]"))};
  if (colon == std::string::npos || endpoint.host.empty() ||
      !absl::SimpleAtoi(text.substr(colon + 1), &endpoint.port) || endpoint.port < 0 ||
      endpoint.port > 65535) {
    return absl::InvalidArgumentError(
        absl::StrFormat("%s: must be HOST:PORT, such as 127.0.0.1:7340", flag));
  }
  return endpoint;
}

std::string Endpoint::ToString() const {
  const bool ipv6 = host.contains(':');
  return absl::StrFormat("%s:%d", ipv6 ? "[" + host + "]" : host, port);
}

bool Endpoint::IsLoopback() const {
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, nullptr, &found) != 0) return false;
  bool loopback = true;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    const auto* v4 = reinterpret_cast<const sockaddr_in*>(entry->ai_addr);
    const auto* v6 = reinterpret_cast<const sockaddr_in6*>(entry->ai_addr);
    loopback &= entry->ai_family == AF_INET ? ntohl(v4->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
                                            : IN6_IS_ADDR_LOOPBACK(&v6->sin6_addr) != 0;
  }
  freeaddrinfo(found);
  return loopback;
}

}  // namespace qbound
