// Random programs on a stream pair. The model is one byte sequence: the reader receives a prefix of
// it, and sees a clean end only after all that the writer's successful writes have accepted.

#include <evco/net/stream/stream.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/schedule.h>
#include <evco/runtime/testing/gtest.h>
#include <evco/tests/net/support.h>

#include <cstdint>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace evco::test {
namespace {

using namespace std::literals;

enum class CloseMode : std::uint8_t { kClose, kShutdown, kDestroy, kError, kThrow, kAbort, kCount };

class InjectedError {};

class ModelProgram {
 public:
  explicit ModelProgram(std::uint64_t seed) : random_(seed) {}

  Task<> run() {
    // Sizes scale with the capacity, which bounds the number of transfers.
    const std::size_t capacity_bits = get_random(15);
    max_size_bits_ = capacity_bits + 3;
    auto [sender, receiver] = Stream::pair(std::size_t{1} << capacity_bits);
    sender.set_output_limit(1 + get_random_size());
    const auto [write_result, read_result] =
        co_await when_all(as_result(run_writer(std::move(sender))), run_reader(receiver));
    EXPECT_EQ(write_result.has_value(), close_mode_ != CloseMode::kThrow);
    // An exception truncates nothing on a stream that has accepted no byte.
    const bool is_complete = close_mode_ <= CloseMode::kDestroy ||
                             (close_mode_ == CloseMode::kThrow && accepted_size_ == 0);
    EXPECT_EQ(is_clean_end_, !is_torn_ && is_complete);
    if (is_torn_) co_return;
    EXPECT_LE(received_size_, accepted_size_);
    if (close_mode_ != CloseMode::kAbort) {
      EXPECT_EQ(received_size_, accepted_size_);
    }
  }

  bool is_torn() const { return is_torn_; }
  std::size_t get_restore_count() const { return restore_count_; }

 private:
  std::size_t get_random(std::size_t limit) { return random_() % limit; }
  std::size_t get_random_size() { return get_random(std::size_t{2} << get_random(max_size_bits_)); }
  Delay get_random_delay() { return static_cast<int>(get_random(4)) * 1ms; }
  Loop& get_random_loop() { return get_loop(get_random(2)); }

  /// Returns whether `bytes` were accepted.
  Task<bool> run_write(Stream& stream, std::string_view bytes) {
    const std::size_t split = get_random(bytes.size() + 1);
    switch (get_random(8)) {
      case 0:
        co_return co_await try_with_timeout(get_random_delay(), stream.write(bytes));
      case 1:
        co_return stream.try_write(bytes);
      case 2:
        co_await stream.wait_writable(split);
        co_return stream.try_write(bytes);
      case 3:
        co_await try_with_timeout(get_random_delay(), stream.flush());
        co_return false;
      case 4:
        co_await stream.move_to(get_random_loop());
        co_return false;
      case 5: {
        const Stream::Cork cork = stream.cork();
        co_await stream.write(bytes);
        co_await sleep_for(get_random_delay());
        co_return true;
      }
      default:
        co_await stream.write(bytes.substr(0, split), bytes.substr(split));
        co_return true;
    }
  }

  Task<> run_writer(Stream stream) {
    for (std::size_t step_count = get_random(30); step_count > 0 && !is_torn_; --step_count) {
      if (get_random(4) == 0) co_await schedule_on(get_random_loop());
      const std::string_view bytes = get_test_payload(get_random_size(), accepted_size_);
      const Result<bool> result = co_await as_result(run_write(stream, bytes));
      if (result && *result) accepted_size_ += bytes.size();
      if (!result) {
        EXPECT_EQ(result.error(), Errc::closed) << result.message();
      }
      // A timed-out write whose remainder exceeds the limit has aborted the stream.
      if (!result || !*result) is_torn_ = co_await is_aborted(stream);
    }
    close_mode_ = static_cast<CloseMode>(get_random(static_cast<std::size_t>(CloseMode::kCount)));
    if (close_mode_ == CloseMode::kThrow) throw InjectedError();
    if (is_torn_) co_return;
    if (close_mode_ == CloseMode::kError) stream.close_with_error();
    if (close_mode_ == CloseMode::kAbort) stream.abort();
    if (close_mode_ == CloseMode::kShutdown) co_await stream.shutdown_write();
    if (close_mode_ == CloseMode::kClose) {
      co_await try_with_timeout(get_random_delay(), stream.close());
    }
  }

