#include <evco/bench/load/load_distribution.h>

#include <algorithm>
#include <cstddef>
#include <format>
#include <random>
#include <stdexcept>
#include <vector>

namespace bench {

std::vector<std::size_t> select_busy_connections(LoadDistribution distribution,
                                                 std::size_t busy_count,
                                                 std::size_t connection_count, unsigned seed) {
  const std::size_t stride = distribution == LoadDistribution::kSkewed ? 2 : 1;
  std::vector<std::size_t> indexes;
  for (std::size_t index = 0; index < connection_count; index += stride) indexes.push_back(index);
  if (busy_count > indexes.size()) {
    throw std::invalid_argument(std::format(
        "--busy ({}) exceeds the eligible connection count ({})", busy_count, indexes.size()));
  }
  if (distribution == LoadDistribution::kRandom) std::ranges::shuffle(indexes, std::mt19937(seed));
  indexes.resize(busy_count);
  return indexes;
}

}  // namespace bench
