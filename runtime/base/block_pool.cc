#include <evco/runtime/base/detail/slab_allocator.h>
#include <evco/runtime/base/spin_lock.h>
#include <evco/runtime/block_pool.h>

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <new>
#include <utility>

// Defined if the program is linked with AddressSanitizer or LeakSanitizer, however this file was
// compiled.
extern "C" [[gnu::weak]] void __asan_init();     // NOLINT(readability-identifier-naming)
extern "C" [[gnu::weak]] void __lsan_disable();  // NOLINT(readability-identifier-naming)

// Blocks move between three levels in batches, which are linked lists:
//
// 1. ThreadCache: per size class, a free list and one spare batch. No synchronization.
// 2. CentralCache: passes batches from threads that free more than they allocate to the others.
// 3. SlabAllocator, or the heap for blocks larger than SlabAllocator::kMaxBlockBytes.
namespace evco::detail {
namespace {

constexpr std::size_t kSizeClassCount = get_size_class(kMaxCachedBlockBytes) + 1;

constexpr std::size_t get_block_size(std::size_t size_class) noexcept {
  constexpr std::size_t kLastSmallClass = get_size_class(kMaxSmallBlockBytes);
  if (size_class > kLastSmallClass) return kMaxSmallBlockBytes << (size_class - kLastSmallClass);
  return size_class == 0 ? kMaxBlockAlignment : kSizeClassStepBytes * size_class;
}

/// Recycled blocks would hide a use after free or a leak from these sanitizers.
bool is_heap_sanitized() noexcept { return &__asan_init != nullptr || &__lsan_disable != nullptr; }

/// The free blocks of one size class that belong to no thread.
///
/// Protocol: `lock_` guards `batches_` and `batch_count_`, and is released before `slabs_` is used.
class alignas(kCacheLine) CentralCache {
 public:
  /// Returns a batch of at least one block.
  FreeBlock* acquire_batch(std::size_t block_size) {
    if (FreeBlock* const batch = try_pop_batch()) return batch;
    constexpr std::size_t kMaxRefillBytes = 8 * 1024;
    return allocate_batch(block_size, std::clamp<std::size_t>(kMaxRefillBytes / block_size, 1,
                                                              2 * kShortBatchLength));
  }

  void release_batch(FreeBlock* batch, std::size_t block_size) noexcept {
    if (has_many_slabs()) {
      while (FreeBlock* const cached_batch = try_pop_batch()) free_batch(cached_batch, block_size);
    } else if (try_push_batch(batch)) {
      return;
    }
    free_batch(batch, block_size);
  }

  std::size_t get_batch_length(std::size_t block_size) const noexcept {
    return std::min(kMaxBatchBytes / block_size,
                    has_many_slabs() ? kShortBatchLength : kMaxBatchLength);
  }

  /// Bypasses the cached batches.
  FreeBlock* allocate_batch(std::size_t block_size, std::size_t max_count) {
    if (uses_slabs(block_size)) return slabs_.allocate_batch(block_size, max_count);
    return new (allocate_from_heap(block_size)) FreeBlock{nullptr};
  }

  /// Bypasses the cached batches.
  void free_batch(FreeBlock* batch, std::size_t block_size) noexcept {
    if (batch == nullptr) return;
    if (uses_slabs(block_size)) return slabs_.free_batch(batch);
    while (batch != nullptr) free_to_heap(std::exchange(batch, batch->next));
  }

  std::array<SpinLock*, 2> get_locks() noexcept { return {&lock_, &slabs_.get_lock()}; }

 private:
  static constexpr std::size_t kMaxBatchBytes = kMaxCachedBlockBytes;
  static constexpr std::size_t kMaxBatchLength = 512;
  static constexpr std::size_t kShortBatchLength = 16;
  static constexpr std::size_t kMaxBatchCount = 8;

  static bool uses_slabs(std::size_t block_size) noexcept {
    return block_size <= SlabAllocator::kMaxBlockBytes && !is_heap_sanitized();
  }

  /// When a burst is freed in random order, each cached block can keep a different slab mapped.
  /// Above this threshold, batches are therefore short and are not cached here.
  bool has_many_slabs() const noexcept {
    constexpr std::size_t kThresholdBytes = 2 * 1024 * 1024;
    return slabs_.get_slab_count() > kThresholdBytes / SlabAllocator::kSlabBytes;
  }

  FreeBlock* try_pop_batch() noexcept {
    const std::lock_guard guard(lock_);
    return batch_count_ > 0 ? batches_[--batch_count_] : nullptr;
  }

  bool try_push_batch(FreeBlock* batch) noexcept {
    const std::lock_guard guard(lock_);
    if (batch_count_ == kMaxBatchCount) return false;
    batches_[batch_count_++] = batch;
    return true;
  }

