#include <evco/runtime/pool/fork_join.h>

#include <format>
#include <stdexcept>

namespace evco::detail {

void throw_negative_begin(std::intmax_t begin) {
  throw std::invalid_argument(std::format(
      "parallel_for, parallel_reduce: begin ({}) is negative, but end has an unsigned type",
      begin));
}

}  // namespace evco::detail
