// Code that the static checks must accept: the rewrites that their messages recommend, and correct
// forms that resemble those in wrong.cpp.

#include "declarations.h"

namespace evco::test {

Task<bool> await_in_evaluated_operand(bool flag, int count) {
  while (flag) {
    if (!co_await fetch_flag()) break;
  }
  while (co_await fetch_flag() && flag) ++count;
  identity(co_await fetch_flag() || flag);
  count += co_await fetch_flag() ? 1 : 0;
  co_await send_flag(flag && count > 0);
  // The co_await belongs to the lambda, not to the operand.
  identity(flag && spawn([]() -> Task<> { co_await fetch_flag(); }).done());
  co_return co_await fetch_flag() ? flag : false;
}

Task<> create_temporary_outside_await(const char* name, int count) {
  const std::string line = name ? std::string(name) + "\n" : "";
  co_await send(line);
  co_await send(name ? get_text() : std::string());
  co_await send(name ? line : "default");
  const bool is_empty = co_await fetch_flag() ? get_text().empty() : false;
  if (co_await fetch_flag() && line == "a") ++count;
  if (is_empty && get_text().empty()) co_await send(line);
}

Task<> await_in_order(Printer printer, std::string text) {
  const int first = co_await fetch_number();
  const int second = co_await fetch_number();
  Pair from_variables{first, second};
  Pair await_first{co_await fetch_number(), get_number()};
  Pair after_constant{.first = 1, .second = co_await fetch_number()};
  std::vector<long> converted{co_await fetch_number(), 1};
  std::pair after_move{std::move(text), co_await fetch_number()};
  printer << first << co_await fetch_number();
}

Task<Mutex::Guard> keep_guard(Mutex& mutex, Semaphore& semaphore) {
  auto guard = co_await mutex.lock();
  guard = co_await semaphore.acquire();
  (co_await semaphore.acquire()).forget();
  (void)co_await semaphore.acquire();
  if (const auto optional_guard = mutex.try_lock()) get_number();
  co_return co_await mutex.lock();
}

Task<> keep_lambda_alive(Runtime& runtime, int count) {
  spawn([count]() -> Task<> { co_await send_flag(count); });
  spawn([](int value) -> Task<> { co_await send_flag(value); }(count));
  spawn([count] { return send_flag(count); }());
  auto owning_task = make_task([count]() -> Task<int> { co_return count; });
  co_await [&]() -> Task<int> { co_return count; }();
  co_await with_timeout(1s, [&]() -> Task<int> { co_return count; }());
  runtime.block_on([&]() -> Task<int> { co_return count; }());
  run_to_completion([&]() -> Task<int> { co_return count; }());
}

Task<> spawn_child_without_local(std::vector<int>& counts, Worker* worker) {
  int outer_count = 0;
  co_await with_task_group([&, captured_count = 0](TaskGroup& group) mutable -> Task<> {
    static int static_count = 0;
    int count = 0;
    std::string text;
    Worker* const worker_pointer = worker;
    const auto stateless_lambda = []() -> Task<> { co_return; };
    group.spawn([&] { ++outer_count; });
    group.spawn([&] { ++captured_count; });
    group.spawn([count, text] { return count; });
    group.spawn([copy = count] { return copy; });
    group.spawn(increment(static_count));
    group.spawn(send(text));
    group.spawn(send(text.c_str()));
    group.spawn(send, std::move(text));
    group.spawn(worker_pointer->run());
    group.spawn(stateless_lambda());
    for (int& element : counts) group.spawn(increment(element));
    co_await with_task_group([&](TaskGroup& inner_group) { inner_group.spawn(increment(count)); });
  });
}

Task<> spawn_detached_without_local(int& external_count) {
  int count = 0;
  const auto shared_count = std::make_shared<int>();
  spawn([count] { return count; });
  spawn([shared_count] { ++*shared_count; });
  spawn(increment(external_count));
  co_await spawn(increment(count));
  auto handle = spawn([&] { ++count; });
  co_await handle;
}

void spawn_on_local_runtime() {
  int count = 0;
  Runtime runtime;
  runtime.spawn(increment(count));
}

}  // namespace evco::test
