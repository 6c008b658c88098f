#pragma once

#include <cstdint>

// Clang links ThreadSanitizer's `operator new` statically and not as a weak symbol.
#if defined(__clang__) && __has_feature(thread_sanitizer)
#define EVCO_CAN_REPLACE_OPERATOR_NEW 0
#else
#define EVCO_CAN_REPLACE_OPERATOR_NEW 1
#endif

/// Begins each test that uses AllocationFailure. `return_statement` is `return` or `co_return`.
#define EVCO_REQUIRE_ALLOCATION_FAILURE(return_statement)                                \
  if (EVCO_CAN_REPLACE_OPERATOR_NEW == 0) {                                              \
    [] { GTEST_SKIP() << "Clang's ThreadSanitizer prevents replacing operator new"; }(); \
    return_statement;                                                                    \
  }

namespace evco::test {

/// Makes `operator new` throw std::bad_alloc, on all threads, while this object exists. At most one
/// may exist at a time. `malloc` is not affected, nor is a block that `allocate_block` has cached.
///
///   for (std::uint64_t index = 0;; ++index) {
///     const AllocationFailure failure(index, AllocationFailure::Mode::kOnce);
///     run_scenario();
///     if (!failure.has_failed()) break;
///   }
class AllocationFailure {
 public:
  enum class Mode : std::uint8_t {
    kOnce,        ///< Only the allocation at `index` fails.
    kPersistent,  ///< That allocation and all later ones fail.
  };

  /// `index` counts allocations from now, starting at 0.
  AllocationFailure(std::uint64_t index, Mode mode) noexcept;
  AllocationFailure(const AllocationFailure&) = delete;
  AllocationFailure& operator=(const AllocationFailure&) = delete;
  ~AllocationFailure();

  /// Returns whether an allocation has failed since construction.
  bool has_failed() const noexcept;
};

/// Exempts the calling thread's allocations, such as those of a test's own client or of an
/// assertion, from counting and from failure while this object exists.
class AllocationFailureExemption {
 public:
  AllocationFailureExemption() noexcept;
  AllocationFailureExemption(const AllocationFailureExemption&) = delete;
  AllocationFailureExemption& operator=(const AllocationFailureExemption&) = delete;
  ~AllocationFailureExemption();
};

}  // namespace evco::test
