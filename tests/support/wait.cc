#include <evco/tests/support/wait.h>

#include <algorithm>
#include <thread>

namespace evco::test {

bool wait_until(const std::function<bool()>& condition, std::chrono::milliseconds timeout) {
  using std::chrono::milliseconds;
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  for (milliseconds interval(1); !condition();
       interval = std::min(interval * 2, milliseconds(16))) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(interval);
  }
  return true;
}

}  // namespace evco::test
