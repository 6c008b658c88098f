#pragma once

#include <evco/runtime/block_pool.h>

#include <concepts>
#include <utility>

namespace evco::detail {

/// Something that a loop runs once per visit to its queues. It is in one queue at most.
class Job {
 public:
  /// May destroy the job.
  virtual void run() noexcept = 0;
  virtual bool is_fiber() const noexcept { return false; }

  Job* next = nullptr;

 protected:
  ~Job() = default;
};

/// Passes the exception being handled to the current loop's `on_error`.
void report_current_exception() noexcept;

/// A job that calls a function and deletes itself.
template <std::invocable Function>
class CallJob final : public Job, public PoolAllocated {
 public:
  explicit CallJob(Function function) : function_(std::move(function)) {}

  void run() noexcept override {
    try {
      function_();
    } catch (...) {
      report_current_exception();
    }
    delete this;
  }

 private:
  Function function_;
};

/// A first-in, first-out chain of jobs.
struct JobQueue {
  bool empty() const noexcept { return head == nullptr; }

  void push(Job& job) noexcept {
    job.next = nullptr;
    append(job, job);
  }

  /// Adds a chain that ends with `last`.
  void append(Job& first, Job& last) noexcept {
    *end = &first;
    end = &last.next;
  }

  /// Moves the jobs behind `link`, which was once `end`, to the front. There is at least one.
  void rotate(Job** link) noexcept {
    if (link == &head) return;
    *end = head;
    head = std::exchange(*link, nullptr);
    end = link;
  }

  Job* take_all() noexcept {
    end = &head;
    return std::exchange(head, nullptr);
  }

  Job* head = nullptr;
  Job** end = &head;
};

}  // namespace evco::detail
