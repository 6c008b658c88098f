// The code of docs/cookbook.md. Its PostgreSQL recipe is in postgres/.

#include <evco/evco.h>

#include <chrono>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace cookbook_samples {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

evco::Task<std::string> download(std::string url);
evco::Task<> store_batch(std::vector<std::string> batch);

// [batch]
evco::Task<> store_in_batches(evco::Receiver<std::string> records) {
  while (auto first = co_await records.receive()) {
    std::vector<std::string> batch{std::move(*first)};
    const auto deadline = evco::Clock::now() + 50ms;
    while (batch.size() < 100) {
      auto ready = co_await evco::select(records.receive(), evco::sleep_until(deadline));
      if (ready.index() == 1 || !std::get<0>(ready)) break;
      batch.push_back(std::move(*std::get<0>(ready)));
    }
    co_await store_batch(std::move(batch));
  }
}
// [/batch]

// [download]
evco::Task<std::vector<std::string>> download_all(std::vector<std::string> urls) {
  evco::RateLimiter limiter({.rate = 20});
  const auto attempt = [&limiter](std::string url) -> evco::Task<std::string> {
    co_await limiter.acquire();
    co_return co_await evco::with_timeout(5s, download, std::move(url));
  };
  co_return co_await evco::map_concurrent(urls, 8, [&attempt](const std::string& url) {
    return evco::retry({.max_attempts = 4}, attempt, url);
  });
}
// [/download]

// [hedge]
evco::Task<std::string> download_after(evco::Delay delay, std::string url) {
  co_await evco::sleep_for(delay);
  co_return co_await download(std::move(url));
}

evco::Task<std::string> download_hedged(std::string url, std::string mirror_url) {
  co_return co_await evco::first_success(download(url), download_after(100ms, mirror_url));
}
// [/hedge]

// [compress]
evco::Task<> compress_file(std::filesystem::path path) {
  const std::string contents = co_await evco::read_file(path);
  evco::ProcessResult gzip = co_await evco::run_process({"gzip"}, {.input = contents});
  if (!gzip.is_success()) throw std::runtime_error("gzip failed: " + gzip.standard_error);
  co_await evco::write_file(path += ".gz", std::move(gzip.standard_output));
}
// [/compress]

}  // namespace cookbook_samples
