#include <evco/evco.h>
#include <evco/examples/metrics.h>
#include <malloc.h>

#include <chrono>
#include <format>
#include <sstream>
#include <string>
#include <utility>

namespace examples {
namespace {

constexpr std::size_t kMaxScrapeConnections = 32;
constexpr std::chrono::seconds kScrapeTimeout(5);

std::string collect_metrics() {
  // Resident memory would not show a leak: malloc retains much of the freed memory.
  const struct mallinfo2 heap = mallinfo2();
  return evco::to_prometheus(evco::Loop::current()->runtime().stats()) +
         "# HELP process_heap_bytes Memory that is allocated and not yet freed.\n"
         "# TYPE process_heap_bytes gauge\n"
         "process_heap_bytes " +
         std::to_string(heap.uordblks + heap.hblkhd) + "\n";
}

std::string build_response(const std::string& request_line) {
  std::string method;
  std::string target;
  std::istringstream(request_line) >> method >> target;
  const auto format_response = [&](const std::string& status, const std::string& body) {
    return std::format(
        "HTTP/1.1 {}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
        "Content-Length: {}\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n{}",
        status, body.size(), method == "HEAD" ? "" : body);
  };
  if (method != "GET" && method != "HEAD")
    return format_response("405 Method Not Allowed", "Use GET.\n");
  const std::string path = target.substr(0, target.find('?'));
  if (path != "/metrics" && path != "/") return format_response("404 Not Found", "See /metrics.\n");
  return format_response("200 OK", collect_metrics());
}

evco::Task<> handle_scrape(evco::Stream& scraper) {
  auto line = co_await scraper.read_line();
  if (!line) co_return;
  const std::string request_line(*line);
  while (line && !line->empty()) line = co_await scraper.read_line();
  const std::string response = build_response(request_line);
  co_await scraper.write(response);
}

evco::Task<> serve_scraper(evco::Stream scraper) {
  // A scraper's timeout or disconnect is not a server error.
  (void)co_await evco::as_result(evco::with_timeout(kScrapeTimeout, handle_scrape(scraper)));
}

evco::Generator<evco::Stream> accept_scrapers(evco::Listener listener) {
  for (;;) co_yield co_await listener.accept();
}

}  // namespace

// This is not an evco::Server, whose connections would be counted in the reported metrics.
evco::Task<> serve_metrics(evco::Listener listener) {
  return evco::for_each_concurrent(accept_scrapers(std::move(listener)), kMaxScrapeConnections,
                                   serve_scraper);
}

}  // namespace examples
