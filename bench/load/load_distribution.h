#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace bench {

/// Which connection indexes are busy. A server that assigns connections to two loops round-robin
/// puts those of one parity on the same loop.
enum class LoadDistribution : std::uint8_t {
  kSkewed,  ///< All of one parity.
  kEven,    ///< Half of each parity.
  kRandom,  ///< Pseudorandom, from the seed.
};

/// Returns `busy_count` indexes below `connection_count`.
/// Throws: std::invalid_argument if `distribution` has fewer than `busy_count` eligible indexes.
std::vector<std::size_t> select_busy_connections(LoadDistribution distribution,
                                                 std::size_t busy_count,
                                                 std::size_t connection_count, unsigned seed = 0);

}  // namespace bench
