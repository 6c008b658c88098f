#pragma once

#include <evco/runtime/loop/runtime_options.h>

#include <concepts>
#include <cstddef>
#include <exception>
#include <memory>
#include <string_view>

namespace evco {

class Loop;
class Runtime;
class ServiceContext;

namespace detail {
class LoopGroup;
class ServiceRegistry;
}  // namespace detail

/// The base class of an object that exists once per Runtime, such as a thread pool or a cache.
/// `Loop::get_service<T>()` constructs it on first use, from a `ServiceContext&` or by default.
///
///   class NameCache final : public evco::Service { ... };
///   NameCache& cache = evco::Loop::current()->get_service<NameCache>();
///
/// Thread safety: all loops share the object, so it synchronizes its own state.
class Service {
 public:
  Service() = default;
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  virtual ~Service() = default;

 private:
  friend class detail::ServiceRegistry;

  /// Called once, after all loops have stopped, in reverse order of construction. It must release
  /// the service's threads, descriptors and streams: the destructor runs only after the last
  /// stream or handle of the runtime is gone.
  virtual void stop() noexcept {}
};

/// A class derived from Service, constructible from a `ServiceContext&` or from no argument.
template <class T>
concept ServiceType =
    std::derived_from<T, Service> &&
    (std::constructible_from<T, ServiceContext&> || std::default_initializable<T>);

/// A service's interface to its runtime. It outlives the service.
///
/// Thread safety: every member may be called from any thread.
class ServiceContext {
 public:
  ServiceContext(const ServiceContext&) = delete;
  ServiceContext& operator=(const ServiceContext&) = delete;

  /// See `Loop::get_service`. A service's constructor may call it for the services that it uses.
  template <ServiceType T>
  T& get_service() {
    static constinit char type_key = 0;  // Its address identifies T.
    return static_cast<T&>(get_or_create_service(&type_key, create_service<T>));
  }

  /// Returns the runtime's options.
  const RuntimeOptions& get_options() const noexcept;
  /// Returns the number of the runtime's loops.
  std::size_t get_loop_count() const noexcept;

  /// See `Loop::report_error`.
  void report_error(const std::exception_ptr& error,
                    const char* task_name = nullptr) const noexcept;

  /// Call this first on each thread that the service's `stop` joins. It sets the thread's name to
  /// the first 15 bytes of `name`, and prevents `Runtime::stop` on that thread from deadlocking.
  void register_thread(std::string_view name) const noexcept;

  /// Stops a TestRuntime's clock while another thread works for a task. Calls nest. Resume it after
  /// waking that task. Both do nothing in a Runtime on real time.
  void pause_virtual_time() const noexcept;
  /// Undoes one call of `pause_virtual_time`.
  void resume_virtual_time() const noexcept;

 private:
  friend class detail::LoopGroup;

  ServiceContext() = default;
  ~ServiceContext() = default;

  template <ServiceType T>
  static std::unique_ptr<Service> create_service(ServiceContext& context) {
    if constexpr (std::constructible_from<T, ServiceContext&>) {
      return std::make_unique<T>(context);
    } else {
      return std::make_unique<T>();
    }
  }

  Service& get_or_create_service(const void* type_key,
                                 std::unique_ptr<Service> (*create)(ServiceContext&));
};

}  // namespace evco
