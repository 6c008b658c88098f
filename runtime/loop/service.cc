#include <evco/runtime/loop/detail/loop_group.h>
#include <evco/runtime/loop/service.h>

namespace evco {

using detail::LoopGroup;

const RuntimeOptions& ServiceContext::get_options() const noexcept {
  return LoopGroup::from_context(*this).options_;
}

std::size_t ServiceContext::get_loop_count() const noexcept {
  return LoopGroup::from_context(*this).get_loops().size();
}

void ServiceContext::report_error(const std::exception_ptr& error,
                                  const char* task_name) const noexcept {
  LoopGroup::from_context(*this).call_error_handler(error, task_name);
}

void ServiceContext::register_thread(std::string_view name) const noexcept {
  LoopGroup::from_context(*this).set_as_thread_owner(name);
}

void ServiceContext::pause_virtual_time() const noexcept {
  if (auto* const virtual_time = LoopGroup::from_context(*this).get_virtual_time()) {
    virtual_time->pause();
  }
}

void ServiceContext::resume_virtual_time() const noexcept {
  if (auto* const virtual_time = LoopGroup::from_context(*this).get_virtual_time()) {
    virtual_time->resume();
  }
}

Service& ServiceContext::get_or_create_service(
    const void* type_key, std::unique_ptr<Service> (*create)(ServiceContext&)) {
  return LoopGroup::from_context(*this).get_services().get_or_create(type_key, create, *this);
}

}  // namespace evco
