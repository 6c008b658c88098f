#pragma once

#include <evco/evco.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>

namespace evco::test {

inline constexpr std::size_t kKiB = 1024;

/// How a client disconnects after its request-response exchanges.
enum class DisconnectMode : std::uint8_t { kClose, kReset, kHalfClose, kStall, kFlood };
inline constexpr std::array kDisconnectModeNames = {"closes", "resets", "half-closes", "stalls",
                                                    "floods"};

/// The load on one server during one round. All of its clients run on one loop.
class LoadRound {
 public:
  LoadRound(std::uint16_t port, Clock::duration duration);

  bool is_finished() const { return Clock::now() >= deadline_; }
  std::size_t get_random_below(std::size_t limit) { return random_() % limit; }

  /// Sleeps for a random fraction of the round, which limits the request rate.
  Task<> sleep_random_interval();

  Task<Stream> connect();

  /// Selects a mode and counts it. Every 50 calls start with one of each mode; the rest select
  /// kClose, kReset or kHalfClose, which transfer little data.
  DisconnectMode choose_disconnect_mode();

  std::uint64_t connection_count = 0;
  std::uint64_t bytes_checked = 0;
  std::array<std::uint64_t, kDisconnectModeNames.size()> disconnect_counts{};

 private:
  Address address_;
  Clock::time_point deadline_;
  Clock::duration max_sleep_;
  std::minstd_rand random_;
  std::size_t disconnect_count_ = 0;
};

/// Throws: std::runtime_error(message) if `condition` is false.
void require(bool condition, const char* message);

/// Opens connections to an echo service sequentially until the round finishes.
Task<> run_echo_client(LoadRound& round);

inline constexpr std::size_t kRoomSize = 4;

/// Keeps `kRoomSize` members in a chat room, replacing the oldest, until the round finishes.
Task<> run_chat_room(LoadRound& round, std::string room_name);

}  // namespace evco::test
