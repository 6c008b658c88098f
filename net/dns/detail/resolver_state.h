#pragma once

#include <evco/net/dns/detail/dns_cache.h>
#include <evco/net/dns/detail/resolver_config.h>
#include <evco/runtime/task/task.h>

#include <memory>
#include <string>

namespace evco::detail {

/// One version of the system's configuration, and the results obtained under it.
struct ResolverState {
  const std::string environment;
  const std::string file_versions;
  const ResolverConfig config;
  mutable DnsCache cache{};
};

/// Returns the process's current state. At most once a second, it checks the files for changes on
/// the blocking pool.
///
/// Cancellation: no effect.
Task<std::shared_ptr<const ResolverState>> get_resolver_state();

}  // namespace evco::detail
