// Code that the static checks must report. A line with a finding ends in a comment that names the
// check, and no other line may have one. right.cpp has the correct forms. Neither file is linked.
// Their extension excludes them from the formatter and from the lint of the whole repository.

#include "declarations.h"

namespace evco::test {

Task<bool> await_in_skipped_operand(bool flag, std::string text, int count) {
  if (identity(flag && co_await fetch_flag())) ++count;  // finding: conditional-await
  if ((flag && co_await fetch_flag()) || count > 0) ++count;  // finding: conditional-await
  if (flag && !co_await fetch_flag()) ++count;  // finding: conditional-await
  while (flag && co_await fetch_flag()) ++count;  // finding: conditional-await
  while (flag || co_await fetch_flag()) ++count;  // finding: conditional-await
  while (flag ? co_await fetch_flag() : false) ++count;  // finding: conditional-await
  while (!(flag || co_await fetch_flag())) ++count;  // finding: conditional-await
  for (; flag && co_await fetch_flag();) ++count;  // finding: conditional-await
  for (; count < 1; ++count, flag && co_await fetch_flag()) {  // finding: conditional-await
  }
  do {
  } while (flag && co_await fetch_flag());  // finding: conditional-await
  switch (static_cast<int>(flag && co_await fetch_flag())) {  // finding: conditional-await
    default:
      break;
  }
  count += flag ? co_await fetch_number() : 0;  // finding: conditional-await
  count += count ?: co_await fetch_number();  // finding: conditional-await
  identity(flag && co_await fetch_flag());  // finding: conditional-await
  identity(flag ? co_await fetch_flag() : false);  // finding: conditional-await
  flag = identity(flag ? false : co_await fetch_flag());  // finding: conditional-await
  const std::string& bound = flag ? "a" : co_await fetch_text();  // finding: conditional-await
  text = flag ? bound : std::string(1, co_await fetch_flag());  // finding: conditional-await
  text.push_back(flag ? 'a' : char(co_await fetch_flag()));  // finding: conditional-await
  if (count == 1) throw flag && co_await fetch_flag();  // finding: conditional-await
  if (count == 2) co_return flag && co_await fetch_flag();  // finding: conditional-await
  if (count == 3) co_return flag || co_await fetch_flag();  // finding: conditional-await
  if (count == 4) co_return flag ? co_await fetch_flag() : false;  // finding: conditional-await
  co_return flag ? false : co_await fetch_flag();  // finding: conditional-await
}

template <std::movable... Tasks>
Task<bool> await_in_fold_expression(Tasks... tasks) {
  co_return (co_await std::move(tasks) && ...);  // finding: conditional-await
}

Task<> await_in_template_or_lambda() {
  co_await await_in_fold_expression(fetch_flag(), fetch_flag());
  co_await [](auto flag) -> Task<bool> {
    co_return flag && co_await fetch_flag();  // finding: conditional-await
  }(true);
}

Task<> create_temporary_in_skipped_operand(const char* name, int count) {
  co_await send(name ? std::string(name) + "\n" : "");  // finding: conditional-temporary
  co_await send_flag(name && get_text().empty());  // finding: conditional-temporary
  if (co_await fetch_flag() && get_text() == "a") ++count;  // finding: conditional-temporary
  if (co_await fetch_flag() || is_valid(get_text())) ++count;  // finding: conditional-temporary
}

Task<> await_in_sequenced_operand(Printer printer) {
  Pair aggregate{co_await fetch_number(), co_await fetch_number()};  // finding: await-order
  Pair named{.first = get_number(), .second = co_await fetch_number()};  // finding: await-order
  std::pair pair{co_await fetch_number(), co_await fetch_number()};  // finding: await-order
  std::vector<int> values{co_await fetch_number(), co_await fetch_number()};  // finding: await-order
  std::vector<int> more_values{get_number(), co_await fetch_number()};  // finding: await-order
  identity((co_await fetch_flag(), co_await fetch_flag()));  // finding: await-order
  printer << co_await fetch_number() << co_await fetch_number();  // finding: await-order
  printer.print(co_await fetch_number()).print(co_await fetch_number());  // finding: await-order
}

Task<> discard_guard(Mutex& mutex, Semaphore& semaphore, bool flag) {
  co_await mutex.lock();  // finding: discarded-guard
  co_await semaphore.acquire(2);  // finding: discarded-guard
  co_await with_timeout(1s, mutex.lock());  // finding: discarded-guard
  co_await try_with_timeout(1s, mutex.lock());  // finding: discarded-guard
  if (flag) co_await mutex.lock();  // finding: discarded-guard
  if (mutex.try_lock()) get_number();  // finding: discarded-guard
}

Task<> call_temporary_lambda(TaskGroup& group, std::vector<Task<>>& tasks, int count) {
  spawn([count]() -> Task<> { co_await send_flag(count); }());  // finding: temporary-coroutine-lambda
  group.spawn([=]() -> Task<> { co_await send_flag(count); }());  // finding: temporary-coroutine-lambda
  tasks.push_back([=]() -> Task<> { co_await send_flag(count); }());  // finding: temporary-coroutine-lambda
  auto task = [&]() -> Task<int> { co_return count; }();  // finding: temporary-coroutine-lambda
  auto timed = with_timeout(1s, [&]() -> Task<int> { co_return count; }());  // finding: temporary-coroutine-lambda
  return [count]() -> Task<> { co_await send_flag(count); }();  // finding: temporary-coroutine-lambda
}

Task<> spawn_child_with_local(Loop& loop) {
  co_await with_task_group([&](TaskGroup& group) -> Task<> {
    int count = 0;
    Pair pair{};
    std::string text;
    Worker worker;
    auto [first, second] = pair;
    const auto named_lambda = [&] { ++count; };
    auto named_task = increment(count);
    group.spawn([&] { ++count; });  // finding: task-outlives-local
    group.spawn([&first] { ++first; });  // finding: task-outlives-local
    group.spawn([&alias = count] { ++alias; });  // finding: task-outlives-local
    group.spawn([pointer = &count] { ++*pointer; });  // finding: task-outlives-local
    group.spawn_on(loop, increment, std::ref(count));  // finding: task-outlives-local
    group.spawn(increment(pair.first));  // finding: task-outlives-local
    group.spawn(send_view(text));  // finding: task-outlives-local
    group.spawn(send_view, std::string_view(text));  // finding: task-outlives-local
    group.spawn(worker.run());  // finding: task-outlives-local
    group.spawn(&Worker::run, &worker);  // finding: task-outlives-local
    group.spawn(named_lambda);  // finding: task-outlives-local
    group.spawn(std::move(named_task));  // finding: task-outlives-local
    group.spawn(with_timeout(1s, increment(count)));  // finding: task-outlives-local
    co_return;
  });
  co_await with_task_group([](auto& group) {
    int count = 0;
    group.spawn(increment(count));  // finding: task-outlives-local
  });
}

Task<> spawn_detached_with_local(Loop& loop, Runtime& runtime, int parameter) {
  int count = 0;
  const auto named_lambda = [count]() -> Task<> { co_await send_flag(count); };
  spawn([&] { ++count; });  // finding: task-outlives-local
  spawn(increment(parameter));  // finding: task-outlives-local
  spawn(named_lambda());  // finding: task-outlives-local
  loop.spawn(increment, std::ref(count));  // finding: task-outlives-local
  (void)runtime.spawn(increment(count));  // finding: task-outlives-local
  const auto handle = spawn(increment(count));  // finding: task-outlives-local
  handle.cancel();
  co_await sleep_for(1s);
}

JoinHandle<> return_handle_with_local(int count) {
  return spawn(increment(count));  // finding: task-outlives-local
}

}  // namespace evco::test
