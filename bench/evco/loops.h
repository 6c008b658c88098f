#pragma once

#include <evco/evco.h>

#include <cstddef>
#include <cstdint>

namespace bench {

template <evco::Task<std::int64_t> (*Body)(std::int64_t), std::size_t Loops = 1>
std::int64_t run_on_loops(std::int64_t operation_count) {
  return evco::Runtime({.threads = Loops}).block_on(Body(operation_count));
}

}  // namespace bench
