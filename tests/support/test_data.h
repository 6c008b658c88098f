#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace evco::test {

/// Returns up to `max_size` bytes at `offset` of a deterministic, infinite pseudorandom sequence;
/// at least one unless `max_size` is zero. The period is a prime near 1 MiB, so a lost or repeated
/// buffer causes a mismatch.
std::string_view get_test_data(std::uint64_t offset, std::size_t max_size);

/// Returns whether `bytes` equals that sequence at `offset`.
bool matches_test_data(std::uint64_t offset, std::string_view bytes);

}  // namespace evco::test
