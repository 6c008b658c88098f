#pragma once

// The calling thread's side of the cases `kPost` and `kSubmit`.

#include <evco/bench/common/runtime_cases.h>

#include <cstdint>
#include <future>
#include <utility>
#include <vector>

namespace bench {

/// `post(function)` must run the function on one other thread, in order.
template <typename Post>
std::int64_t post_in_batches(std::int64_t operation_count, Post post) {
  // On a cache line of its own, so that the loop's writes do not slow the posting thread.
  struct alignas(128) {
    std::int64_t value = 0;
  } completed;
  for (std::int64_t posted = 0; posted < operation_count; posted += kPost.batch_size) {
    for (std::int64_t i = 0; i < kPost.batch_size; ++i) post([&completed] { ++completed.value; });
    std::promise<void> batch_promise;
    const std::future<void> batch_end = batch_promise.get_future();
    post([batch_promise = std::move(batch_promise)]() mutable { batch_promise.set_value(); });
    batch_end.wait();
  }
  return completed.value;
}

/// `submit(function)` must run the function on another thread and return a `std::future<int>`.
template <typename Submit>
std::int64_t submit_in_batches(std::int64_t operation_count, Submit submit) {
  std::int64_t completed = 0;
  std::vector<std::future<int>> results(kSubmit.batch_size);
  for (std::int64_t submitted = 0; submitted < operation_count; submitted += kSubmit.batch_size) {
    for (auto& result : results) result = submit([] { return 1; });
    for (auto& result : results) completed += result.get();
  }
  return completed;
}

}  // namespace bench
