#pragma once

#include <evco/examples/kv/shard.h>
#include <evco/examples/kv/sip_hash.h>
#include <evco/runtime/task/task.h>

#include <array>
#include <cstddef>
#include <mutex>
#include <span>
#include <string_view>

namespace kv {

/// All keys, partitioned by hash into shards that each have a mutex (lock striping).
///
/// Protocol:
/// 1. A command holds the locks of all its keys while it executes, so it is atomic.
/// 2. A command with several keys locks their shards in index order, so there is no deadlock.
/// 3. No lock is held across a `co_await`.
/// A connection finishes each command before it starts the next, so all clients observe one order
/// of commands that is consistent with every pipeline.
///
/// Thread safety: any thread.
class Store {
 public:
  /// Exclusive access to the shard of one key.
  struct LockedKey {
    std::lock_guard<std::mutex> lock;
    Shard& shard;
    Key key;
    /// Null if the key is missing or has expired.
    Shard::Entry* entry = shard.find(key);
  };

  // [lock_key]
  LockedKey lock_key(std::string_view text) {
    const Key key = hash_key(text);
    Stripe& stripe = stripes_[get_stripe_index(key)];
    return {std::lock_guard(stripe.mutex), stripe.shard, key};
  }
  // [/lock_key]

  /// Erases the keys atomically, and returns the number that existed.
  std::size_t erase_keys(std::span<const std::string_view> texts);

  /// Frees expired keys that no command accesses again. Runs until it is cancelled.
  evco::Task<> reclaim_expired_keys();

 private:
  static constexpr std::size_t kStripeCount = 32;

  /// Aligned so that two mutexes never share a cache line.
  struct alignas(64) Stripe {
    std::mutex mutex;
    Shard shard;
  };

  Key hash_key(std::string_view text) const { return {text, sip_hash(secret_, text)}; }
  static std::size_t get_stripe_index(Key key) { return (key.hash >> 32) % kStripeCount; }

  const HashSecret secret_ = generate_hash_secret();
  std::array<Stripe, kStripeCount> stripes_;
};

}  // namespace kv