  static Task<bool> is_aborted(Stream& stream) {
    const auto result = co_await as_result(stream.fill(0));
    co_return result.error() == Errc::closed;
  }

  void check_received(std::string_view bytes) {
    EXPECT_TRUE(bytes == get_test_payload(bytes.size(), received_size_)) << "at " << received_size_;
    received_size_ += bytes.size();
  }

  static Task<> fail_after(Delay delay) {
    co_await sleep_for(delay);
    throw InjectedError();
  }

  /// Runs `read` to completion, under a timeout, or in a combinator that discards its result.
  template <Awaitable Read>
  Task<> run_read(Read read, std::string_view suffix = {}) {
    if (get_random(4) == 0) {
      ++restore_count_;
      const auto result = co_await as_result(when_all(std::move(read), fail_after(2ms)));
      EXPECT_FALSE(result.has_value());
      co_return;
    }
    const auto result = co_await try_with_timeout(get_random_delay(), std::move(read));
    if (!result) co_return;
    is_clean_end_ = !*result;
    if (is_clean_end_) co_return;
    slices_.emplace_back(received_size_, **result);
    check_received(**result);
    check_received(suffix);
  }

  Task<> run_read_step(Stream& stream) {
    const std::string_view delimiter = get_test_payload(1, get_random(1000));
    switch (get_random(6)) {
      case 0:
        co_return co_await run_read(stream.read_exact(1 + get_random_size()));
      case 1:
        co_return co_await run_read(stream.read_until(delimiter, SIZE_MAX), delimiter);
      case 2:
        co_return co_await stream.move_to(get_random_loop());
      case 3: {
        std::string buffer(1 + get_random_size(), '\0');
        const std::size_t count = co_await stream.read(buffer);
        is_clean_end_ = count == 0;
        co_return check_received(buffer.substr(0, count));
      }
      case 4:
        co_return stream.set_read_timeout(get_random(2) == 0 ? Delay::forever() : Delay(1ms));
      default:
        co_await run_read(stream.read_some());
    }
  }

  Task<> run_reader(Stream& stream) {
    while (!is_clean_end_) {
      if (get_random(4) == 0) co_await schedule_on(get_random_loop());
      if (get_random(4) == 0) co_await sleep_for(get_random_delay());
      const Result<> result = co_await as_result(run_read_step(stream));
      if (result || result.error() == std::errc::timed_out) continue;
      if (result.error() == Errc::unexpected_eof) continue;
      EXPECT_EQ(result.error(), std::errc::connection_reset) << result.message();
      check_received(stream.buffered());
      break;
    }
    for (const auto& [offset, slice] : slices_) {
      EXPECT_TRUE(slice == get_test_payload(slice.size(), offset)) << "slice at " << offset;
    }
  }

  std::mt19937_64 random_;
  std::vector<std::pair<std::size_t, BufferSlice>> slices_;
  std::size_t max_size_bits_ = 0;
  std::size_t accepted_size_ = 0;
  std::size_t received_size_ = 0;
  std::size_t restore_count_ = 0;
  CloseMode close_mode_ = CloseMode::kClose;
  bool is_torn_ = false;
  bool is_clean_end_ = false;
};

TEST(StreamModel, RandomProgramsDeliverEveryByteOnceOrReportAnError) {
  const std::uint64_t first_seed = testing::choose_seed();
  const std::uint64_t program_count = get_number_from_environment("EVCO_PROGRAMS", 200);
  std::size_t torn_count = 0;
  std::size_t restore_count = 0;
  for (std::uint64_t index = 0; index < program_count && !HasFailure(); ++index) {
    const std::uint64_t seed = first_seed + index;
    SCOPED_TRACE("EVCO_SEED=" + std::to_string(seed));
    // A read that fails beside the injected error goes to `on_error`. No output may.
    testing::TestRuntime runtime({.seed = seed, .on_error = [](const std::exception_ptr& error) {
                                    EXPECT_FALSE(describe_exception(error).contains("discarded"));
                                  }});
    ModelProgram program(seed);
    runtime.block_on(program.run());
    torn_count += program.is_torn() ? 1 : 0;
    restore_count += program.get_restore_count();
  }
  EXPECT_GT(restore_count, 0U);
  EXPECT_LT(torn_count, program_count / 2);
}

}  // namespace
}  // namespace evco::test
