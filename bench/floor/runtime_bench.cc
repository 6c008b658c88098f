// The conventional way to submit work to a libev thread: a locked queue of packaged tasks and an
// ev_async.

#include <ev.h>
#include <evco/bench/common/caller_thread.h>
#include <evco/bench/common/runtime_cases.h>

#include <cstdint>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <utility>

namespace bench {
namespace {

class LockedQueueLoop {
 public:
  LockedQueueLoop() {
    ev_async_init(&wake_, on_wake);
    wake_.data = this;
    ev_async_start(loop_, &wake_);
    thread_ = std::thread([this] { ev_run(loop_, 0); });
  }

  LockedQueueLoop(const LockedQueueLoop&) = delete;
  LockedQueueLoop(LockedQueueLoop&&) = delete;
  LockedQueueLoop& operator=(const LockedQueueLoop&) = delete;
  LockedQueueLoop& operator=(LockedQueueLoop&&) = delete;

  ~LockedQueueLoop() {
    submit([this] {
      ev_break(loop_, EVBREAK_ALL);
      return 0;
    });
    thread_.join();
    ev_loop_destroy(loop_);
  }

  template <typename Function>
  std::future<int> submit(Function function) {
    Job job(std::move(function));
    std::future<int> result = job.get_future();
    {
      const std::scoped_lock lock(mutex_);
      queue_.push_back(std::move(job));
    }
    ev_async_send(loop_, &wake_);
    return result;
  }

 private:
  using Job = std::packaged_task<int()>;

  static void on_wake(struct ev_loop* /*loop*/, ev_async* watcher, int /*events*/) {
    static_cast<LockedQueueLoop*>(watcher->data)->run_queued();
  }

  void run_queued() {
    {
      const std::scoped_lock lock(mutex_);
      running_.swap(queue_);
    }
    for (Job& job : running_) job();
    running_.clear();
  }

  struct ev_loop* loop_ = ev_loop_new(EVBACKEND_EPOLL);
  ev_async wake_{};
  std::mutex mutex_;
  std::deque<Job> queue_;  // Guarded by mutex_.
  std::deque<Job> running_;
  std::thread thread_;
};

std::int64_t submit(std::int64_t operation_count) {
  LockedQueueLoop loop;
  return submit_in_batches(operation_count,
                           [&loop](auto function) { return loop.submit(function); });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::runtime_bench_main(argc, argv,
                                   {{.benchmark_case = bench::kSubmit, .run = bench::submit}});
}
