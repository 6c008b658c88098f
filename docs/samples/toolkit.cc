// The code of docs/toolkit.md.

#include <evco/evco.h>

#include <chrono>
#include <string>
#include <utility>
#include <vector>

namespace toolkit_samples {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

evco::Task<std::string> download(const std::string& url);
evco::Task<> store(std::string text);

// [concurrent]
evco::Task<> mirror_pages(std::vector<std::string> urls) {
  const std::vector<std::string> pages = co_await evco::map_concurrent(urls, 8, download);
  co_await evco::for_each_concurrent(pages, 2, store);
}
// [/concurrent]

// [rate]
evco::Task<> store_at_limited_rate(evco::Receiver<std::string> texts) {
  evco::RateLimiter limiter({.rate = 100, .period = 1s, .burst = 10});
  co_await evco::for_each_concurrent(texts, 16, [&](std::string text) -> evco::Task<> {
    co_await limiter.acquire();
    co_await store(std::move(text));
  });
}
// [/rate]

// [pool]
evco::Pool<evco::Stream> make_connection_pool() {
  return evco::Pool<evco::Stream>([] { return evco::connect("127.0.0.1:6379"); },
                                  {.max_size = 8, .idle_timeout = 30s});
}

evco::Task<bool> ping_server(evco::Pool<evco::Stream> pool) {
  auto connection = co_await pool.acquire();
  co_await connection->write("PING\r\n");
  const auto reply = co_await connection->read_line();
  if (!reply) connection.discard();  // The server has closed it.
  co_return reply.has_value();
}
// [/pool]

}  // namespace toolkit_samples
