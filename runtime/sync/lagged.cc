#include <evco/runtime/sync/lagged.h>

#include <format>

namespace evco {

Lagged::Lagged(std::uint64_t missed_count)
    : std::system_error(Errc::lagged, std::format("missed {} values of a Broadcast", missed_count)),
      missed_count_(missed_count) {}

}  // namespace evco
