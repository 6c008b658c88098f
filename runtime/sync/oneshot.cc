#include <evco/runtime/sync/oneshot.h>

#include <system_error>

namespace evco::detail {

const std::exception_ptr& get_sender_dropped_error() {
  // Never destroyed: a sender may be destroyed during static destruction.
  static const auto* const error = new std::exception_ptr(
      std::make_exception_ptr(std::system_error(Errc::sender_dropped, "oneshot")));
  return *error;
}

}  // namespace evco::detail
