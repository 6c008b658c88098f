#include <evco/runtime/base/errors.h>
#include <evco/runtime/loop/detail/service_registry.h>

#include <utility>

namespace evco::detail {

ServiceRegistry::~ServiceRegistry() {
  while (const Entry* const entry = head_.load(std::memory_order_relaxed)) {
    head_.store(entry->next, std::memory_order_relaxed);
    delete entry;
  }
}

Service& ServiceRegistry::get_or_create(const void* type_key, Factory create,
                                        ServiceContext& context) {
  if (Service* const service = find(type_key)) return *service;
  const std::lock_guard guard(mutex_);
  if (Service* const service = find(type_key)) return *service;
  if (is_stopped_) throw_logic_error("Loop::get_service: the runtime has stopped");
  // Allocated first, so that every constructed service is registered and later stopped.
  auto entry = std::make_unique<Entry>(type_key);
  entry->service = create(context);
  entry->next = head_.load(std::memory_order_relaxed);
  Service& service = *entry->service;
  head_.store(entry.release(), std::memory_order_release);
  return service;
}

void ServiceRegistry::stop_all() noexcept {
  {
    const std::lock_guard guard(mutex_);
    if (std::exchange(is_stopped_, true)) return;
  }
  for (const Entry* entry = head_.load(std::memory_order_acquire); entry != nullptr;
       entry = entry->next) {
    entry->service->stop();
  }
}

Service* ServiceRegistry::find(const void* type_key) const noexcept {
  for (const Entry* entry = head_.load(std::memory_order_acquire); entry != nullptr;
       entry = entry->next) {
    if (entry->type_key == type_key) return entry->service.get();
  }
  return nullptr;
}

}  // namespace evco::detail
