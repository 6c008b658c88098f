#include <evco/net/address/detail/address_text.h>
#include <evco/net/dns/detail/address_order.h>
#include <evco/net/dns/detail/dns_lookup.h>
#include <evco/net/dns/detail/dns_query.h>
#include <evco/net/dns/detail/resolver_state.h>
#include <evco/net/dns/resolve.h>
#include <evco/net/transport/network.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/control/when_any.h>

#include <algorithm>
#include <format>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace evco::detail {
namespace {

void validate_resolve_options(const ResolveOptions& options) {
  constexpr int kMaxAttempts = 10;  // c-ares doubles the timeout in an int.
  if (options.attempts < 1 || options.attempts > kMaxAttempts) {
    throw std::invalid_argument(
        std::format("resolve: attempts ({}) must be from 1 to {}", options.attempts, kMaxAttempts));
  }
  for (const Address& server : options.servers) {
    if (server.is_ip()) continue;
    throw std::invalid_argument(std::format("resolve: server ({}) must be an IP address", server));
  }
}

bool is_dns_failure(DnsStatus status) {
  return status == DnsStatus::kServerFailure || status == DnsStatus::kOtherError ||
         status == DnsStatus::kTimedOut;
}

/// A lookup in the hosts file, the cache and DNS. It queries one candidate name at a time, both
/// families concurrently, so all addresses of a result belong to one host. It runs on one loop.
class HostLookup {
 public:
  HostLookup(const Destination& destination, const ResolveOptions& options,
             const ResolverState& state, const PartialResultCallback& on_partial_result)
      : destination_(destination),
        options_(options),
        state_(state),
        servers_(options.servers.empty() ? state.config.servers : options.servers),
        on_partial_result_(on_partial_result) {}

  /// Returns no address if there is no such host.
  Task<std::vector<Address>> run() {
    for (const char source : state_.config.sources) {
      std::vector<Address> addresses;
      if (source == 'f') addresses = search_hosts_file();
      if (source == 'b') addresses = co_await search_dns();
      if (!addresses.empty()) co_return add_port(std::move(addresses));
    }
    if (!first_failure_) co_return {};
    const std::string operation = "resolve " + destination_.name;
    if (first_failure_->status == DnsStatus::kTimedOut) throw TimedOut(operation);
    throw std::system_error(ResolveErrc::server_failure,
                            std::format("{} ({})", operation, first_failure_->description));
  }

 private:
  std::vector<Address> search_hosts_file() const {
    const auto entry = state_.config.hosts.find(canonicalize_host(destination_.name));
    if (entry == state_.config.hosts.end()) return {};
    std::vector<Address> addresses = entry->second;
    sort_destinations(addresses, find_source_address);
    return addresses;
  }

  Task<std::vector<Address>> search_dns() {
    std::string cache_key = destination_.name;
    for (const Address& server : servers_) cache_key += ' ' + server.to_string();
    const auto start_time = std::chrono::steady_clock::now();
    auto cached = state_.cache.find(cache_key, start_time, options_.max_cache_age.length());
    if (!cached.empty()) co_return cached;

    DnsResponse response = co_await search_candidates();
    sort_destinations(response.addresses, find_source_address);
    // After a failure, the next lookup may find another family or an earlier candidate.
    if (first_failure_ || response.addresses.empty()) response.ttl = {};
    state_.cache.insert(std::move(cache_key), response.addresses, start_time, response.ttl);
    co_return std::move(response.addresses);
  }

  /// As in glibc, SERVFAIL continues the search list and any other failure ends it.
  Task<DnsResponse> search_candidates() {
    std::vector<std::string> queried_names;
    bool is_search_list_ended = false;
    for (const auto& candidate : get_search_candidates(destination_.name, state_.config)) {
      if (candidate.is_from_search_list && is_search_list_ended) continue;
      if (std::ranges::contains(queried_names, candidate.name)) continue;
      queried_names.push_back(candidate.name);
      DnsResponse response = co_await query_both_families(candidate.name);
      if (response.status == DnsStatus::kSuccess) co_return response;
      is_search_list_ended |= candidate.is_from_search_list && is_dns_failure(response.status) &&
                              response.status != DnsStatus::kServerFailure;
    }
    co_return {};
  }

  Task<DnsResponse> query_both_families(const std::string& name) {
    responses_.clear();
    co_await when_any(query_family(name, Address::Family::kIpv6),
                      query_family(name, Address::Family::kIpv4));
    const DnsResponse& primary = *std::ranges::max_element(responses_, {}, &DnsResponse::status);
    DnsResponse merged{.status = primary.status};
    if (merged.status == DnsStatus::kNameError) co_return merged;
    if (is_dns_failure(primary.status) && !first_failure_) first_failure_ = primary;
    for (const DnsResponse& response : responses_) {
      if (is_dns_failure(response.status) && !first_failure_) first_failure_ = response;
      merged.addresses.append_range(response.addresses);
      merged.ttl = std::min(merged.ttl, response.ttl);
    }
    co_return merged;
  }

  /// Returns when the candidate's result is known.
  Task<> query_family(const std::string& name, Address::Family family) {
    DnsResponse response = co_await query_dns(name, family, servers_, options_);
    // Some servers respond to an AAAA query with a false NXDOMAIN (RFC 4074, section 4.2).
    if (response.status == DnsStatus::kNameError && family == Address::Family::kIpv6) {
      response.status = DnsStatus::kNoData;
    }
    responses_.push_back(response);
    if (responses_.size() == 2) co_return;
    if (response.status == DnsStatus::kSuccess && on_partial_result_) {
      sort_destinations(response.addresses, find_source_address);
      on_partial_result_(add_port(std::move(response.addresses)));
    }
    // Some networks drop AAAA queries, which must not delay each nonexistent candidate.
    const bool is_conclusive = response.status == DnsStatus::kNameError;
    co_await sleep_for(is_conclusive ? Delay(kResolutionDelay) : Delay::forever());
  }

  std::vector<Address> add_port(std::vector<Address> addresses) const {
    for (Address& address : addresses) address = Address(address.host(), destination_.port);
    return addresses;
  }

  const Destination& destination_;
  const ResolveOptions& options_;
  const ResolverState& state_;
  const std::vector<Address>& servers_;
  const PartialResultCallback& on_partial_result_;
  std::vector<DnsResponse> responses_;  // For the current candidate, in order of arrival.
  std::optional<DnsResponse> first_failure_;
};

}  // namespace

Task<std::vector<Address>> look_up_host(const Destination& destination,
                                        const ResolveOptions& options,
                                        PartialResultCallback on_partial_result) {
  validate_resolve_options(options);
  std::vector<Address> addresses;
  if (const auto network = get_current_network()) {
    addresses = co_await network->resolve(destination.name, destination.port, options);
  } else {
    const auto state = co_await get_resolver_state();
    HostLookup lookup(destination, options, *state, on_partial_result);
    addresses = co_await lookup.run();
  }
  if (addresses.empty()) {
    throw std::system_error(ResolveErrc::not_found, "resolve " + destination.name);
  }
  co_return addresses;
}

}  // namespace evco::detail
