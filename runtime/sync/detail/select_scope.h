#pragma once

#include <evco/runtime/control/detail/combinator.h>
#include <evco/runtime/sync/detail/select_claim.h>
#include <evco/runtime/waiter.h>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>

namespace evco::detail {

/// Returns the index at which the `select` identified by `key` starts to try its `operand_count`
/// operations. The caller stores the next start before its thread runs another `select`.
///
/// Each thread caches the latest keys. Any other key starts at a pseudo-random index, so an
/// eviction cannot starve an operation.
std::uint32_t& get_select_start_index(std::uintptr_t key, std::uint32_t operand_count) noexcept;

/// One operation of a `select`, without its type.
struct ErasedSelectOperand {
  bool launch(Fiber& fiber) const noexcept { return launch_waiter(*waiter, fiber); }
  /// Only the failure of the wait: a joined task's exception stays with its JoinHandle.
  const std::exception_ptr& failure() const noexcept { return waiter->failure(); }
  void result() const noexcept {}
  void restore_result() const noexcept { restore_waiter(*waiter); }

  Waiter* waiter;
  bool (*launch_waiter)(Waiter&, Fiber&) noexcept;
  void (*restore_waiter)(Waiter&) noexcept;
};

class SelectPolicy : public CombinatorPolicy {
 public:
  static constexpr const char* kWaitsFor = "select";
  static constexpr bool kDeliversOneResult = true;

  SelectClaim& get_claim() noexcept { return claim_; }
  /// Valid once the scope has completed without a failure.
  std::size_t get_winner_index() const noexcept { return claim_.get_winner_index(); }

 protected:
  using Operand = Child<ErasedSelectOperand>;

  SelectPolicy() = default;
  ~SelectPolicy() = default;

  void on_all_started() noexcept;
  void on_child_completed(const Fiber& child, const std::exception_ptr& error) noexcept;
  bool is_delivered(const Fiber& child) const noexcept;

  std::span<Operand> operands_;
  bool has_completed_child_ = false;

 private:
  std::size_t get_index(const Fiber& child) const noexcept;

  SelectClaim claim_;
};

/// The part of a `select` that waits, with one child fiber for each operation.
///
/// Protocol:
/// 1. The operations start in rotation order, until one completes without waiting. If one moves to
///    another loop, the caller's fiber follows it there and back before it starts the next, so a
///    ready local operation cannot overtake it. `starting_` keeps the scope open meanwhile.
/// 2. The winner is the first to commit the SelectClaim. A channel operation commits under the
///    channel's lock before it takes effect. Any other is committed here, after it has completed.
/// 3. The first completion cancels the other children. When all have completed, those that
///    succeeded without winning are restored.
class SelectScope : public Combinator<SelectPolicy> {
 public:
  Started start() final;

 protected:
  SelectScope(std::uintptr_t key, std::size_t start_index) noexcept
      : key_(key), start_index_(start_index) {}
  ~SelectScope() = default;

 private:
  void restore_children(RestoreMode mode) noexcept final;

  std::uintptr_t key_;
  std::size_t start_index_;
  std::size_t started_count_ = 0;
};

}  // namespace evco::detail
