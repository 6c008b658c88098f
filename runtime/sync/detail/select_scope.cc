#include <evco/runtime/base/errors.h>
#include <evco/runtime/sync/detail/select_scope.h>

#include <array>

namespace evco::detail {
namespace {

/// Fully associative, so that the order of execution does not depend on the values of addresses.
struct SelectRotationCache {
  static constexpr std::size_t kEntryCount = 8;

  std::array<std::uintptr_t, kEntryCount> keys{};
  std::array<std::uint32_t, kEntryCount> start_indices{};
  std::uint32_t miss_count = 0;
  std::uint32_t random_state = 0;
};

constinit thread_local SelectRotationCache select_rotation_cache;

}  // namespace

// Never inlined: the address of a thread-local must not be kept across a suspension.
[[gnu::noinline]] std::uint32_t& get_select_start_index(std::uintptr_t key,
                                                        std::uint32_t operand_count) noexcept {
  SelectRotationCache& cache = select_rotation_cache;
  for (std::size_t entry = 0; entry < SelectRotationCache::kEntryCount; ++entry) {
    if (cache.keys[entry] == key && cache.start_indices[entry] < operand_count) [[likely]]
      return cache.start_indices[entry];
  }
  const std::size_t entry = cache.miss_count++ % SelectRotationCache::kEntryCount;
  cache.keys[entry] = key;
  // A linear congruential generator; only its high bits are used.
  cache.start_indices[entry] = (std::uint64_t{cache.random_state} * operand_count) >> 32;
  cache.random_state = cache.random_state * 1'664'525U + 1'013'904'223U;
  return cache.start_indices[entry];
}

void SelectPolicy::on_all_started() noexcept {
  if (has_completed_child_) cancel_children();
}

void SelectPolicy::on_child_completed(const Fiber& child,
                                      const std::exception_ptr& error) noexcept {
  has_completed_child_ = true;
  if (!is_cancellation(error)) claim_.try_commit(get_index(child));
  if (starting_ == nullptr) cancel_children();
}

bool SelectPolicy::is_delivered(const Fiber& child) const noexcept {
  return get_index(child) == get_winner_index();
}

std::size_t SelectPolicy::get_index(const Fiber& child) const noexcept {
  return &static_cast<const Operand&>(child) - operands_.data();
}

Started SelectScope::start() {
  Fiber& parent = owner();
  Scheduler& scheduler = parent.scheduler();
  if (started_count_ != 0 && &scheduler != &get_owner_scheduler()) [[unlikely]]
    return WaiterAccess::start_after_sent_jobs(*this, get_owner_scheduler());
  if (!open_for_inline_start(parent, scheduler)) return WaiterAccess::start_from_trampoline(*this);
  while (started_count_ < operands_.size() && !has_completed_child_) {
    Operand& operand = operands_[(start_index_ + started_count_++) % operands_.size()];
    start_child(operand, parent, scheduler);
    if (WaiterAccess::has_moved(*operand.op.waiter) && started_count_ < operands_.size())
        [[unlikely]] {
      parent.set_as_current(scheduler);
      return WaiterAccess::start_after_sent_jobs(*this, operand.scheduler());
    }
  }
  return end_inline_start(parent, scheduler);
}

void SelectScope::restore_children(RestoreMode mode) noexcept {
  if (get_winner_index() == SelectClaim::kNoWinner) return fail(cancellation());
  get_select_start_index(key_, operands_.size()) = (get_winner_index() + 1) % operands_.size();
  for (std::size_t count = started_count_; count > 0; --count) {
    restore_child(operands_[(start_index_ + count - 1) % operands_.size()], mode);
  }
}

}  // namespace evco::detail
