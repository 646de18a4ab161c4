#pragma once

#include <grpcpp/support/sync_stream.h>

#include <functional>
#include <memory>
#include <mutex>

#include "client/connection.h"

namespace qbound::client {

// A bidirectional stream that opens when it is needed, and again after it has failed. Send and
// Receive block, and belong to one thread; Cancel may come from another.
template <typename Request, typename Response>
class Link {
 public:
  using Stream = grpc::ClientReaderWriter<Request, Response>;
  using Opener = std::function<std::unique_ptr<Stream>(grpc::ClientContext*)>;

  Link(Connection connection, Opener open)
      : connection_(std::move(connection)), open_(std::move(open)) {}

  ~Link() {
    Cancel();
    if (stream_) Close().IgnoreError();
  }

  // A broken stream shows in the Receive of this request's reply, after all earlier replies.
  void Send(const Request& request) {
    if (!stream_) Open(StoreOf(request));
    stream_->Write(request);
  }

  // Each Send earns one Receive, until the first that fails.
  absl::Status Receive(Response& response) {
    return stream_->Read(&response) ? absl::OkStatus() : Close();
  }

  // Fails the present stream and all later ones.
  void Cancel() {
    const std::lock_guard lock(mutex_);
    cancelled_ = true;
    if (context_) context_->TryCancel();
  }

 private:
  void Open(const std::string& store) {
    connection_.AdvanceConnecting();
    {
      const std::lock_guard lock(mutex_);
      context_ = connection_.NewContext(store_ = store);
      if (cancelled_) context_->TryCancel();
    }
    stream_ = open_(context_.get());
  }

  absl::Status Close() {
    const absl::Status status = FromGrpc(stream_->Finish());
    connection_.Redirect(store_, *context_, status);
    stream_.reset();
    return status.ok() ? absl::UnavailableError("the server ended the stream") : status;
  }

  const Connection connection_;
  const Opener open_;
  std::mutex mutex_;  // guards cancelled_, and the replacing of context_
  bool cancelled_ = false;
  std::unique_ptr<grpc::ClientContext> context_;
  std::unique_ptr<Stream> stream_;
  std::string store_;
};

}  // namespace qbound::client
