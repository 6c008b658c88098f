// The code of docs/existing-code.md.

#include <ev.h>
#include <evco/evco.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <utility>

namespace samples::existing_code {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

evco::Task<> run_session(evco::Stream client);

// [adopt]
void on_new_connection(int socket) {  // Called from one of the program's own watchers.
  evco::spawn(run_session(evco::Stream::from_descriptor(evco::Descriptor(socket))));
}

void run_program(struct ev_loop* loop) {
  const evco::Runtime runtime({.threads = 1, .adopt = loop});
  ev_run(loop, 0);
}
// [/adopt]

struct Cursor {
  bool read_next_row();
};

// [blocking]
evco::Task<int> count_rows(Cursor cursor) {
  const auto scan = [&cursor](const std::stop_token& stop_token) {
    int row_count = 0;
    for (; cursor.read_next_row(); ++row_count) {
      if (stop_token.stop_requested()) throw evco::Cancelled();
    }
    return row_count;
  };
  co_return co_await evco::with_timeout(5s, evco::run_blocking(scan));
}
// [/blocking]

void look_up_price(const std::string& item, std::function<void(int)> on_result);

// [callback]
evco::Task<int> get_price(std::string item) {
  auto [sender, receiver] = evco::oneshot<int>();
  look_up_price(item, [sender = std::move(sender)](int price) { sender.send(price); });
  co_return co_await receiver;
}
// [/callback]

// [service]
struct RequestIds final : evco::Service {
  std::atomic<std::uint64_t> next_id = 0;
};

std::uint64_t allocate_request_id(evco::Loop& loop) {
  return loop.get_service<RequestIds>().next_id++;
}
// [/service]

}  // namespace samples::existing_code
