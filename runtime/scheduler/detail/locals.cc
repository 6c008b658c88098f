#include <evco/runtime/scheduler/detail/locals.h>

#include <atomic>
#include <cstddef>
#include <vector>

namespace evco::detail {

struct LocalsRef::Set {
  struct Binding {
    const void* key;
    std::shared_ptr<const void> value;
  };

  std::vector<Binding> bindings;
  // Acquire and release order every holder's reads before the deletion.
  std::atomic<std::size_t> holders = 1;
};

const void* LocalsRef::find(const void* key) const noexcept {
  if (set_ == nullptr) return nullptr;
  for (const Set::Binding& binding : set_->bindings) {
    if (binding.key == key) return binding.value.get();
  }
  return nullptr;
}

LocalsRef LocalsRef::with(const void* key, std::shared_ptr<const void> value) const {
  LocalsRef copy;
  copy.set_ = new Set;
  std::vector<Set::Binding>& bindings = copy.set_->bindings;
  if (set_ != nullptr) bindings = set_->bindings;
  std::erase_if(bindings, [key](const Set::Binding& binding) { return binding.key == key; });
  bindings.push_back({key, std::move(value)});
  return copy;
}

void LocalsRef::retain() noexcept { set_->holders.fetch_add(1, std::memory_order_relaxed); }

void LocalsRef::release() noexcept {
  if (set_->holders.fetch_sub(1, std::memory_order_acq_rel) == 1) delete set_;
}

}  // namespace evco::detail
