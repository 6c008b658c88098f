#include <evco/runtime/task/generator.h>

#include <exception>
#include <system_error>

namespace evco::detail {

std::exception_ptr make_ended_generator_error(const std::exception_ptr& failure) noexcept {
  // Cancelled would end the caller silently, although nobody has cancelled this call.
  if (!is_cancellation(failure)) return failure;
  try {
    throw std::system_error(
        std::make_error_code(std::errc::operation_canceled),
        "Generator::next: the generator ended when an earlier call was cancelled or timed out");
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace evco::detail
