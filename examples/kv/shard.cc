#include <evco/examples/kv/shard.h>
#include <evco/runtime/base/clock.h>

#include <chrono>

namespace kv {

Timestamp get_current_time() {
  return floor<std::chrono::milliseconds>(evco::Clock::now().time_since_epoch()).count();
}

Shard::Entry* Shard::find(Key key) {
  const auto iterator = entries_.find(key);
  if (iterator == entries_.end()) return nullptr;
  // The clock is read only for a key that has an expiry time.
  const Timestamp expiry = iterator->second.expiry;
  if (expiry == kNoExpiry || expiry >= get_current_time()) return &*iterator;
  erase(*iterator);
  return nullptr;
}

void Shard::insert(Key key, Value value, Timestamp expiry) {
  const auto iterator =
      entries_.emplace(StoredKey{std::string(key.text), key.hash}, Record{std::move(value)}).first;
  try {
    set_expiry(*iterator, expiry);
  } catch (...) {
    entries_.erase(iterator);
    throw;
  }
}

void Shard::set_expiry(Entry& entry, Timestamp expiry) {
  Timestamp& current_expiry = entry.second.expiry;
  if (expiry == current_expiry) return;
  if (expiry != kNoExpiry) expiry_index_.emplace(expiry, &entry);
  if (current_expiry != kNoExpiry) expiry_index_.erase({current_expiry, &entry});
  current_expiry = expiry;
}

void Shard::erase(Entry& entry) {
  set_expiry(entry, kNoExpiry);
  entries_.erase(entries_.find(entry.first));
}

std::size_t Shard::erase_expired(Timestamp now, std::size_t max_count) {
  std::size_t erased_count = 0;
  for (; erased_count < max_count && !expiry_index_.empty(); ++erased_count) {
    const auto [expiry, entry] = *expiry_index_.begin();
    if (expiry >= now) break;
    erase(*entry);
  }
  return erased_count;
}

}  // namespace kv
