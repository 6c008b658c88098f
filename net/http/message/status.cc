#include <evco/net/http/message/status.h>

namespace evco::http {

std::string_view get_reason_phrase(int status) noexcept {
  // clang-format off
  switch (status) {
    case kContinue: return "Continue";
    case kSwitchingProtocols: return "Switching Protocols";
    case kEarlyHints: return "Early Hints";
    case kOk: return "OK";
    case kCreated: return "Created";
    case kAccepted: return "Accepted";
    case kNonAuthoritativeInformation: return "Non-Authoritative Information";
    case kNoContent: return "No Content";
    case kResetContent: return "Reset Content";
    case kPartialContent: return "Partial Content";
    case kMultipleChoices: return "Multiple Choices";
    case kMovedPermanently: return "Moved Permanently";
    case kFound: return "Found";
    case kSeeOther: return "See Other";
    case kNotModified: return "Not Modified";
    case kTemporaryRedirect: return "Temporary Redirect";
    case kPermanentRedirect: return "Permanent Redirect";
    case kBadRequest: return "Bad Request";
    case kUnauthorized: return "Unauthorized";
    case kPaymentRequired: return "Payment Required";
    case kForbidden: return "Forbidden";
    case kNotFound: return "Not Found";
    case kMethodNotAllowed: return "Method Not Allowed";
    case kNotAcceptable: return "Not Acceptable";
    case kProxyAuthenticationRequired: return "Proxy Authentication Required";
    case kRequestTimeout: return "Request Timeout";
    case kConflict: return "Conflict";
    case kGone: return "Gone";
    case kLengthRequired: return "Length Required";
    case kPreconditionFailed: return "Precondition Failed";
    case kContentTooLarge: return "Content Too Large";
    case kUriTooLong: return "URI Too Long";
    case kUnsupportedMediaType: return "Unsupported Media Type";
    case kRangeNotSatisfiable: return "Range Not Satisfiable";
    case kExpectationFailed: return "Expectation Failed";
    case kMisdirectedRequest: return "Misdirected Request";
    case kUnprocessableContent: return "Unprocessable Content";
    case kUpgradeRequired: return "Upgrade Required";
    case kPreconditionRequired: return "Precondition Required";
    case kTooManyRequests: return "Too Many Requests";
    case kRequestHeaderFieldsTooLarge: return "Request Header Fields Too Large";
    case kInternalServerError: return "Internal Server Error";
    case kNotImplemented: return "Not Implemented";
    case kBadGateway: return "Bad Gateway";
    case kServiceUnavailable: return "Service Unavailable";
    case kGatewayTimeout: return "Gateway Timeout";
    case kHttpVersionNotSupported: return "HTTP Version Not Supported";
    default: return "";
  }
  // clang-format on
}

}  // namespace evco::http
