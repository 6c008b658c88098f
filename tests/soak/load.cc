#include <evco/tests/soak/load.h>
#include <evco/tests/support/wait.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>

namespace evco::test {

LoadRound::LoadRound(std::uint16_t port, Clock::duration duration)
    : address_("127.0.0.1", port),
      deadline_(Clock::now() + duration),
      max_sleep_(std::min<Clock::duration>(duration / 2, std::chrono::seconds(15))) {}

Task<> LoadRound::sleep_random_interval() {
  co_await sleep_for(max_sleep_ * static_cast<int>(get_random_below(10'000)) / 10'000);
}

Task<Stream> LoadRound::connect() {
  Stream stream = co_await evco::connect(address_);
  stream.set_read_timeout(kWaitTimeout);
  ++connection_count;
  co_return std::move(stream);
}

DisconnectMode LoadRound::choose_disconnect_mode() {
  constexpr std::size_t kLightModeCount = 3;
  const std::size_t cycle_index = disconnect_count_++ % 50;
  const std::size_t mode_index =
      cycle_index < disconnect_counts.size() ? cycle_index : get_random_below(kLightModeCount);
  ++disconnect_counts[mode_index];
  return static_cast<DisconnectMode>(mode_index);
}

void require(bool condition, const char* message) {
  if (!condition) throw std::runtime_error(message);
}

}  // namespace evco::test
