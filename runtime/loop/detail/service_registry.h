#pragma once

#include <evco/runtime/loop/service.h>

#include <atomic>
#include <memory>
#include <mutex>

namespace evco::detail {

/// Owns the services of one runtime.
///
/// Protocol: entries form a list, newest first, that only grows. A lookup reads it without a lock.
/// Construction holds `mutex_`, which is recursive because a constructor may look up services.
class ServiceRegistry {
 public:
  using Factory = std::unique_ptr<Service> (*)(ServiceContext&);

  ServiceRegistry() = default;
  ServiceRegistry(const ServiceRegistry&) = delete;
  ~ServiceRegistry();

  /// Throws: what `create` throws; std::logic_error if `create` is needed after `stop_all`.
  Service& get_or_create(const void* type_key, Factory create, ServiceContext& context);

  /// Stops the services, newest first. Later calls do nothing.
  void stop_all() noexcept;

 private:
  struct Entry {
    const void* type_key;
    std::unique_ptr<Service> service;
    const Entry* next = nullptr;
  };

  Service* find(const void* type_key) const noexcept;

  std::atomic<const Entry*> head_ = nullptr;  // Release and acquire publish an entry.
  std::recursive_mutex mutex_;
  bool is_stopped_ = false;
};

}  // namespace evco::detail
