// The code of the pages on tasks and cancellation.

#include <evco/evco.h>

#include <chrono>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>

namespace samples::tasks {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

evco::Task<std::string> fetch(std::string name);
evco::Task<> store(std::string text);
std::string compress(std::string text);

// [tasks]
evco::Task<std::size_t> get_page_size(std::string name) {
  const std::string page = co_await fetch(std::move(name));
  co_return page.size();
}

evco::Task<std::size_t> get_total_size() {
  const auto [first, second] = co_await evco::when_all(get_page_size("a"), get_page_size("b"));
  co_return first + second;
}

std::size_t run_from_plain_thread() {
  evco::Runtime runtime({.threads = 4});
  return runtime.block_on(get_total_size());
}
// [/tasks]

// [group]
evco::Task<> copy_page(std::string name) { co_await store(co_await fetch(std::move(name))); }

evco::Task<> copy_all(std::vector<std::string> names) {
  co_await evco::with_task_group([&](evco::TaskGroup& group) -> evco::Task<> {
    for (const std::string& name : names) group.spawn(copy_page, name);
    co_await group.join();  // Optional: the group waits for its children anyway.
    co_await store("complete");
  });
}
// [/group]

// [hop]
evco::Task<> compress_and_store(evco::Loop& worker, std::string text) {
  std::string packed = co_await evco::run_on(worker, compress, std::move(text));  // Returns here.
  co_await evco::schedule_on(worker);  // The rest of this coroutine runs on `worker`.
  co_await store(std::move(packed));
}  // The caller continues on its own loop.
// [/hop]

// [generator]
evco::Generator<std::string> read_lines(evco::Stream& stream) {
  while (const auto line = co_await stream.read_line()) co_yield std::string(*line);
}

evco::Task<> store_lines(evco::Stream stream) {
  evco::Generator<std::string> lines = read_lines(stream);
  while (auto line = co_await lines.next()) co_await store(std::move(*line));
}
// [/generator]

// [local]
const evco::TaskLocal<int> kRequestId;

void write_log(const char* text) {
  const int* const id = kRequestId.get();
  std::printf("[%d] %s\n", id != nullptr ? *id : 0, text);
}

evco::Task<> handle_request(int id) { co_await kRequestId.with(id, fetch, "page"); }
// [/local]

// [retry]
evco::Task<std::string> fetch_with_retries(std::string name) {
  const auto attempt = [&name] { return evco::with_timeout(2s, fetch, name); };
  co_return co_await evco::retry({.max_attempts = 5}, attempt);
}
// [/retry]

// [any]
evco::Task<> forward_news(evco::Channel<std::string> news, evco::Stream client) {
  while (true) {
    const auto [item, input] = co_await evco::when_any(news.receive(), client.read_some());
    if (item && *item) co_await client.write(**item);  // Both may have completed.
    if ((item && !*item) || (input && !*input)) break;
  }
}
// [/any]

// [first]
evco::Task<std::string> query_time(std::string server) {
  evco::Stream stream = co_await evco::connect(server);
  co_await stream.write("time?\n");
  co_return std::string((co_await stream.read_line()).value());
}

evco::Task<std::string> query_any_server() {
  co_return co_await evco::with_timeout(
      2s, evco::first_success(query_time("a.example:7000"), query_time("b.example:7000")));
}
// [/first]

// [cleanup]
evco::Task<> send_goodbye(evco::Stream& client) {
  co_await evco::try_with_timeout(1s, client.write("bye\n"));
}

evco::Task<> serve_with_goodbye(evco::Stream client) {
  co_await evco::with_cleanup(fetch("page"), send_goodbye(client));
}
// [/cleanup]

}  // namespace samples::tasks
