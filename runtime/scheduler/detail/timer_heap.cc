#include <evco/runtime/scheduler/detail/timer_heap.h>

#include <algorithm>
#include <new>
#include <utility>

namespace evco::detail {

void TimerHeap::insert(Timer& timer, Clock::time_point deadline) noexcept {
  if (entries_.size() == entries_.capacity() || overflow_head_ != nullptr) [[unlikely]] {
    if (!try_grow()) return insert_into_overflow(timer, deadline);
  }
  push_to_heap(timer, deadline);
}

void TimerHeap::remove(Timer& timer) noexcept {
  constexpr std::size_t kMaxRetainedCapacity = 4096;
  if (timer.state_ != Timer::kInHeap) [[unlikely]]
    return remove_from_overflow(timer);
  const std::size_t index = timer.link_.heap.index;
  EVCO_ASSERT(index < entries_.size() && entries_[index].timer == &timer,
              "the Timer is armed on another loop");
  timer.state_ = Timer::kNotArmed;
  if (index + 1 < entries_.size()) {
    const Entry last = entries_.back();
    entries_.pop_back();
    if (index > 0 && last.is_before(entries_[(index - 1) / kArity])) {
      sift_up(index, last);
    } else {
      sift_down(index, last);
    }
  } else {
    entries_.pop_back();
  }
  if (entries_.capacity() > kMaxRetainedCapacity && entries_.size() < entries_.capacity() / 8) {
    entries_.shrink_to_fit();  // libstdc++ ignores an allocation failure here.
  }
}

void TimerHeap::pop_expired(Clock::time_point time, void (Timer::*callback)() noexcept) noexcept {
  // These two bound the loop if callbacks arm timers that have already expired.
  const std::uint32_t first_new_sequence = next_sequence_;
  std::uint32_t overflow_budget = overflow_count_;
  while (!empty() && get_earliest_deadline() <= time) {
    Timer* timer = overflow_head_;
    if (!entries_.empty() && get_heap_deadline() <= get_overflow_deadline()) [[likely]] {
      timer = entries_.front().timer;
      const std::uint32_t new_timer_count = next_sequence_ - first_new_sequence;
      if (timer->link_.heap.sequence - first_new_sequence < new_timer_count) return;
    } else if (overflow_budget-- == 0) {
      return;
    }
    remove(*timer);
    (timer->*callback)();
  }
}

void TimerHeap::push_to_heap(Timer& timer, Clock::time_point deadline) noexcept {
  entries_.emplace_back();
  timer.state_ = Timer::kInHeap;
  timer.link_.heap = {.index = 0, .sequence = next_sequence_++};
  sift_up(entries_.size() - 1, {deadline, &timer});
}

[[gnu::cold]] bool TimerHeap::try_grow() noexcept {
  const std::size_t required_capacity = entries_.size() + overflow_count_ + 1;
  try {
    if (required_capacity > entries_.capacity()) entries_.reserve(2 * required_capacity);
  } catch (const std::bad_alloc&) {
    return false;
  }
  while (Timer* const timer = overflow_head_) {
    const Clock::time_point deadline = get_overflow_deadline();
    remove_from_overflow(*timer);
    push_to_heap(*timer, deadline);
  }
  return true;
}

[[gnu::cold]] void TimerHeap::insert_into_overflow(Timer& timer,
                                                   Clock::time_point deadline) noexcept {
  timer.state_ = std::max<Clock::rep>(deadline.time_since_epoch().count(), 0);
  Timer** link = &overflow_head_;
  while (*link != nullptr && (*link)->state_ <= timer.state_) link = &(*link)->link_.next_overflow;
  timer.link_.next_overflow = std::exchange(*link, &timer);
  ++overflow_count_;
}

[[gnu::cold]] void TimerHeap::remove_from_overflow(Timer& timer) noexcept {
  Timer** link = &overflow_head_;
  while (*link != &timer) link = &(*link)->link_.next_overflow;
  *link = timer.link_.next_overflow;
  timer.state_ = Timer::kNotArmed;
  --overflow_count_;
}

void TimerHeap::store_entry(std::size_t index, const Entry& entry) noexcept {
  entries_[index] = entry;
  entry.timer->link_.heap.index = static_cast<std::uint32_t>(index);
}

void TimerHeap::sift_up(std::size_t index, const Entry& entry) noexcept {
  while (index > 0) {
    const std::size_t parent = (index - 1) / kArity;
    if (!entry.is_before(entries_[parent])) break;
    store_entry(index, entries_[parent]);
    index = parent;
  }
  store_entry(index, entry);
}

void TimerHeap::sift_down(std::size_t index, const Entry& entry) noexcept {
  for (std::size_t first = index * kArity + 1; first < entries_.size();
       first = index * kArity + 1) {
    std::size_t min_child = first;
    const std::size_t end = std::min(first + kArity, entries_.size());
    for (std::size_t child = first + 1; child < end; ++child) {
      if (entries_[child].is_before(entries_[min_child])) min_child = child;
    }
    if (!entries_[min_child].is_before(entry)) break;
    store_entry(index, entries_[min_child]);
    index = min_child;
  }
  store_entry(index, entry);
}

}  // namespace evco::detail
