#pragma once

#include <variant>

#include "server/rpc/calls.h"

namespace qbound {

struct Flags {
  std::string listen = "127.0.0.1:7340";
  std::string http;
  std::filesystem::path data_dir = "qbound-data";
  std::filesystem::path credentials_dir;
  std::vector<std::string> tls_names;
  CredentialFiles credentials;
  bool insecure = false;
  bool probe = false;
  bool make_credentials = false;
  HostOptions host;
  CallLimits calls;
};

// The flags, or the code to exit with after help or an error was printed.
std::variant<Flags, int> ParseFlags(int argc, char** argv);

}  // namespace qbound
