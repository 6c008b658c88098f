#pragma once

#include <cstdint>
#include <string_view>

namespace evco::http {

/// Names for status codes. Functions take an `int`, so `Status::kNotFound` and 404 both work.
enum Status : std::uint16_t {
  kContinue = 100,                     ///< "Continue".
  kSwitchingProtocols = 101,           ///< "Switching Protocols".
  kEarlyHints = 103,                   ///< "Early Hints".
  kOk = 200,                           ///< "OK".
  kCreated = 201,                      ///< "Created".
  kAccepted = 202,                     ///< "Accepted".
  kNonAuthoritativeInformation = 203,  ///< "Non-Authoritative Information".
  kNoContent = 204,                    ///< "No Content".
  kResetContent = 205,                 ///< "Reset Content".
  kPartialContent = 206,               ///< "Partial Content".
  kMultipleChoices = 300,              ///< "Multiple Choices".
  kMovedPermanently = 301,             ///< "Moved Permanently".
  kFound = 302,                        ///< "Found".
  kSeeOther = 303,                     ///< "See Other".
  kNotModified = 304,                  ///< "Not Modified".
  kTemporaryRedirect = 307,            ///< "Temporary Redirect".
  kPermanentRedirect = 308,            ///< "Permanent Redirect".
  kBadRequest = 400,                   ///< "Bad Request".
  kUnauthorized = 401,                 ///< "Unauthorized".
  kPaymentRequired = 402,              ///< "Payment Required".
  kForbidden = 403,                    ///< "Forbidden".
  kNotFound = 404,                     ///< "Not Found".
  kMethodNotAllowed = 405,             ///< "Method Not Allowed".
  kNotAcceptable = 406,                ///< "Not Acceptable".
  kProxyAuthenticationRequired = 407,  ///< "Proxy Authentication Required".
  kRequestTimeout = 408,               ///< "Request Timeout".
  kConflict = 409,                     ///< "Conflict".
  kGone = 410,                         ///< "Gone".
  kLengthRequired = 411,               ///< "Length Required".
  kPreconditionFailed = 412,           ///< "Precondition Failed".
  kContentTooLarge = 413,              ///< "Content Too Large".
  kUriTooLong = 414,                   ///< "URI Too Long".
  kUnsupportedMediaType = 415,         ///< "Unsupported Media Type".
  kRangeNotSatisfiable = 416,          ///< "Range Not Satisfiable".
  kExpectationFailed = 417,            ///< "Expectation Failed".
  kMisdirectedRequest = 421,           ///< "Misdirected Request".
  kUnprocessableContent = 422,         ///< "Unprocessable Content".
  kUpgradeRequired = 426,              ///< "Upgrade Required".
  kPreconditionRequired = 428,         ///< "Precondition Required".
  kTooManyRequests = 429,              ///< "Too Many Requests".
  kRequestHeaderFieldsTooLarge = 431,  ///< "Request Header Fields Too Large".
  kInternalServerError = 500,          ///< "Internal Server Error".
  kNotImplemented = 501,               ///< "Not Implemented".
  kBadGateway = 502,                   ///< "Bad Gateway".
  kServiceUnavailable = 503,           ///< "Service Unavailable".
  kGatewayTimeout = 504,               ///< "Gateway Timeout".
  kHttpVersionNotSupported = 505,      ///< "HTTP Version Not Supported".
};

/// Returns the standard reason phrase, such as "Not Found". It is empty for an unknown `status`.
std::string_view get_reason_phrase(int status) noexcept;

}  // namespace evco::http
