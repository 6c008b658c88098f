#pragma once

#include <evco/net/address/address.h>
#include <evco/runtime/base/clock.h>

#include <chrono>
#include <vector>

namespace evco {

/// The settings of a host name lookup.
struct ResolveOptions {
  /// The DNS servers, such as `10.0.0.2:53`, in order. If empty, those of /etc/resolv.conf.
  std::vector<Address> servers{};

  /// The timeout of the first attempt on each server. It about doubles with each further attempt.
  Delay attempt_timeout = std::chrono::seconds(1);

  /// The number of attempts on each server, from 1 to 10.
  int attempts = 3;

  /// A cached result is used until its TTL expires or it reaches this age. Zero forces a query.
  Delay max_cache_age = std::chrono::minutes(5);
};

}  // namespace evco
