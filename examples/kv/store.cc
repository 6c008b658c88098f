#include <evco/examples/kv/store.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/schedule.h>

#include <bitset>
#include <chrono>
#include <vector>

namespace kv {

std::size_t Store::erase_keys(std::span<const std::string_view> texts) {
  std::vector<Key> keys;
  keys.reserve(texts.size());
  std::bitset<kStripeCount> is_used;
  for (const std::string_view text : texts) {
    is_used.set(get_stripe_index(keys.emplace_back(hash_key(text))));
  }
  std::array<std::unique_lock<std::mutex>, kStripeCount> locks;
  for (std::size_t index = 0; index < kStripeCount; ++index) {
    if (is_used[index]) locks[index] = std::unique_lock(stripes_[index].mutex);
  }

  std::size_t erased_count = 0;
  for (const Key key : keys) {
    Shard& shard = stripes_[get_stripe_index(key)].shard;
    if (Shard::Entry* const entry = shard.find(key)) {
      shard.erase(*entry);
      ++erased_count;
    }
  }
  return erased_count;
}

evco::Task<> Store::reclaim_expired_keys() {
  constexpr std::chrono::milliseconds kScanInterval(100);
  // Bounds the time for which a lock is held. One scan of all stripes erases more keys than a
  // connection's batch can add, so reclamation keeps up with writers.
  constexpr std::size_t kMaxKeysPerLock = 256;
  for (;;) {
    const Timestamp now = get_current_time();
    bool has_backlog = false;
    for (Stripe& stripe : stripes_) {
      const std::lock_guard lock(stripe.mutex);
      has_backlog |= stripe.shard.erase_expired(now, kMaxKeysPerLock) == kMaxKeysPerLock;
    }
    if (has_backlog) {
      co_await evco::yield();
    } else {
      co_await evco::sleep_for(kScanInterval);
    }
  }
}

}  // namespace kv
