#include <evco/runtime/base/detail/slab_allocator.h>

#include <sys/mman.h>

#include <cstdint>
#include <mutex>
#include <new>
#include <utility>

namespace evco::detail {

struct alignas(kMaxBlockAlignment) Slab {
  bool is_full() const noexcept { return allocated_count == capacity; }

  void* allocate(std::size_t block_size) noexcept {
    const std::size_t index = allocated_count++;
    if (free_blocks != nullptr) return std::exchange(free_blocks, free_blocks->next);
    // With no free block, the allocated ones are a prefix of the slab.
    return reinterpret_cast<std::byte*>(this + 1) + index * block_size;
  }

  std::size_t capacity = 0;
  std::size_t allocated_count = 0;
  FreeBlock* free_blocks = nullptr;
  Slab* previous = nullptr;
  Slab* next = nullptr;
};

namespace {

constexpr std::size_t kSlabBytes = SlabAllocator::kSlabBytes;

std::size_t get_slab_offset(const void* address) noexcept {
  return reinterpret_cast<std::uintptr_t>(address) % kSlabBytes;
}

std::byte* map_memory(std::size_t size, int flags) {
  void* const address =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  if (address == MAP_FAILED) throw std::bad_alloc();
  return static_cast<std::byte*>(address);
}

void unmap_memory(void* address, std::size_t size) noexcept {
  // munmap fails if splitting a mapping would exceed vm.max_map_count.
  if (size != 0 && munmap(address, size) != 0) madvise(address, size, MADV_DONTNEED);
}

void* map_slab(bool prefault) {
  // The kernel usually places a mapping directly below the previous one, which was aligned.
  std::byte* address = map_memory(kSlabBytes, prefault ? MAP_POPULATE : 0);
  if (get_slab_offset(address) == 0) return address;
  unmap_memory(address, kSlabBytes);

  address = map_memory(2 * kSlabBytes, 0);
  const std::size_t prefix_size = kSlabBytes - get_slab_offset(address);
  unmap_memory(address, prefix_size);
  unmap_memory(address + prefix_size + kSlabBytes, kSlabBytes - prefix_size);
  return address + prefix_size;
}

/// Keeps up to kMaxCachedBytes of empty slabs, so that repeated bursts cause no page faults.
class SlabCache {
 public:
  void* acquire(bool prefault) {
    {
      const std::lock_guard guard(lock_);
      if (slabs_.head != nullptr) return slabs_.pop();
    }
    return map_slab(prefault);
  }

  void release(void* slab) noexcept {
    {
      const std::lock_guard guard(lock_);
      if (slabs_.remaining_capacity != 0) return slabs_.push(slab);
    }
    unmap_memory(slab, kSlabBytes);
  }

  SpinLock& get_lock() noexcept { return lock_; }

 private:
  static constexpr std::size_t kMaxCachedBytes = 8 * 1024 * 1024;

  SpinLock lock_;
  FreeList slabs_{nullptr, kMaxCachedBytes / kSlabBytes};
};

constinit SlabCache slab_cache;

}  // namespace

FreeBlock* SlabAllocator::allocate_batch(std::size_t block_size, std::size_t max_count) {
  std::unique_lock guard(lock_);
  if (available_slabs_ == nullptr) {
    guard.unlock();
    // A size with few slabs may never fill this one, so its pages stay untouched until needed.
    constexpr std::size_t kMinSlabCountToPrefault = 16;
    void* const memory = slab_cache.acquire(get_slab_count() >= kMinSlabCountToPrefault);
    slab_count_.fetch_add(1, std::memory_order_relaxed);
    guard.lock();
    link_slab(*new (memory) Slab{.capacity = (kSlabBytes - sizeof(Slab)) / block_size});
  }

  Slab& slab = *available_slabs_;
  FreeBlock* batch = nullptr;
  FreeBlock** tail = &batch;
  for (std::size_t count = 0; count < max_count && !slab.is_full(); ++count) {
    *tail = new (slab.allocate(block_size)) FreeBlock{nullptr};
    tail = &(*tail)->next;
  }
  if (slab.is_full()) unlink_slab(slab);
  return batch;
}

void SlabAllocator::free_batch(FreeBlock* batch) noexcept {
  Slab* empty_slabs = nullptr;
  {
    const std::lock_guard guard(lock_);
    while (batch != nullptr) {
      FreeBlock* const block = std::exchange(batch, batch->next);
      Slab& slab =
          *reinterpret_cast<Slab*>(reinterpret_cast<std::byte*>(block) - get_slab_offset(block));
      if (slab.is_full()) link_slab(slab);
      block->next = std::exchange(slab.free_blocks, block);
      if (--slab.allocated_count == 0) {
        unlink_slab(slab);
        slab.next = std::exchange(empty_slabs, &slab);
      }
    }
  }
  while (empty_slabs != nullptr) {
    slab_count_.fetch_sub(1, std::memory_order_relaxed);
    slab_cache.release(std::exchange(empty_slabs, empty_slabs->next));
  }
}

SpinLock& SlabAllocator::get_slab_cache_lock() noexcept { return slab_cache.get_lock(); }

void SlabAllocator::link_slab(Slab& slab) noexcept {
  slab.previous = nullptr;
  slab.next = std::exchange(available_slabs_, &slab);
  if (slab.next != nullptr) slab.next->previous = &slab;
}

void SlabAllocator::unlink_slab(Slab& slab) noexcept {
  (slab.previous != nullptr ? slab.previous->next : available_slabs_) = slab.next;
  if (slab.next != nullptr) slab.next->previous = slab.previous;
}

}  // namespace evco::detail
