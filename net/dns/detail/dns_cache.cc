#include <evco/net/dns/detail/dns_cache.h>

#include <algorithm>
#include <iterator>
#include <utility>

namespace evco::detail {

std::vector<Address> DnsCache::find(std::string_view key, TimePoint now, Duration max_age) {
  const std::lock_guard guard(mutex_);
  const auto position = entries_by_key_.find(key);
  if (position == entries_by_key_.end()) return {};
  const auto entry = position->second;
  // Another thread may have inserted the entry after the caller read the clock.
  const Duration age = std::max(now - entry->insertion_time, Duration::zero());
  if (age >= std::min(entry->ttl, max_age)) return {};
  entries_.splice(entries_.begin(), entries_, entry);
  return entry->addresses;
}

void DnsCache::insert(std::string key, std::vector<Address> addresses, TimePoint now,
                      Duration ttl) {
  const std::lock_guard guard(mutex_);
  if (const auto position = entries_by_key_.find(key); position != entries_by_key_.end()) {
    erase(position->second);
  }
  if (ttl <= Duration::zero() || addresses.empty()) return;
  // In a list of its own until nothing else can throw.
  EntryList added;
  const Entry& entry = added.emplace_back(std::move(key), std::move(addresses), now, ttl);
  entries_by_key_.emplace(entry.key, added.begin());
  entries_.splice(entries_.begin(), added);
  address_count_ += entry.addresses.size();
  while (address_count_ > kMaxAddressCount) erase(std::prev(entries_.end()));
}

void DnsCache::erase(EntryList::iterator entry) noexcept {
  address_count_ -= entry->addresses.size();
  entries_by_key_.erase(entry->key);
  entries_.erase(entry);
}

}  // namespace evco::detail
