#include <evco/net/stream/relay.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/control/when_any.h>
#include <evco/runtime/sync/event.h>

#include <exception>

namespace evco {
namespace {

struct RelayState {
  int open_input_count = 2;
  Event inputs_ended;
  std::exception_ptr first_failure;  // A later failure is a consequence of it.
};

Task<> relay_direction(Stream& source, Stream& destination, std::uint64_t& total_size,
                       RelayState& state) {
  bool is_using_source = true;
  try {
    while (const auto bytes = co_await source.read_some()) {
      is_using_source = false;
      co_await destination.write(*bytes);
      total_size += bytes->size();
      is_using_source = true;
    }
    if (--state.open_input_count == 0) state.inputs_ended.set();
    is_using_source = false;
    co_await destination.shutdown_write();
    is_using_source = true;
    // No read reports a reset that follows the end of the input.
    co_await when_any(state.inputs_ended.wait(), source.wait_for_disconnect(HalfClose::kIgnore));
    if (state.open_input_count != 0) co_await source.flush();
    co_return;
  } catch (const std::system_error&) {
    if (!state.first_failure) state.first_failure = std::current_exception();
  }
  // The input that a stream received before it failed is still forwarded, so the direction that
  // reads from it ends the relay.
  if (!is_using_source) {
    state.inputs_ended.set();  // This direction reads no more.
    co_return;
  }
  source.abort();
  destination.close_with_error();
}

}  // namespace

Task<RelayTotals> relay(Stream& first, Stream& second) {
  RelayTotals totals;
  RelayState state;
  try {
    co_await when_all(relay_direction(first, second, totals.first_to_second, state),
                      relay_direction(second, first, totals.second_to_first, state));
  } catch (...) {
    state.first_failure = std::current_exception();
  }
  if (!state.first_failure) co_return totals;
  first.close_with_error();
  second.close_with_error();
  std::rethrow_exception(state.first_failure);
}

}  // namespace evco
