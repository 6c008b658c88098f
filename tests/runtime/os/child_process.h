#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>

namespace evco::test {

/// ThreadSanitizer terminates a child that creates a thread, if its parent had several.
#ifdef __SANITIZE_THREAD__
inline constexpr bool kCanCreateThreadsAfterFork = false;
#else
inline constexpr bool kCanCreateThreadsAfterFork = true;
#endif

/// Runs each death test in a newly executed process, which has no thread and no signal state.
class ProcessDeathTest : public ::testing::Test {
 protected:
  ProcessDeathTest() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

/// Forks a child that calls `body`, and exits with status 0 if that returns true.
inline pid_t fork_child(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child != 0) return child;
  alarm(60);
  std::_Exit(body() ? 0 : 1);
}

/// Returns the wait status of `child`.
inline int wait_for_child(pid_t child) {
  int status = -1;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  return status;
}

}  // namespace evco::test
