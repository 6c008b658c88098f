#include <evco/net/address/detail/address_text.h>
#include <evco/net/address/detail/native_address.h>
#include <evco/net/dns/detail/ares_channel.h>
#include <evco/net/dns/detail/resolver_config.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <format>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <utility>

namespace evco::detail {
namespace {

constexpr const char* kHostsPath = "/etc/hosts";

std::vector<Address> get_channel_servers(const AresChannel& channel) {
  constexpr int kDnsPort = 53;
  std::unique_ptr<ares_addr_port_node, void (*)(void*)> list(nullptr, ares_free_data);
  ares_addr_port_node* head = nullptr;
  check_ares_status(ares_get_servers_ports(channel.get(), &head), "ares_get_servers_ports");
  list.reset(head);
  std::vector<Address> servers;
  for (const ares_addr_port_node* node = head; node != nullptr; node = node->next) {
    servers.push_back(make_ip_address(node->family, &node->addr,
                                      node->udp_port != 0 ? node->udp_port : kDnsPort));
  }
  return servers;
}

}  // namespace

ResolverConfig load_resolver_config() {
  ResolverConfig config;
  std::ifstream hosts_file(kHostsPath);
  if (!hosts_file) check_descriptor_limit(errno, "with /etc/hosts");
  config.hosts = parse_hosts_file(hosts_file);
  hosts_file.close();

  errno = 0;
  const AresChannel channel = open_ares_channel({}, 0);
  // c-ares treats a file that it cannot open as missing, and its defaults would then be cached.
  check_descriptor_limit(errno, "with /etc/resolv.conf");
  config.servers = get_channel_servers(channel);
  ares_options options{};
  const std::unique_ptr<ares_options, void (*)(ares_options*)> guard(&options,
                                                                     ares_destroy_options);
  int option_mask = 0;
  check_ares_status(ares_save_options(channel.get(), &options, &option_mask), "ares_save_options");
  // Newer versions save only what was set explicitly; both leave the rest zero.
  if ((option_mask & ARES_OPT_NDOTS) != 0) config.ndots = std::max(options.ndots, 0);
  if (options.lookups != nullptr) config.sources = options.lookups;
  // For glibc LOCALDOMAIN is a list of any length. c-ares ignores an empty one, and newer versions
  // keep only the first domain.
  if (const char* const local_domain = std::getenv("LOCALDOMAIN")) {
    std::istringstream domains(local_domain);
    for (std::string domain; domains >> domain;) config.search_domains.push_back(domain);
  } else {
    config.search_domains.assign(options.domains, options.domains + std::max(options.ndomains, 0));
  }
  return config;
}

std::string get_resolver_file_versions() {
  std::string versions;
  for (const char* const path : {"/etc/resolv.conf", "/etc/nsswitch.conf", kHostsPath}) {
    struct stat status{};
    stat(path, &status);
    versions += std::format("{} {} {} {}.{}\n", status.st_dev, status.st_ino, status.st_size,
                            status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  }
  return versions;
}

std::string get_resolver_environment() {
  std::string environment;
  for (const char* const name : {"LOCALDOMAIN", "RES_OPTIONS"}) {
    if (const char* const value = std::getenv(name))
      environment += std::format("{}={}\n", name, value);
  }
  return environment;
}

HostsTable parse_hosts_file(std::istream& file) {
  HostsTable hosts;
  for (std::string line; std::getline(file, line);) {
    std::istringstream fields(line.substr(0, line.find('#')));
    std::string ip;
    if (!(fields >> ip)) continue;
    Address address;
    try {
      address = Address(ip, 0);
    } catch (const std::invalid_argument&) {
      continue;
    }
    for (std::string name; fields >> name;) {
      std::vector<Address>& addresses = hosts[canonicalize_host(name)];
      if (!std::ranges::contains(addresses, address)) addresses.push_back(address);
    }
  }
  return hosts;
}

std::vector<SearchCandidate> get_search_candidates(std::string_view name,
                                                   const ResolverConfig& config) {
  const SearchCandidate absolute{canonicalize_host(name), false};
  if (name.ends_with('.')) return {absolute};
  std::vector<SearchCandidate> candidates;
  const bool is_absolute_first =
      std::cmp_greater_equal(std::ranges::count(name, '.'), config.ndots);
  if (is_absolute_first) candidates.push_back(absolute);
  for (std::string_view domain : config.search_domains) {
    if (domain.starts_with('.')) domain.remove_prefix(1);
    // For the root domain this is the name with a trailing dot.
    std::string candidate = canonicalize_host(std::format("{}.{}", name, domain));
    if (validate_host_name(candidate) == nullptr)
      candidates.push_back({std::move(candidate), true});
  }
  if (!is_absolute_first) candidates.push_back(absolute);
  return candidates;
}

}  // namespace evco::detail
