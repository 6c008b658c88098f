#include <evco/runtime/sync/detail/channel_state.h>

#include <system_error>

namespace evco::detail {

const std::exception_ptr& get_channel_closed_error() {
  // Never destroyed: a channel may be closed during static destruction.
  static const auto* const error = new std::exception_ptr(
      std::make_exception_ptr(std::system_error(Errc::closed, "send on a channel")));
  return *error;
}

}  // namespace evco::detail
