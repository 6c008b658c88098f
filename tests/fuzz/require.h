#pragma once

#include <cstdio>
#include <cstdlib>
#include <print>

/// Aborts if `condition` is false, which libFuzzer reports as a finding.
inline void require(bool condition, const char* property) {
  if (condition) return;
  std::println(stderr, "property violated: {}", property);
  std::abort();
}
