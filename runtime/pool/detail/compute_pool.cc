#include <evco/runtime/base/detail/cpu_count.h>
#include <evco/runtime/loop/loop.h>
#include <evco/runtime/pool/detail/compute_pool.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <tuple>

namespace evco::detail {

Started ComputeCall::start() {
  loop().get_service<ComputePool>().add_call(*this);
  return Started::kWaiting;
}

bool ComputeCall::withdraw() noexcept {
  auto& pool = loop().get_service<ComputePool>();
  if (pool.remove_call(*this)) return true;
  is_cancelled_.store(true, std::memory_order_relaxed);
  pool.interrupt_workers();
  request_stop();
  return false;
}

ComputePool::ComputePool(ServiceContext& context) : context_(context) {
  const std::size_t requested_count = context.get_options().compute_thread_count;
  const std::size_t thread_count = requested_count != 0 ? requested_count : get_usable_cpu_count();
  while (workers_.size() < thread_count) {
    workers_.push_back(std::make_unique<ComputeWorker>(context, idle_workers_, thread_count));
  }
  try {
    for (std::size_t index = 0; index < thread_count; ++index) {
      threads_.emplace_back([this, index] { run_worker(index); });
    }
  } catch (const std::system_error& error) {
    if (threads_.empty()) throw std::system_error(error.code(), "run_compute: create a thread");
  } catch (const std::bad_alloc&) {
    if (threads_.empty()) throw;
  }
}

void ComputePool::add_call(ComputeCall& call) noexcept {
  context_.pause_virtual_time();
  {
    const std::lock_guard guard(mutex_);
    queue_.push_back(call);
    has_queued_calls_.store(true, std::memory_order_relaxed);
  }
  idle_workers_.notify_one();
}

bool ComputePool::remove_call(ComputeCall& call) noexcept {
  const std::lock_guard guard(mutex_);
  if (!call.linked()) return false;
  call.unlink();
  has_queued_calls_.store(!queue_.empty(), std::memory_order_relaxed);
  context_.resume_virtual_time();
  return true;
}

void ComputePool::interrupt_workers() noexcept {
  for (const auto& worker : workers_) worker->interrupt();
}

void ComputePool::stop() noexcept {
  {
    const std::lock_guard guard(mutex_);
    is_stopping_.store(true, std::memory_order_relaxed);
  }
  idle_workers_.notify_all();
  threads_.clear();
}

bool ComputePool::may_have_work() const noexcept {
  return has_queued_calls_.load(std::memory_order_relaxed) ||
         std::ranges::any_of(workers_, &ComputeWorker::may_have_public_slots);
}

ComputeCall* ComputePool::try_take_call() noexcept {
  const std::lock_guard guard(mutex_);
  if (queue_.empty()) return nullptr;
  ComputeCall& call = queue_.pop_front();
  has_queued_calls_.store(!queue_.empty(), std::memory_order_relaxed);
  return &call;
}

ComputeWorker::StolenBranch ComputePool::try_steal(std::size_t thief_index) noexcept {
  ComputeWorker::StolenBranch stolen;
  for (std::size_t offset = 1; offset < workers_.size() && stolen.slot == nullptr; ++offset) {
    stolen = workers_[(thief_index + offset) % workers_.size()]->try_steal(*workers_[thief_index]);
  }
  return stolen;
}

void ComputePool::run_worker(std::size_t worker_index) noexcept {
  // On Linux this affects only the calling thread. A loop that shares its CPU then takes priority.
  constexpr int kNiceIncrement = 5;
  std::ignore = nice(kNiceIncrement);
  context_.register_thread("evco-compute");
  ComputeWorker& worker = *workers_[worker_index];
  current_fork_stack = &worker;
  while (!is_stopping_.load(std::memory_order_relaxed)) {
    ComputeCall* call = nullptr;
    ComputeWorker::StolenBranch stolen;
    idle_workers_.wait_until([this] { return may_have_work(); },
                             [&] {
                               call = try_take_call();
                               if (call == nullptr) stolen = try_steal(worker_index);
                               return call != nullptr || stolen.slot != nullptr ||
                                      is_stopping_.load(std::memory_order_relaxed);
                             });
    if (call != nullptr) run_call(worker, *call);
    if (stolen.slot != nullptr) worker.run_stolen_branch(stolen);
  }
  current_fork_stack = nullptr;
}

void ComputePool::run_call(ComputeWorker& worker, ComputeCall& call) noexcept {
  worker.set_call(call);
  call.invoke();
  call.wake();
  context_.resume_virtual_time();
}

}  // namespace evco::detail
