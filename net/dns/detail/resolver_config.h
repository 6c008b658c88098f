#pragma once

#include <evco/net/address/address.h>

#include <cstddef>
#include <iosfwd>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace evco::detail {

/// Addresses, with port 0, by canonical host name.
using HostsTable = std::unordered_map<std::string, std::vector<Address>>;

/// The contents of resolv.conf, nsswitch.conf and /etc/hosts.
struct ResolverConfig {
  std::vector<Address> servers{};
  std::vector<std::string> search_domains{};
  std::size_t ndots = 1;
  /// The sources in order, as c-ares names them: 'f' for the hosts file and 'b' for DNS.
  std::string sources = "fb";
  HostsTable hosts{};
};

/// Reads the files and the environment. It blocks.
ResolverConfig load_resolver_config();

/// Returns a value that changes with the files that `load_resolver_config` reads. It blocks.
std::string get_resolver_file_versions();

/// The same for the environment variables that it reads. It does not block.
std::string get_resolver_environment();

/// Parses the format of hosts(5), skipping malformed lines.
HostsTable parse_hosts_file(std::istream& file);

struct SearchCandidate {
  std::string name;  ///< Canonical.
  bool is_from_search_list;
};

/// Returns the names to query for `name`, in the order of glibc's res_search. A name can occur
/// twice, because a failure can end the search list early.
std::vector<SearchCandidate> get_search_candidates(std::string_view name,
                                                   const ResolverConfig& config);

}  // namespace evco::detail
