#pragma once

#include <evco/net/http/message/status.h>

#include <stdexcept>
#include <string>

namespace evco::http {

/// A failure that maps to a status code. When a handler throws one, the server responds with that
/// status. Below 500 the message is the response's body. From 500 on the client gets only the
/// reason phrase, and the exception goes to `ServerOptions::on_error`.
///
///   throw http::Error(404, "no such user");
class Error : public std::runtime_error {
 public:
  /// An empty `message` stands for the reason phrase.
  ///
  /// Throws: std::invalid_argument unless `status` is from 400 to 599.
  explicit Error(int status, const std::string& message = {});

  /// Returns the status code, from 400 to 599.
  int get_status() const noexcept { return status_; }

 private:
  int status_;
};

}  // namespace evco::http
