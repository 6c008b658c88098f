#include <evco/net/address/detail/destination.h>
#include <evco/net/dns/detail/dns_lookup.h>
#include <evco/net/dns/resolve.h>
#include <evco/runtime/base/error_category.h>
#include <evco/runtime/schedule.h>

#include <string>
#include <utility>

namespace evco {
namespace {

struct ResolveErrorTraits {
  using Code = ResolveErrc;
  static constexpr const char* kName = "evco.resolve";

  static std::string get_message(Code code) {
    switch (code) {
      case ResolveErrc::not_found:
        return "No such host";
      case ResolveErrc::server_failure:
        return "The DNS servers are unreachable, or refused or failed the query";
    }
    return "Unknown error";
  }
};

Task<std::vector<Address>> resolve_text(std::string text, ResolveOptions options) {
  co_await spend_budget();
  detail::Destination destination = detail::Destination::parse(text);
  if (!destination.literal_addresses.empty()) co_return std::move(destination.literal_addresses);
  co_return co_await detail::look_up_host(destination, options, nullptr);
}

}  // namespace

std::error_code make_error_code(ResolveErrc code) noexcept {
  return {static_cast<int>(code), get_error_category<ResolveErrorTraits>()};
}

Task<std::vector<Address>> resolve(std::string_view host_and_port, ResolveOptions options) {
  return resolve_text(std::string(host_and_port), std::move(options));
}

}  // namespace evco
