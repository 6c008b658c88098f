#include <evco/runtime/base/errors.h>
#include <evco/runtime/testing/gtest.h>

#include <exception>
#include <optional>
#include <utility>

namespace evco::testing {
namespace {

void record_failure(const std::exception_ptr& error, const char* origin) {
  try {
    std::rethrow_exception(error);
  } catch (const detail::AssertionFailed&) {  // NOLINT(bugprone-empty-catch): already recorded.
  } catch (...) {
    ADD_FAILURE() << origin << describe_exception(error);
  }
}

void on_error(const std::exception_ptr& error) { record_failure(error, "Unhandled in a task: "); }

void run_body(Runtime&& runtime, const std::function<Task<>()>& body) {
  try {
    runtime.block_on(body);
  } catch (...) {
    record_failure(std::current_exception(), "Thrown by the test: ");
  }
}

}  // namespace

void run_test(Mode mode, const std::function<Task<>()>& body) {
  if (mode == Mode::kRealTime) return run_body(Runtime({.threads = 2, .on_error = on_error}), body);
  std::optional<std::uint64_t> seed;
  if (mode == Mode::kShuffled) seed = choose_seed();
  run_body(TestRuntime({.seed = seed, .on_error = on_error}), body);
  if (seed && ::testing::Test::HasFailure()) {
    ADD_FAILURE() << "To repeat this order of tasks, set EVCO_SEED=" << *seed;
  }
}

int detail::Assertion::count_failures() {
  const ::testing::TestInfo* const test = ::testing::UnitTest::GetInstance()->current_test_info();
  const ::testing::TestResult& result = *test->result();
  int failure_count = 0;
  for (int index = 0; index < result.total_part_count(); ++index) {
    if (result.GetTestPartResult(index).failed()) ++failure_count;
  }
  return failure_count;
}

}  // namespace evco::testing
