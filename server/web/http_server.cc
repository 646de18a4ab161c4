#include "server/web/http_server.h"

#include <httplib.h>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"

namespace qbound {
namespace {

constexpr char kText[] = "text/plain; charset=utf-8";

// A page of another site can reach a loopback port under its own name, by rebinding that name.
bool NamesNoSite(const std::string& host) {
  const std::string name = host.substr(0, host.rfind(':'));
  return name == "localhost" || absl::StartsWith(name, "[") ||
         name.find_first_not_of("0123456789.") == std::string::npos;
}

void AddRoutes(httplib::Server& server, Calls& calls, const Credentials& credentials,
               bool any_host) {
  using httplib::Request, httplib::Response;
  const auto answer = [](Response& response, int status, const char* text) {
    response.status = status;
    response.set_content(text, kText);
  };
  server.Get("/healthz",
             [=](const Request&, Response& response) { answer(response, 200, "alive\n"); });
  server.Get("/readyz", [=, &calls](const Request&, Response& response) {
    calls.ready() ? answer(response, 200, "ready\n") : answer(response, 503, "not ready\n");
  });
  server.Get("/metrics", [=, &calls, &credentials](const Request& request, Response& response) {
    if (credentials.Grant(request.get_header_value("Authorization")) == Right::kNone) {
      response.set_header("WWW-Authenticate", "Bearer");
      answer(response, 401, "send 'Authorization: Bearer TOKEN'\n");
    } else if (!any_host && !NamesNoSite(request.get_header_value("Host"))) {
      answer(response, 403, "without credentials, call this server localhost or by its address\n");
    } else {
      response.set_content(calls.ExposeMetrics(), "text/plain; version=0.0.4");
    }
  });
}

}  // namespace

HttpServer::HttpServer() = default;

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const Endpoint& endpoint,
                                                              Calls& calls,
                                                              const CredentialFiles& files,
                                                              const Credentials& credentials) {
  const auto& [host, port] = endpoint;
  std::unique_ptr<HttpServer> http(new HttpServer);
  if (credentials.encrypts()) {
    http->server_ = std::make_unique<httplib::SSLServer>(
        files.certificate.c_str(), files.key.c_str(),
        files.client_ca.empty() ? nullptr : files.client_ca.c_str());
  } else {
    http->server_ = std::make_unique<httplib::Server>();
  }
  httplib::Server& server = *http->server_;
  // The default would let two servers share the port.
  server.set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  server.set_payload_max_length(0).set_keep_alive_timeout(1).set_read_timeout(2);
  AddRoutes(server, calls, credentials, credentials.authenticates() || !endpoint.IsLoopback());
  http->port_ = port == 0                         ? server.bind_to_any_port(host)
                : server.bind_to_port(host, port) ? port
                                                  : -1;
  if (http->port_ < 0) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "--http: cannot listen on %s; another server has that port, or the address is not this "
        "machine's",
        endpoint.ToString()));
  }
  http->thread_ = std::jthread([&server] { server.listen_after_bind(); });
  while (!server.is_running()) std::this_thread::yield();
  return http;
}

HttpServer::~HttpServer() { server_->stop(); }

}  // namespace qbound
