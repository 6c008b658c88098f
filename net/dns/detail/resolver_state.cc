#include <evco/net/dns/detail/resolver_state.h>
#include <evco/runtime/base/no_destructor.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/pool/blocking.h>
#include <evco/runtime/task/result.h>

#include <chrono>
#include <mutex>
#include <utility>

namespace evco::detail {
namespace {

/// Protocol: `mutex_` guards the members and is never held during I/O. Concurrent reloads are
/// harmless: the last one to finish wins, and the next check corrects it if it is outdated.
class ResolverStateHolder {
 public:
  /// Returns null if there is no state for the current environment variables.
  std::shared_ptr<const ResolverState> get_state() {
    const std::string environment = get_resolver_environment();
    const std::lock_guard guard(mutex_);
    return state_ && state_->environment == environment ? state_ : nullptr;
  }

  /// Returns true to one caller per interval.
  bool try_begin_check() {
    constexpr std::chrono::seconds kCheckInterval(1);
    const auto now = std::chrono::steady_clock::now();
    const std::lock_guard guard(mutex_);
    if (now < next_check_time_) return false;
    next_check_time_ = now + kCheckInterval;
    return true;
  }

  /// Blocks.
  std::shared_ptr<const ResolverState> reload_if_changed() {
    std::string file_versions = get_resolver_file_versions();
    std::shared_ptr<const ResolverState> state = get_state();
    if (state && state->file_versions == file_versions) return state;
    state = std::make_shared<const ResolverState>(get_resolver_environment(),
                                                  std::move(file_versions), load_resolver_config());
    const std::lock_guard guard(mutex_);
    return state_ = state;
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<const ResolverState> state_;
  std::chrono::steady_clock::time_point next_check_time_;
};

ResolverStateHolder& get_resolver_state_holder() {
  static NoDestructor<ResolverStateHolder> holder;
  return holder.value;
}

}  // namespace

Task<std::shared_ptr<const ResolverState>> get_resolver_state() {
  constexpr std::chrono::milliseconds kMaxPoolQueueTime(50);
  ResolverStateHolder& holder = get_resolver_state_holder();
  std::shared_ptr<const ResolverState> state = holder.get_state();
  if (!holder.try_begin_check() && state) co_return state;

  const auto reloaded = co_await as_result(try_with_timeout(
      kMaxPoolQueueTime, run_blocking([&holder] { return holder.reload_if_changed(); })));
  if (reloaded && reloaded->has_value()) co_return **reloaded;
  // A pool that is saturated or cannot start a thread must not stop lookups.
  state = holder.get_state();
  co_return state ? state : holder.reload_if_changed();
}

}  // namespace evco::detail
