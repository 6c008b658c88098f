#pragma once

// Functions and classes that run an asio::io_context.

#include <evco/bench/asio/types.h>

#include <asio/co_spawn.hpp>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/use_future.hpp>
#include <cstdint>
#include <future>
#include <thread>
#include <utility>

namespace bench {

/// A context with a thread of its own.
class LoopThread {
 public:
  LoopThread() {
    thread_ = std::jthread([this] { context_.run(); });
  }

  Executor get_executor() { return context_.get_executor(); }

 private:
  asio::io_context context_{kSingleThreadHint};
  std::jthread thread_;
  // Destroyed before the thread is joined, which lets `run` return.
  asio::executor_work_guard<Executor> work_{context_.get_executor()};
};

inline std::int64_t run_to_completion(asio::io_context& context, Task<std::int64_t> task) {
  std::future<std::int64_t> result = asio::co_spawn(context, std::move(task), asio::use_future);
  context.run();
  return result.get();
}

template <Task<std::int64_t> (*Body)(Executor, std::int64_t)>
std::int64_t run_on_one_loop(std::int64_t operation_count) {
  asio::io_context context(kNoLockingHint);
  return run_to_completion(context, Body(context.get_executor(), operation_count));
}

}  // namespace bench
