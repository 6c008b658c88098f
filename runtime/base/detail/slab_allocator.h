#pragma once

#include <evco/runtime/base/detail/block_cache.h>
#include <evco/runtime/base/spin_lock.h>

#include <atomic>
#include <cstddef>

namespace evco::detail {

struct Slab;

/// Allocates blocks of one size from slabs: aligned memory mappings that start with a header.
/// malloc is not used because it keeps the pages of freed small blocks resident.
///
/// Protocol: `lock_` guards the list of slabs that have a free block, and the header of every slab
/// of this allocator. A slab whose last block is freed moves to a bounded process-wide cache, or is
/// unmapped. No system call is made, and no other lock is taken, while `lock_` is held.
class SlabAllocator {
 public:
  static constexpr std::size_t kSlabBytes = 64 * 1024;
  static constexpr std::size_t kMaxBlockBytes = kSlabBytes / 8;

  /// Returns a list of 1 to `max_count` blocks. `block_size` must be the same in every call.
  ///
  /// Throws: std::bad_alloc.
  FreeBlock* allocate_batch(std::size_t block_size, std::size_t max_count);

  void free_batch(FreeBlock* batch) noexcept;

  /// Returns a recent value of the number of slabs that have an allocated block.
  std::size_t get_slab_count() const noexcept {
    return slab_count_.load(std::memory_order_relaxed);
  }

  SpinLock& get_lock() noexcept { return lock_; }
  static SpinLock& get_slab_cache_lock() noexcept;

 private:
  void link_slab(Slab& slab) noexcept;
  void unlink_slab(Slab& slab) noexcept;

  SpinLock lock_;
  Slab* available_slabs_ = nullptr;
  std::atomic<std::size_t> slab_count_ = 0;  // Relaxed: only a heuristic reads it.
};

}  // namespace evco::detail
