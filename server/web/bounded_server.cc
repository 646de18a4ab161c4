#include "server/web/bounded_server.h"

#include <poll.h>

#include <optional>

#include "server/store/worker_pool.h"

namespace qbound {
namespace {

constexpr size_t kRequestBytes = 16 << 10;
constexpr std::chrono::seconds kRequestTime{3};
constexpr std::chrono::seconds kReplyTime{10};

// A connection, with or without TLS, that fails once it is past its limits.
class BoundedStream : public httplib::Stream {
 public:
  BoundedStream(socket_t socket, SSL_CTX* tls)
      : socket_(socket), bio_(BIO_new_socket(socket, BIO_CLOSE), BIO_free_all) {
    ERR_clear_error();
    BIO_socket_nbio(socket, 1);
    BIO_set_tcp_ndelay(socket, 1);
    if (tls != nullptr) bio_.reset(BIO_push(BIO_new_ssl(tls, 0), bio_.release()));
  }

  ssize_t read(char* into, size_t size) override {
    const int wanted = static_cast<int>(std::min(size, allowance_));
    if (wanted == 0) return -1;
    const int got = Until(read_by_, [&] { return BIO_read(bio_.get(), into, wanted); });
    allowance_ -= std::max(got, 0);
    return got;
  }

  ssize_t write(const char* from, size_t size) override {
    if (!written_by_) written_by_ = Clock::now() + kReplyTime;
    return Until(*written_by_, [&] { return BIO_write(bio_.get(), from, static_cast<int>(size)); });
  }

  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  void get_remote_ip_and_port(std::string&, int&) const override {}
  void get_local_ip_and_port(std::string&, int&) const override {}
  socket_t socket() const override { return socket_; }

 private:
  template <typename Move>
  int Until(Clock::time_point deadline, Move move) {
    while (true) {
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
      if (left.count() <= 0) return -1;
      if (const int moved = move(); moved > 0 || !BIO_should_retry(bio_.get())) return moved;
      pollfd awaited{socket_, static_cast<short>(BIO_should_read(bio_.get()) ? POLLIN : POLLOUT)};
      poll(&awaited, 1, static_cast<int>(left.count()));
    }
  }

  socket_t socket_;
  std::unique_ptr<BIO, void (*)(BIO*)> bio_;
  size_t allowance_ = kRequestBytes;
  Clock::time_point read_by_ = Clock::now() + kRequestTime;
  std::optional<Clock::time_point> written_by_;
};

}  // namespace

BoundedServer::BoundedServer() {
  new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  // The default would let two servers share the port.
  set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
}

absl::Status BoundedServer::Encrypt(const CredentialFiles& files) {
  tls_.reset(SSL_CTX_new(TLS_server_method()));
  SSL_CTX* tls = tls_.get();
  const bool asks_clients = !files.client_ca.empty();
  if (tls == nullptr || SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION) != 1 ||
      SSL_CTX_use_certificate_chain_file(tls, files.certificate.c_str()) != 1 ||
      SSL_CTX_use_PrivateKey_file(tls, files.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      (asks_clients && SSL_CTX_load_verify_file(tls, files.client_ca.c_str()) != 1)) {
    return absl::InvalidArgumentError("--http: cannot use the TLS certificates and key");
  }
  if (!asks_clients) return absl::OkStatus();
  SSL_CTX_set_verify(tls, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  // A browser offers the certificates of these issuers, and resumes sessions, which needs a name.
  SSL_CTX_set_client_CA_list(tls, SSL_load_client_CA_file(files.client_ca.c_str()));
  constexpr unsigned char kSessions[] = "qbound";
  SSL_CTX_set_session_id_context(tls, kSessions, sizeof kSessions);
  return absl::OkStatus();
}

int BoundedServer::Bind(const std::string& host, int port) {
  const int bound = port == 0 ? bind_to_any_port(host) : bind_to_port(host, port) ? port : -1;
  // The library's backlog is 5, and a browser opens more connections at once.
  return bound >= 0 && ::listen(svr_sock_, SOMAXCONN) == 0 ? bound : -1;
}

bool BoundedServer::process_and_close_socket(socket_t socket) {
  BoundedStream stream(socket, tls_.get());
  bool closed = false;
  // Repeated ranges and the library's slowest compression would each multiply a reply's cost.
  return svr_sock_ != INVALID_SOCKET &&
         process_request(stream, true, closed, [](httplib::Request& request) {
           request.ranges.clear();
           request.headers.erase("Accept-Encoding");
         });
}

}  // namespace qbound
