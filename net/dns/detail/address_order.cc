#include <evco/net/address/detail/native_address.h>
#include <evco/net/dns/detail/address_order.h>
#include <evco/runtime/base/descriptor.h>
#include <netinet/in.h>

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <utility>

namespace evco::detail {
namespace {

struct AddressClass {
  int precedence;
  int label;
  int scope;
};

/// The default policy table of RFC 6724, section 2.1, and the scopes of section 3.
AddressClass classify_address(const Address& address) {
  constexpr int kLinkLocal = 2;
  constexpr int kSiteLocal = 5;
  constexpr int kGlobal = 14;
  const Address unmapped = NativeAddress(address).to_address();
  const NativeAddress native(unmapped);
  if (native.get_family() == AF_INET) {
    const std::uint32_t ip = ntohl(load_unaligned<sockaddr_in>(native.get()).sin_addr.s_addr);
    const bool is_link_local = ip >> 24 == 127 || ip >> 16 == 0xa9fe;
    return {35, 4, is_link_local ? kLinkLocal : kGlobal};
  }
  const in6_addr ip = load_unaligned<sockaddr_in6>(native.get()).sin6_addr;
  const std::uint32_t prefix = ntohl(load_unaligned<std::uint32_t>(&ip));
  if (IN6_IS_ADDR_LOOPBACK(&ip)) return {50, 0, kLinkLocal};
  if (IN6_IS_ADDR_LINKLOCAL(&ip)) return {40, 1, kLinkLocal};
  if (IN6_IS_ADDR_SITELOCAL(&ip)) return {1, 11, kSiteLocal};
  if (IN6_IS_ADDR_V4COMPAT(&ip)) return {1, 3, kGlobal};
  if (prefix == 0x20010000) return {5, 5, kGlobal};        // Teredo
  if (prefix >> 16 == 0x2002) return {30, 2, kGlobal};     // 6to4
  if (prefix >> 16 == 0x3ffe) return {1, 12, kGlobal};     // 6bone
  if (prefix >> 25 == 0xfc >> 1) return {3, 13, kGlobal};  // Unique local
  return {40, 1, kGlobal};
}

/// A smaller key is preferred.
using DestinationKey = std::tuple<bool, bool, bool, int, int>;

DestinationKey get_destination_key(const Address& destination, const Address& source) {
  const auto [precedence, label, scope] = classify_address(destination);
  if (!source.is_ip()) return {true, true, true, -precedence, scope};
  const AddressClass source_class = classify_address(source);
  return {false, source_class.scope != scope, source_class.label != label, -precedence, scope};
}

}  // namespace

Address find_source_address(const Address& destination) {
  const NativeAddress native(destination);
  const Descriptor probe(socket(native.get_family(), SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!probe || ::connect(probe.get(), native.get(), native.size) != 0) return {};
  return get_socket_address(probe.get());
}

void sort_destinations(std::vector<Address>& destinations,
                       const std::function<Address(const Address&)>& find_source) {
  if (destinations.size() < 2) return;
  using Entry = std::pair<DestinationKey, Address>;
  std::vector<Entry> entries;
  entries.reserve(destinations.size());
  for (const Address& destination : destinations) {
    entries.emplace_back(get_destination_key(destination, find_source(destination)), destination);
  }
  std::ranges::stable_sort(entries, {}, &Entry::first);
  std::ranges::transform(entries, destinations.begin(), &Entry::second);
}

}  // namespace evco::detail
