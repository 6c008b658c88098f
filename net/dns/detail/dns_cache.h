#pragma once

#include <evco/net/address/address.h>

#include <chrono>
#include <cstddef>
#include <list>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace evco::detail {

/// A least-recently-used cache of successful lookups.
///
/// Thread safety: any thread; one mutex guards all of it.
class DnsCache {
 public:
  /// Real time: a TTL does not follow the virtual time of a test runtime.
  using TimePoint = std::chrono::steady_clock::time_point;
  using Duration = std::chrono::steady_clock::duration;

  /// The limit on the addresses of all entries, and so on the entries.
  static constexpr std::size_t kMaxAddressCount = 4096;

  /// Returns no address if there is no entry, or its age has reached its TTL or `max_age`.
  std::vector<Address> find(std::string_view key, TimePoint now, Duration max_age);

  /// Replaces the entry for `key`. With a `ttl` of zero it only removes it.
  void insert(std::string key, std::vector<Address> addresses, TimePoint now, Duration ttl);

 private:
  struct Entry {
    std::string key;
    std::vector<Address> addresses;
    TimePoint insertion_time;
    Duration ttl;
  };
  using EntryList = std::list<Entry>;

  void erase(EntryList::iterator entry) noexcept;

  std::mutex mutex_;
  EntryList entries_;  // Most recently used first.
  std::unordered_map<std::string_view, EntryList::iterator> entries_by_key_;
  std::size_t address_count_ = 0;
};

}  // namespace evco::detail
