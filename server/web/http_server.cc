#include "server/web/http_server.h"

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "server/web/assets.h"
#include "server/web/bounded_server.h"
#include "server/web/page_data.h"

namespace qbound {
namespace {

using httplib::Request, httplib::Response;

void Say(Response& response, int status, absl::string_view text) {
  response.status = status;
  response.set_content(absl::StrCat(text, "\n"), "text/plain; charset=utf-8");
}

// A page of another site can reach a private port under its own name, by rebinding that name.
bool NamesNoSite(const std::string& host) {
  const std::string name = host.substr(0, host.rfind(':'));
  return name == "localhost" || absl::StartsWith(name, "[") ||
         name.find_first_not_of("0123456789.") == std::string::npos;
}

// `handler`, for those who may read.
httplib::Server::Handler Guarded(const Credentials& credentials, bool any_host,
                                 httplib::Server::Handler handler) {
  return
      [=, &credentials, handler = std::move(handler)](const Request& request, Response& response) {
        if (credentials.Grant(request.get_header_value("Authorization")) == Right::kNone) {
          response.set_header("WWW-Authenticate", "Bearer");
          Say(response, 401, "send 'Authorization: Bearer TOKEN'");
        } else if (!any_host && !NamesNoSite(request.get_header_value("Host"))) {
          Say(response, 403, "without credentials, call this server localhost or by its address");
        } else if (absl::EndsWith(request.get_header_value("Sec-Fetch-Site"), "-site")) {
          Say(response, 403, "another site's page may not ask");
        } else {
          handler(request, response);
        }
      };
}

void RestrictBrowsers(httplib::Server& server) {
  server.set_default_headers(
      {{"Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"},
       {"Cross-Origin-Resource-Policy", "same-origin"},
       {"Referrer-Policy", "no-referrer"},
       {"X-Content-Type-Options", "nosniff"},
       {"Cache-Control", "no-store"}});
  server.set_pre_routing_handler([](const Request& request, Response& response) {
    using Verdict = httplib::Server::HandlerResponse;
    if (request.method == "GET" || request.method == "HEAD") return Verdict::Unhandled;
    response.set_header("Allow", "GET, HEAD");
    Say(response, 405, "this port only reads; use GET");
    return Verdict::Handled;
  });
}

void AddMonitoring(httplib::Server& server, Calls& calls, const Credentials& credentials,
                   bool any_host) {
  server.Get("/healthz", [](const Request&, Response& response) { Say(response, 200, "alive"); });
  server.Get("/readyz", [&calls](const Request&, Response& response) {
    calls.ready() ? Say(response, 200, "ready") : Say(response, 503, "not ready");
  });
  server.Get("/metrics",
             Guarded(credentials, any_host, [&calls](const Request&, Response& response) {
               response.set_content(calls.ExposeMetrics(), "text/plain; version=0.0.4");
             }));
}

int HttpStatusOf(const absl::Status& error) {
  return absl::IsNotFound(error) ? 404 : absl::IsInvalidArgument(error) ? 400 : 503;
}

void AddPage(httplib::Server& server, Registry& registry, const Credentials& credentials) {
  // They hold no data, and a browser needs them to ask for a token.
  for (const Asset& asset : Assets()) {
    const std::string path = std::string("/").append(asset.name == "index.html" ? "" : asset.name);
    server.Get(path, [&asset](const Request&, Response& response) {
      response.set_content(asset.text.data(), asset.text.size(), std::string(asset.type));
    });
  }
  const auto answer = [data = std::make_shared<PageData>(registry)](const Request& request,
                                                                    Response& response) {
    const absl::StatusOr<std::string> text = data->Answer(request.matches[1], request.params);
    text.ok() ? response.set_content(*text, "application/json")
              : Say(response, HttpStatusOf(text.status()), text.status().message());
  };
  // A site that rebinds its name has no token, and no certificate of this server names it.
  const bool any_host = credentials.has_tokens() || credentials.encrypts();
  server.Get("/page/([a-z]{1,16})", Guarded(credentials, any_host, answer));
}

}  // namespace

HttpServer::HttpServer() : server_(std::make_unique<BoundedServer>()) {}

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const Endpoint& endpoint,
                                                              Registry& registry, Calls& calls,
                                                              const CredentialFiles& files,
                                                              const Credentials& credentials) {
  std::unique_ptr<HttpServer> http(new HttpServer);
  BoundedServer& server = *http->server_;
  if (credentials.encrypts()) QB_RETURN_IF_ERROR(server.Encrypt(files));
  RestrictBrowsers(server);
  AddMonitoring(server, calls, credentials, credentials.authenticates() || !endpoint.IsLoopback());
  AddPage(server, registry, credentials);
  http->port_ = server.Bind(endpoint.host, endpoint.port);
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
