#pragma once

#include <evco/examples/kv/reply.h>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace kv {

/// A point on `evco::Clock`, in milliseconds.
using Timestamp = std::int64_t;

/// The expiry time of a key that does not expire.
inline constexpr Timestamp kNoExpiry = std::numeric_limits<Timestamp>::max();

Timestamp get_current_time();

/// A key and its hash, which selects both the shard and the bucket.
struct Key {
  std::string_view text;
  std::uint64_t hash = 0;
};

/// One partition of the key space: a hash table, and an index of its keys by expiry time.
///
/// Thread safety: none. `Store` locks each shard.
class Shard {
  struct StoredKey {
    std::string text;
    std::uint64_t hash;

    operator Key() const noexcept { return {text, hash}; }
  };

 public:
  struct Record {
    Value value;
    /// Modify it only through `set_expiry`.
    Timestamp expiry = kNoExpiry;
  };
  using Entry = std::pair<const StoredKey, Record>;

  /// Returns the entry for `key`, or null if it is missing or has expired.
  Entry* find(Key key);

  /// Adds `key`, for which `find` must have returned null. Has no effect if it throws.
  void insert(Key key, Value value, Timestamp expiry);

  /// Has no effect if it throws.
  void set_expiry(Entry& entry, Timestamp expiry);

  void erase(Entry& entry);

  /// Erases up to `max_count` keys that expired before `now`, and returns their number.
  std::size_t erase_expired(Timestamp now, std::size_t max_count);

 private:
  struct Hash {
    using is_transparent = void;
    std::size_t operator()(Key key) const noexcept { return key.hash; }
  };

  struct Equal {
    using is_transparent = void;
    bool operator()(Key left, Key right) const noexcept {
      return left.hash == right.hash && left.text == right.text;
    }
  };

  std::unordered_map<StoredKey, Record, Hash, Equal> entries_;
  /// The entries that have an expiry time. Rehashing does not move entries.
  std::set<std::pair<Timestamp, Entry*>> expiry_index_;
};

}  // namespace kv
