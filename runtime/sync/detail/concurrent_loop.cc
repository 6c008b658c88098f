#include <evco/runtime/sync/detail/concurrent_loop.h>

#include <format>
#include <stdexcept>

namespace evco::detail {

void check_concurrency_limit(const char* function, std::size_t limit) {
  if (limit == 0)
    throw std::invalid_argument(std::format("{}: limit (0) must be at least 1", function));
}

}  // namespace evco::detail
