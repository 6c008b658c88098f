#include <evco/runtime/base/detail/error_log.h>
#include <evco/runtime/base/detail/short_task_name.h>
#include <evco/runtime/base/errors.h>
#include <evco/runtime/base/standard_error.h>

#include <array>
#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>
#include <format>
#include <new>
#include <string_view>

namespace evco::detail {
namespace {

/// Counts events in the current second. It is lock-free, so `fork` cannot leave it locked.
class EventsPerSecond {
 public:
  /// Adds one event, and returns the count including it.
  std::uint32_t increment(std::uint32_t second) noexcept {
    State state = state_.load(std::memory_order_relaxed);
    State updated;
    do {
      updated = second > state.second ? State{second, 1} : State{state.second, state.count + 1};
    } while (!state_.compare_exchange_weak(state, updated, std::memory_order_relaxed));
    return updated.count;
  }

 private:
  struct alignas(std::uint64_t) State {
    std::uint32_t second;
    std::uint32_t count;
  };

  std::atomic<State> state_{};  // Relaxed: it publishes no other data.
};

constinit std::array<EventsPerSecond, 251> line_rates_by_hash;
constinit EventsPerSecond total_line_rate;
constinit std::atomic<std::uint64_t> omitted_line_count = 0;  // Relaxed: only a count.

bool is_within_rate_limit(std::string_view message) noexcept {
  constexpr std::uint32_t kMaxRepeatsPerSecond = 10;
  constexpr std::uint32_t kMaxLinesPerSecond = 100;
  // Repeats of an error differ in ports, addresses and byte counts.
  std::size_t hash = 0;
  for (const char byte : message) {
    if (byte < '0' || byte > '9') hash = hash * 31 + static_cast<unsigned char>(byte);
  }
  const auto second = static_cast<std::uint32_t>(
      std::chrono::steady_clock::now().time_since_epoch() / std::chrono::seconds(1));
  EventsPerSecond& repeat_rate = line_rates_by_hash[hash % line_rates_by_hash.size()];
  return repeat_rate.increment(second) <= kMaxRepeatsPerSecond &&
         total_line_rate.increment(second) <= kMaxLinesPerSecond;
}

/// Truncates the line to PIPE_BUF bytes, which a pipe accepts whole or not at all.
template <std::formattable<char>... Args>
bool write_log_line(std::format_string<const Args&...> format, const Args&... args) noexcept {
  std::array<char, PIPE_BUF> line;
  char* end = std::format_to_n(line.data(), line.size() - 1, format, args...).out;
  *end++ = '\n';
  return write_to_stderr({line.data(), end});
}

void log_error_message(std::string_view message, const char* task_name) noexcept {
  if (is_within_rate_limit(message)) {
    log_omitted_error_count();
    constexpr std::size_t kMaxNameBytes = 256;
    const bool is_written =
        task_name == nullptr
            ? write_log_line("evco: unhandled error: {}", message)
            : write_log_line("evco: unhandled error in task {}: {}",
                             shorten_task_name(task_name).substr(0, kMaxNameBytes), message);
    if (is_written) return;
  }
  omitted_line_count.fetch_add(1, std::memory_order_relaxed);
}

}  // namespace

void log_error(const std::exception_ptr& error, const char* task_name) noexcept {
  if (!error) return;
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& exception) {
    log_error_message(exception.what(), task_name);
  } catch (...) {
    try {
      log_error_message(describe_exception(error), task_name);
    } catch (const std::bad_alloc&) {
      log_error_message("exception of unknown type", task_name);
    }
  }
}

void log_omitted_error_count() noexcept {
  const std::uint64_t count = omitted_line_count.exchange(0, std::memory_order_relaxed);
  if (count != 0 && !write_log_line("evco: {} error reports omitted", count)) {
    omitted_line_count.fetch_add(count, std::memory_order_relaxed);
  }
}

}  // namespace evco::detail
