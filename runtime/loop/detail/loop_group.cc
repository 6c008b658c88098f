#include <evco/runtime/base/detail/cpu_count.h>
#include <evco/runtime/base/detail/error_log.h>
#include <evco/runtime/loop/detail/loop_group.h>
#include <evco/runtime/loop/detail/reactor.h>
#include <pthread.h>

#include <array>
#include <utility>

namespace evco::detail {
namespace {

constinit thread_local const LoopGroup* thread_owner_group = nullptr;
constinit std::atomic<std::uint64_t> next_runtime_id = 1;  // Relaxed: only uniqueness matters.

}  // namespace

LoopGroup::LoopGroup(Runtime& runtime, RuntimeOptions options,
                     std::unique_ptr<VirtualTime> virtual_time)
    : runtime_(runtime), options_(std::move(options)), virtual_time_(std::move(virtual_time)) {
  const std::size_t cpu_count = get_usable_cpu_count();
  const std::size_t loop_count = options_.threads != 0 ? options_.threads : cpu_count;
  schedulers_.resize(loop_count);
  loops_.reserve(loop_count);
  outstanding_work_count_.store(loop_count, std::memory_order_relaxed);
  const SchedulerConfig shared_config{
      .runtime_id = next_runtime_id.fetch_add(1, std::memory_order_relaxed),
      .siblings = schedulers_,
      // With fewer CPUs than loops, spinning would take time from the thread that it waits for.
      .can_spin = virtual_time_ == nullptr && cpu_count > 1 && loop_count <= cpu_count,
  };
  for (std::size_t index = 0; index < loop_count; ++index) {
    struct ev_loop* ev = index == 0 ? options_.adopt : nullptr;
    if (virtual_time_ != nullptr) ev = virtual_time_->native_handle();
    if (ev == nullptr) ev = ev_loops_.emplace_back(make_ev_loop()).get();
    SchedulerConfig config = shared_config;
    config.index = index;
    loops_.push_back(std::make_unique<Loop>(std::make_unique<Reactor>(*this, config, ev)));
    schedulers_[index] = &get_scheduler(*loops_.back());
  }
}

LoopGroup::~LoopGroup() = default;

Loop& LoopGroup::select_next_loop() noexcept {
  return *loops_[next_loop_index_.fetch_add(1, std::memory_order_relaxed) % loops_.size()];
}

bool LoopGroup::is_current_thread_registered() const noexcept { return thread_owner_group == this; }

bool LoopGroup::is_loop_thread(const Loop& loop) const noexcept {
  const Scheduler* const current = Scheduler::current();
  if (current == nullptr) return false;
  // Under virtual time, all loops share one thread.
  if (virtual_time_ != nullptr) return current->shares_runtime_with(*schedulers_.front());
  return current == schedulers_[loop.index()];
}

void LoopGroup::set_as_thread_owner(std::string_view thread_name) const noexcept {
  thread_owner_group = this;
  track_thread_exit();
  std::array<char, 16> name{};  // The kernel's limit, including the terminator.
  thread_name.copy(name.data(), name.size() - 1);
  pthread_setname_np(pthread_self(), name.data());
}

void LoopGroup::call_error_handler(const std::exception_ptr& error,
                                   const char* task_name) const noexcept {
  if (!options_.on_error || !is_error_handler_enabled_.load(std::memory_order_relaxed)) {
    return log_error(error, task_name);
  }
  try {
    options_.on_error(error);
  } catch (...) {
    log_error(error, task_name);
    log_error(std::current_exception());
  }
}

void LoopGroup::request_stop() noexcept {
  if (virtual_time_ != nullptr) virtual_time_->begin_shutdown();
  for (Scheduler* const scheduler : schedulers_) get_reactor(*scheduler).post_stop_job();
}

bool LoopGroup::try_add_work() noexcept {
  if (is_inherited()) return false;
  std::size_t count = outstanding_work_count_.load(std::memory_order_relaxed);
  while (count != 0 && !outstanding_work_count_.compare_exchange_weak(count, count + 1,
                                                                      std::memory_order_relaxed)) {
  }
  return count != 0;
}

void LoopGroup::finish_work() noexcept {
  if (outstanding_work_count_.fetch_sub(1, std::memory_order_relaxed) != 1) return;
  for (Scheduler* const scheduler : schedulers_) get_reactor(*scheduler).post_close_job();
}

void LoopGroup::release_resources() noexcept {
  services_.stop_all();
  ev_loops_.clear();
  if (virtual_time_ != nullptr) virtual_time_->close();
  log_omitted_error_count();
}

}  // namespace evco::detail
