#include <evco/runtime/base/detail/process_state.h>
#include <evco/runtime/base/standard_error.h>
#include <evco/runtime/detail/runtime_core.h>
#include <evco/runtime/diagnostics/detail/task_dump.h>
#include <evco/runtime/loop/detail/reactor.h>
#include <evco/runtime/sync/detail/biased_lock.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <format>
#include <functional>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace evco::detail {
namespace {

// Keeps abandoned runtimes reachable, so that LeakSanitizer does not report them.
constinit std::atomic<RuntimeCore*> abandoned_cores = nullptr;

RuntimeOptions validate_options(RuntimeOptions options) {
  constexpr std::size_t kMaxThreadCount = 4096;
  if (options.threads > kMaxThreadCount) {
    throw std::invalid_argument(std::format("Runtime: threads ({}) exceeds the limit ({})",
                                            options.threads, kMaxThreadCount));
  }
  if (options.blocking_threads == 0) {
    throw std::invalid_argument("Runtime: blocking_threads (0) must be at least 1");
  }
  if (options.adopt != nullptr) {
    require_plain_thread("Runtime: adopt must be null on a thread that already runs a Loop");
  }
  return options;
}

}  // namespace

RuntimeCore::RuntimeCore(Runtime& runtime, RuntimeOptions options,
                         std::unique_ptr<VirtualTime> virtual_time)
    : group_(std::make_shared<LoopGroup>(runtime, validate_options(std::move(options)),
                                         std::move(virtual_time))),
      watchdog_(group_->get_service<Watchdog>()) {
  BiasedLock::enable_bias();
  try {
    start_threads();
  } catch (...) {
    for (std::jthread& thread : threads_) thread.request_stop();
    start_latch_.count_down();
    threads_.clear();
    for (const auto& loop : group_->get_loops()) get_reactor(*loop).close();
    group_->release_resources();
    throw;
  }
  start_latch_.count_down();
  if (group_->get_options().adopt != nullptr) {
    track_thread_exit();
    Scheduler::set_current(&get_scheduler(*group_->get_loops().front()));
  }
}

void RuntimeCore::start_threads() {
  const std::size_t first_index = group_->get_options().adopt != nullptr ? 1 : 0;
  const std::size_t end_index =
      group_->get_virtual_time() != nullptr ? 1 : group_->get_loop_count();
  threads_.reserve(end_index);
  for (std::size_t index = first_index; index < end_index; ++index) {
    try {
      threads_.emplace_back(std::bind_front(&RuntimeCore::run_thread, this), index);
    } catch (const std::system_error& error) {
      throw std::system_error(error.code(),
                              std::format("Runtime: create the thread of loop {}", index));
    }
  }
}

void RuntimeCore::run_thread(const std::stop_token& startup_failure, std::size_t index) noexcept {
  start_latch_.wait();
  if (startup_failure.stop_requested()) return;
  std::array<char, 16> name{};
  group_->register_thread(
      {name.data(), std::format_to_n(name.data(), name.size(), "evco-loop-{}", index).out});
  // Otherwise glibc switches to this type and back around each recv and send, with two atomic
  // operations. It has no other effect on a thread whose cancellation is disabled.
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);  // NOLINT(concurrency-*)
  if (VirtualTime* const virtual_time = group_->get_virtual_time()) {
    virtual_time->run(group_->get_loops(), [this] { return dump_tasks(*group_, kDumpTimeout); });
  } else {
    get_reactor(*group_->get_loops()[index]).run_until_closed();
  }
}

Reactor* RuntimeCore::get_current_adopted_reactor() const noexcept {
  Loop& first_loop = *group_->get_loops().front();
  if (group_->get_options().adopt == nullptr || Loop::current() != &first_loop) return nullptr;
  return &get_reactor(first_loop);
}

void RuntimeCore::request_stop() noexcept {
  std::call_once(stop_once_, [this] {
    watchdog_.begin_shutdown();
    group_->request_stop();
  });
}

void RuntimeCore::stop_and_wait() noexcept {
  request_stop();
  if (Reactor* const reactor = get_current_adopted_reactor()) reactor->run_until_closed();
  std::call_once(join_once_, [this] {
    // Joined explicitly: a jthread's destructor would first signal a startup failure.
    for (std::jthread& thread : threads_) thread.join();
    group_->release_resources();
  });
}

bool RuntimeCore::try_stop_for_destruction() noexcept {
  const Reactor* const adopted_reactor = get_current_adopted_reactor();
  const bool would_wait_for_itself =
      group_->is_current_thread_registered() ||
      (adopted_reactor != nullptr && adopted_reactor->is_in_iteration());
  const bool can_stop = !would_wait_for_itself && !group_->is_inherited();
  if (can_stop) {
    stop_and_wait();
  } else if (!group_->is_inherited() && !is_thread_exiting()) {
    write_to_stderr("evco: a Runtime was destroyed on one of its own threads\n");
    std::abort();
  }
  group_->disable_error_handler();
  return can_stop;
}

void RuntimeCore::abandon() noexcept { next_abandoned_ = abandoned_cores.exchange(this); }

}  // namespace evco::detail
