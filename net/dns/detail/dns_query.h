#pragma once

#include <evco/net/address/address.h>
#include <evco/net/address/resolve_options.h>
#include <evco/runtime/task/task.h>

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace evco::detail {

/// If the two queries for a name end differently, the later enumerator is the name's status.
enum class DnsStatus : std::uint8_t {
  kNoData,         ///< The name has no address of this family.
  kServerFailure,  ///< SERVFAIL.
  kOtherError,     ///< The server is unreachable, refused the query, or sent a malformed response.
  kTimedOut,
  kNameError,  ///< NXDOMAIN, which holds for both families.
  kSuccess,
};

struct DnsResponse {
  DnsStatus status = DnsStatus::kNoData;
  const char* description = "";                            ///< Of the status, as a static string.
  std::vector<Address> addresses{};                        ///< With port 0.
  std::chrono::seconds ttl = std::chrono::seconds::max();  ///< The minimum of the records.
};

/// Queries the A or AAAA records of the absolute `name`, trying `servers` in order. The arguments
/// must outlive the task.
///
/// Cancellation: closes the query's sockets.
Task<DnsResponse> query_dns(const std::string& name, Address::Family family,
                            std::span<const Address> servers, const ResolveOptions& options);

}  // namespace evco::detail
