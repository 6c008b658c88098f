#include <cxxabi.h>
#include <evco/runtime/base/error_category.h>
#include <evco/runtime/base/errors.h>
#include <evco/runtime/base/no_destructor.h>

#include <cerrno>
#include <cstdlib>
#include <memory>
#include <new>
#include <optional>
#include <stdexcept>
#include <typeinfo>

namespace evco {
namespace {

struct ErrcTraits {
  using Code = Errc;
  static constexpr const char* kName = "evco";

  static const char* get_message(Errc code) noexcept {
    switch (code) {
      case Errc::frame_too_long:
        return "Frame too long";
      case Errc::unexpected_eof:
        return "Unexpected end of stream";
      case Errc::closed:
        return "Closed";
      case Errc::sender_dropped:
        return "The sender was dropped without sending";
      case Errc::lagged:
        return "The receiver lagged and missed values";
      case Errc::exception:
        return "An exception was thrown";
    }
    return "Unknown error";
  }

  static std::optional<std::errc> get_condition(Errc code) noexcept {
    if (code == Errc::frame_too_long) return std::errc::message_size;
    return std::nullopt;
  }
};

std::string get_current_exception_type_name() {
  const std::type_info* type = abi::__cxa_current_exception_type();
  if (type == nullptr) return "unknown";
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr), &std::free);
  return name ? name.get() : type->name();
}

}  // namespace

const std::error_category& error_category() noexcept { return get_error_category<ErrcTraits>(); }

const std::exception_ptr& detail::cancellation() noexcept {
  // Never destroyed: a static Runtime uses it during its shutdown. If `malloc` fails, the exception
  // object comes from the C++ runtime's emergency pool.
  static const NoDestructor<std::exception_ptr> kCancelled(std::make_exception_ptr(Cancelled{}));
  return kCancelled.value;
}

TimedOut::TimedOut(const std::string& operation)
    : std::system_error(std::make_error_code(std::errc::timed_out), operation) {}

void throw_errno(const std::string& operation) {
  throw std::system_error(errno, std::system_category(), operation);
}

std::string describe_exception(const std::exception_ptr& error) {
  if (!error) return "no error";
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& exception) {
    return exception.what();
  } catch (...) {
    return "exception of type " + get_current_exception_type_name();
  }
}

namespace detail {

std::exception_ptr current_failure() noexcept {
  // Querying the ABI avoids the second throw that a catch clause would need.
  const std::type_info* type = abi::__cxa_current_exception_type();
  if (type != nullptr && *type == typeid(Cancelled)) return cancellation();
  return std::current_exception();
}

void throw_failure(const std::exception_ptr& failure) { std::rethrow_exception(failure); }

void throw_logic_error(const char* message) { throw std::logic_error(message); }

std::exception_ptr make_logic_error(const char* message) noexcept {
  try {
    return std::make_exception_ptr(std::logic_error(message));
  } catch (const std::bad_alloc&) {
    return std::current_exception();
  }
}

std::error_code get_error_code(const std::exception_ptr& error) noexcept {
  if (!error) return {};
  try {
    std::rethrow_exception(error);
  } catch (const std::system_error& exception) {
    return exception.code();
  } catch (...) {
    return Errc::exception;
  }
}

}  // namespace detail
}  // namespace evco
