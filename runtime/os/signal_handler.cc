#include <evco/runtime/base/detail/process_state.h>
#include <evco/runtime/os/detail/signal_dispatcher.h>
#include <evco/runtime/os/signal_handler.h>

#include <format>
#include <stdexcept>
#include <utility>

namespace evco {

detail::SignalSet detail::make_signal_set(const char* function_name,
                                          std::initializer_list<int> signals) {
  SignalSet set;
  for (const int signal : signals) {
    if (signal == SIGKILL || signal == SIGSTOP || sigaction(signal, nullptr, nullptr) != 0) {
      throw std::invalid_argument(
          std::format("{}: signal ({}) cannot be caught", function_name, signal));
    }
    set.set(signal);
  }
  return set;
}

SignalHandler::SignalHandler(std::initializer_list<int> signals, std::function<void(int)> function)
    : signals_(detail::make_signal_set("SignalHandler", signals)),
      function_(std::move(function)),
      fork_generation_(detail::get_fork_generation()) {
  if (!function_) throw std::invalid_argument("SignalHandler: function must not be empty");
  detail::SignalDispatcher::get_instance().add_handler(*this);
}

SignalHandler::~SignalHandler() {
  if (fork_generation_ != detail::get_fork_generation()) return;
  detail::SignalDispatcher::get_instance().remove_handler(*this);
}

}  // namespace evco