  SpinLock lock_;
  std::size_t batch_count_ = 0;
  std::array<FreeBlock*, kMaxBatchCount> batches_{};
  SlabAllocator slabs_;
};

struct ThreadCache {
  std::array<FreeList, kSizeClassCount> free_lists{};
  std::array<FreeBlock*, kSizeClassCount> spare_batches{};
};

constinit std::array<CentralCache, kSizeClassCount> central_caches;
constinit std::array<FreeList, kSizeClassCount> empty_free_lists{};

// The cache is on the heap because static TLS is scarce in a module that is loaded with dlopen.
constinit thread_local ThreadCache* thread_cache = nullptr;
constinit thread_local bool is_thread_cache_destroyed = false;

}  // namespace

extern "C" {
[[gnu::used]] constinit thread_local FreeList* evco_thread_free_lists = empty_free_lists.data();
}

namespace {

void destroy_thread_cache(void* /*key_value*/) noexcept {
  for (std::size_t size_class = 0; size_class < kSizeClassCount; ++size_class) {
    for (FreeBlock* const batch :
         {thread_cache->free_lists[size_class].head, thread_cache->spare_batches[size_class]}) {
      central_caches[size_class].free_batch(batch, get_block_size(size_class));
    }
  }
  evco_thread_free_lists = empty_free_lists.data();
  is_thread_cache_destroyed = true;
  delete std::exchange(thread_cache, nullptr);
}

template <void (SpinLock::*kOperation)() noexcept>
void apply_to_pool_locks() noexcept {
  for (CentralCache& cache : central_caches) {
    for (SpinLock* const lock : cache.get_locks()) (lock->*kOperation)();
  }
  (SlabAllocator::get_slab_cache_lock().*kOperation)();
}

// A pthread key destroys each thread's cache: glibc aborts if it has no memory to register the
// destructor of a thread_local.
constinit pthread_key_t thread_cache_key{};
constinit std::atomic<bool> has_thread_cache_key = false;  // Publishes `thread_cache_key`.

[[gnu::constructor(101)]] void initialize_block_pool() noexcept {
  if (is_heap_sanitized()) return;
  has_thread_cache_key = pthread_key_create(&thread_cache_key, destroy_thread_cache) == 0;
  // Otherwise a child process could inherit a lock that another thread holds.
  pthread_atfork(apply_to_pool_locks<&SpinLock::lock>, apply_to_pool_locks<&SpinLock::unlock>,
                 apply_to_pool_locks<&SpinLock::unlock>);
}

/// After dlclose, an exiting thread must not call `destroy_thread_cache`.
[[gnu::destructor(101)]] void finalize_block_pool() noexcept {
  if (has_thread_cache_key.exchange(false)) pthread_key_delete(thread_cache_key);
}

/// Returns null if this thread cannot have a cache now, for example because memory is exhausted.
ThreadCache* get_or_create_thread_cache() noexcept {
  if (thread_cache != nullptr || is_thread_cache_destroyed || !has_thread_cache_key) {
    return thread_cache;
  }
  auto* const cache = new (std::nothrow) ThreadCache;
  if (cache == nullptr || pthread_setspecific(thread_cache_key, cache) != 0) {
    delete cache;
    return nullptr;
  }
  evco_thread_free_lists = cache->free_lists.data();
  return thread_cache = cache;
}

}  // namespace

// These are never inlined, even at link time: see `get_thread_free_lists`.

[[gnu::noinline]] FreeList* load_thread_free_lists() noexcept {
  asm volatile("");
  return evco_thread_free_lists;
}

[[gnu::noinline]] void* refill_and_allocate(std::size_t size_class) {
  CentralCache& central_cache = central_caches[size_class];
  const std::size_t block_size = get_block_size(size_class);
  ThreadCache* const cache = get_or_create_thread_cache();
  if (cache == nullptr) return central_cache.allocate_batch(block_size, 1);

  FreeBlock* batch = std::exchange(cache->spare_batches[size_class], nullptr);
  if (batch == nullptr) batch = central_cache.acquire_batch(block_size);
  return (cache->free_lists[size_class] = {batch, 0}).pop();
}

[[gnu::noinline]] void flush_and_free(void* block, std::size_t size_class) noexcept {
  CentralCache& central_cache = central_caches[size_class];
  const std::size_t block_size = get_block_size(size_class);
  ThreadCache* const cache = get_or_create_thread_cache();
  if (cache == nullptr) return central_cache.free_batch(new (block) FreeBlock{nullptr}, block_size);

  FreeList& free_list = cache->free_lists[size_class];
  if (free_list.head != nullptr) {
    FreeBlock* const older_batch = std::exchange(cache->spare_batches[size_class], free_list.head);
    if (older_batch != nullptr) central_cache.release_batch(older_batch, block_size);
  }
  free_list = {nullptr, central_cache.get_batch_length(block_size)};
  free_list.push(block);
}

}  // namespace evco::detail
