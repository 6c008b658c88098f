#include <evco/runtime/base/cpu.h>
#include <evco/runtime/base/detail/cpu_count.h>
#include <evco/runtime/loop/loop.h>
#include <evco/runtime/pool/detail/blocking_pool.h>

#include <bit>
#include <chrono>
#include <system_error>
#include <utility>

namespace evco::detail {

Started BlockingCall::start() {
  loop().get_service<BlockingPool>().add_call(*this);
  return Started::kWaiting;
}

bool BlockingCall::withdraw() noexcept {
  if (loop().get_service<BlockingPool>().remove_call(*this)) return true;
  request_stop();
  return false;
}

BlockingPool::BlockingPool(ServiceContext& context)
    : context_(context), has_spare_cpu_(context.get_loop_count() < get_usable_cpu_count()) {}

void BlockingPool::add_call(BlockingCall& call) {
  Worker* idle_worker = nullptr;
  {
    const std::lock_guard guard(mutex_);
    if (!idle_workers_.empty()) {
      idle_worker = idle_workers_.back();
      idle_workers_.pop_back();
    } else if (workers_.size() < context_.get_options().blocking_threads) {
      try {
        start_worker();
      } catch (const std::exception&) {
        if (workers_.empty()) throw;
      }
    }
    queue_.push_back(call);
    context_.pause_virtual_time();
  }
  if (idle_worker != nullptr) idle_worker->wakeup.post();
}

bool BlockingPool::remove_call(BlockingCall& call) noexcept {
  const std::lock_guard guard(mutex_);
  if (!call.linked()) return false;
  call.unlink();
  context_.resume_virtual_time();
  return true;
}

void BlockingPool::start_worker() {
  idle_workers_.reserve(std::bit_ceil(workers_.size() + 1));
  Workers new_worker(1);
  try {
    new_worker.front().thread =
        std::jthread([this, worker = new_worker.begin()] { run_worker(worker); });
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), "run_blocking: create a thread");
  }
  workers_.splice(workers_.end(), new_worker);
}

void BlockingPool::run_worker(Workers::iterator worker) noexcept {
  context_.register_thread("evco-blocking");
  BlockingCall* finished_call = nullptr;
  while (true) {
    BlockingCall* call = nullptr;
    {
      const std::lock_guard guard(mutex_);
      if (is_stopping_) return;
      if (queue_.empty()) {
        idle_workers_.push_back(&*worker);
      } else {
        call = &queue_.pop_front();
      }
    }
    // Woken only now, so that the task's next call finds this worker idle and starts no other.
    if (finished_call != nullptr) {
      finished_call->wake();
      context_.resume_virtual_time();
    }
    finished_call = call;
    if (call != nullptr) {
      call->invoke();
    } else if (!wait_for_wakeup(*worker)) {
      if (try_retire_worker(worker)) return;
      worker->wakeup.wait();
    }
  }
}

bool BlockingPool::wait_for_wakeup(Worker& worker) const noexcept {
  using std::chrono::steady_clock;
  // A sleep and wake-up costs more than most calls. So a worker spins if its previous call arrived
  // within this time, as it does from a task that makes one call after another.
  constexpr std::chrono::microseconds kMaxSpinTime(50);
  const Clock::time_point start = steady_clock::now();
  if (worker.should_spin) {
    do {
      if (worker.wakeup.try_wait()) return true;
      cpu_relax();
    } while (steady_clock::now() - start < kMaxSpinTime);
  }
  if (!worker.wakeup.wait_until(context_.get_options().blocking_idle_timeout.after(start))) {
    return false;
  }
  worker.should_spin = has_spare_cpu_ && steady_clock::now() - start < kMaxSpinTime;
  return true;
}

bool BlockingPool::try_retire_worker(Workers::iterator worker) noexcept {
  Workers previously_exited;  // Joined on return, after `guard` is released.
  const std::lock_guard guard(mutex_);
  if (std::erase(idle_workers_, &*worker) == 0) return false;
  previously_exited.swap(exited_workers_);
  exited_workers_.splice(exited_workers_.end(), workers_, worker);
  return true;
}

void BlockingPool::stop() noexcept {
  Workers all_workers;  // Joined on return, after `guard` is released.
  const std::lock_guard guard(mutex_);
  is_stopping_ = true;
  for (Worker* const worker : idle_workers_) worker->wakeup.post();
  idle_workers_.clear();
  all_workers.swap(workers_);
  all_workers.splice(all_workers.end(), exited_workers_);
}

}  // namespace evco::detail
