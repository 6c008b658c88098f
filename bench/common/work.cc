#include <evco/bench/common/work.h>

#include <charconv>
#include <cstdint>
#include <format>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

namespace bench {
namespace {

constexpr std::uint64_t kMaxMicroseconds = 1'000'000;
constexpr std::uint64_t kStepsPerMicrosecond = 500;

// Xorshift: six operations in a dependency chain, so a step takes six cycles.
std::uint64_t run_xorshift(std::uint64_t step_count) {
  std::uint64_t state = 1;
  for (std::uint64_t i = 0; i < step_count; ++i) {
    state ^= state << 13U;
    state ^= state >> 7U;
    state ^= state << 17U;
  }
  return state;
}

}  // namespace

std::string compute_work_reply(std::string_view line) {
  std::uint64_t microseconds = 0;
  const auto parsed = std::from_chars(line.data(), line.data() + line.size(), microseconds);
  if (parsed.ec != std::errc() || microseconds > kMaxMicroseconds) {
    throw std::invalid_argument(
        std::format("compute_work_reply: line ({}) must start with a number from 0 to {}", line,
                    kMaxMicroseconds));
  }
  return std::to_string(run_xorshift(microseconds * kStepsPerMicrosecond)) + '\n';
}

}  // namespace bench
