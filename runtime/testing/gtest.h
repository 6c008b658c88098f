#pragma once

// Coroutine tests for GoogleTest:
//
//   EVCO_TEST(Cache, ExpiresAfterAnHour) {
//     co_await evco::sleep_for(1h);
//     CO_ASSERT_EQ(co_await cache.size(), 0) << "after an hour";
//   }
//
// EXPECT_* works unchanged. ASSERT_* does not compile in a coroutine, because it expands to
// `return`.

#include <evco/runtime/runtime.h>
#include <evco/runtime/task/task.h>
#include <evco/runtime/testing/test_runtime.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <functional>

namespace evco::testing {

/// Where a test's body runs. Each has two loops.
enum class Mode : std::uint8_t {
  kVirtualTime,  ///< A TestRuntime.
  kShuffled,     ///< The same, with the seed of `choose_seed()`. A failure prints it.
  kRealTime,     ///< A Runtime, with a thread per loop.
};

/// Runs `body` on loop 0 of a new runtime. An exception from it, or one that reaches `on_error`,
/// fails the test.
void run_test(Mode mode, const std::function<Task<>()>& body);

namespace detail {

/// Not a `std::exception`, so that the code under test does not catch it by accident.
class AssertionFailed final {};

/// Throws AssertionFailed if the test has recorded a failure since this object was constructed.
class Assertion {
 public:
  bool begin_or_check() {
    if (!has_begun_) return has_begun_ = true;
    if (count_failures() != initial_failure_count_) throw AssertionFailed();
    return false;
  }

 private:
  static int count_failures();

  int initial_failure_count_ = count_failures();
  bool has_begun_ = false;
};

}  // namespace detail
}  // namespace evco::testing

/// Like TEST, with a coroutine as the body and a Mode to run it in.
#define EVCO_TEST_IN(mode, suite, name)                                                 \
  static ::evco::Task<> evco_test_##suite##_##name();                                   \
  TEST(suite, name) {                                                                   \
    ::evco::testing::run_test(::evco::testing::Mode::mode, evco_test_##suite##_##name); \
  }                                                                                     \
  static ::evco::Task<> evco_test_##suite##_##name()

/// Defines a test whose body is a coroutine, and runs it on virtual time.
#define EVCO_TEST(suite, name) EVCO_TEST_IN(kVirtualTime, suite, name)
/// As EVCO_TEST, with ready tasks in a random order. A failure prints the seed.
#define EVCO_SHUFFLED_TEST(suite, name) EVCO_TEST_IN(kShuffled, suite, name)
/// As EVCO_TEST, on the real clock and with a thread per loop.
#define EVCO_REAL_TIME_TEST(suite, name) EVCO_TEST_IN(kRealTime, suite, name)

/// Makes any EXPECT_* end the test if it fails: `CO_ASSERT(EXPECT_THAT(x, IsEmpty())) <<
/// "message";`. It throws, so it works in a helper of any return type, and it cancels sibling
/// tasks.
#define CO_ASSERT(expectation)                                                              \
  for (::evco::testing::detail::Assertion evco_assertion; evco_assertion.begin_or_check();) \
  expectation

/// Ends the test unless `condition` is true.
#define CO_ASSERT_TRUE(condition) CO_ASSERT(EXPECT_TRUE(condition))
/// Ends the test unless `condition` is false.
#define CO_ASSERT_FALSE(condition) CO_ASSERT(EXPECT_FALSE(condition))
/// Ends the test unless `left == right`.
#define CO_ASSERT_EQ(left, right) CO_ASSERT(EXPECT_EQ(left, right))
/// Ends the test unless `left != right`.
#define CO_ASSERT_NE(left, right) CO_ASSERT(EXPECT_NE(left, right))
/// Ends the test unless `left < right`.
#define CO_ASSERT_LT(left, right) CO_ASSERT(EXPECT_LT(left, right))
/// Ends the test unless `left <= right`.
#define CO_ASSERT_LE(left, right) CO_ASSERT(EXPECT_LE(left, right))
/// Ends the test unless `left > right`.
#define CO_ASSERT_GT(left, right) CO_ASSERT(EXPECT_GT(left, right))
/// Ends the test unless `left >= right`.
#define CO_ASSERT_GE(left, right) CO_ASSERT(EXPECT_GE(left, right))
