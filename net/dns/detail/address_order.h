#pragma once

#include <evco/net/address/address.h>

#include <functional>
#include <vector>

namespace evco::detail {

/// Returns the source address that the kernel selects for `destination`, or an empty one if there
/// is no route. It sends no packet.
Address find_source_address(const Address& destination);

/// Sorts IP addresses by rules 1, 2, 5, 6, 8 and 10 of RFC 6724, section 6. Rule 9 is omitted, as
/// the RFC permits, because it defeats round-robin DNS.
void sort_destinations(std::vector<Address>& destinations,
                       const std::function<Address(const Address&)>& find_source);

}  // namespace evco::detail
