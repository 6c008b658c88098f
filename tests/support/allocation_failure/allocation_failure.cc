#include <evco/tests/support/allocation_failure/allocation_failure.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace evco::test {
namespace {

// Allocating threads only acquire, so they gain no mutual ordering that would hide a data race.
constinit std::atomic<bool> is_enabled = false;
constinit std::atomic<bool> is_persistent = false;
// The number of allocations that still succeed. Negative once one has failed.
constinit std::atomic<std::int64_t> remaining_count = 0;
constinit thread_local int exemption_depth = 0;

#if EVCO_CAN_REPLACE_OPERATOR_NEW
bool should_fail() noexcept {
  if (!is_enabled.load(std::memory_order_acquire) || exemption_depth > 0) return false;
  const std::int64_t remaining = remaining_count.fetch_sub(1, std::memory_order_relaxed);
  return remaining == 0 || (remaining < 0 && is_persistent.load(std::memory_order_relaxed));
}

void* try_allocate(std::size_t size, std::align_val_t alignment = {}) noexcept {
  if (should_fail()) return nullptr;
  const std::size_t boundary =
      std::max(static_cast<std::size_t>(alignment), alignof(std::max_align_t));
  void* block = nullptr;
  return posix_memalign(&block, boundary, std::max<std::size_t>(size, 1)) == 0 ? block : nullptr;
}

void* allocate(std::size_t size, std::align_val_t alignment = {}) {
  void* const block = try_allocate(size, alignment);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}
#endif

}  // namespace

AllocationFailure::AllocationFailure(std::uint64_t index, Mode mode) noexcept {
  remaining_count.store(static_cast<std::int64_t>(index), std::memory_order_relaxed);
  is_persistent.store(mode == Mode::kPersistent, std::memory_order_relaxed);
  is_enabled.store(true, std::memory_order_release);  // Publishes the two stores above.
}

AllocationFailure::~AllocationFailure() { is_enabled.store(false, std::memory_order_relaxed); }

bool AllocationFailure::has_failed() const noexcept {
  return remaining_count.load(std::memory_order_relaxed) < 0;
}

AllocationFailureExemption::AllocationFailureExemption() noexcept { ++exemption_depth; }
AllocationFailureExemption::~AllocationFailureExemption() { --exemption_depth; }

}  // namespace evco::test

#if EVCO_CAN_REPLACE_OPERATOR_NEW
// Every form is replaced, because the sanitizers' own forms do not forward to the basic ones.

using evco::test::allocate;
using evco::test::try_allocate;
using std::align_val_t;
using std::nothrow_t;
using std::size_t;

void* operator new(size_t size) { return allocate(size); }
void* operator new[](size_t size) { return allocate(size); }
void* operator new(size_t size, align_val_t alignment) { return allocate(size, alignment); }
void* operator new[](size_t size, align_val_t alignment) { return allocate(size, alignment); }
void* operator new(size_t size, const nothrow_t&) noexcept { return try_allocate(size); }
void* operator new[](size_t size, const nothrow_t&) noexcept { return try_allocate(size); }
void* operator new(size_t size, align_val_t alignment, const nothrow_t&) noexcept {
  return try_allocate(size, alignment);
}
void* operator new[](size_t size, align_val_t alignment, const nothrow_t&) noexcept {
  return try_allocate(size, alignment);
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete[](void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t) noexcept { std::free(block); }
void operator delete[](void* block, size_t) noexcept { std::free(block); }
void operator delete(void* block, align_val_t) noexcept { std::free(block); }
void operator delete[](void* block, align_val_t) noexcept { std::free(block); }
void operator delete(void* block, size_t, align_val_t) noexcept { std::free(block); }
void operator delete[](void* block, size_t, align_val_t) noexcept { std::free(block); }
#endif
