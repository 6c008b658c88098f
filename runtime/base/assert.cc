#include <evco/runtime/base/assert.h>

#include <cstdio>
#include <cstdlib>

namespace evco::detail {

void fail_assertion(const char* condition, const char* message,
                    std::source_location location) noexcept {
  // std::print allocates, and a failed invariant may have corrupted the heap.
  std::fprintf(stderr, "evco: %s:%u: assertion `%s` failed: %s\n", location.file_name(),
               location.line(), condition, message);
  std::abort();
}

}  // namespace evco::detail
