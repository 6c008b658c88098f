#include <evco/tests/soak/server_under_test.h>
#include <evco/tests/support/metrics.h>
#include <evco/tests/support/wait.h>

#include <cstdio>
#include <format>
#include <stdexcept>
#include <utility>

namespace evco::test {
namespace {

constexpr double kMiB = 1024 * 1024;
/// The runtime's caches of frames and buffers fill in the first round, up to their limits.
constexpr double kMaxCacheBytes = 24 * kMiB;
constexpr double kMaxHeapGrowthBytes = 4 * kMiB;

std::vector<std::string> add_metrics_flags(std::vector<std::string> flags) {
  flags.insert(flags.end(), {"--threads", "2", "--metrics-port", "0"});
  return flags;
}

}  // namespace

ServerUnderTest::ServerUnderTest(const std::string& name, std::vector<std::string> flags)
    : name_(name),
      process_("examples/" + name, add_metrics_flags(std::move(flags))),
      metrics_port_(process_.wait_for_port("metrics on ")),
      idle_descriptor_count_(process_.count_open_descriptors()),
      idle_task_count_(sum_metric(fetch_metrics(metrics_port_), "evco_tasks")) {
  check_idle_resources("start");
}

std::size_t ServerUnderTest::fetch_connection_count() const {
  return static_cast<std::size_t>(sum_metric(fetch_metrics(metrics_port_), "evco_connections"));
}

void ServerUnderTest::check_idle_resources(const std::string& phase_name) {
  require(wait_until([&] { return process_.count_open_descriptors() == idle_descriptor_count_; }),
          "the descriptor count did not return to its initial value");
  std::string metrics;
  require(wait_until([&] {
            metrics = fetch_metrics(metrics_port_);
            return sum_metric(metrics, "evco_connections") == 0 &&
                   sum_metric(metrics, "evco_tasks") <= idle_task_count_;
          }),
          "the connection or task count did not return to its initial value");
  const double heap_bytes = heap_samples_.emplace_back(sum_metric(metrics, "process_heap_bytes"));
  std::printf("%-12s %-8s %3zu descriptors, heap %5.1f MiB, resident %5.1f MiB (peak %.1f)\n",
              name_.c_str(), phase_name.c_str(), idle_descriptor_count_, heap_bytes / kMiB,
              process_.get_resident_bytes() / kMiB, process_.get_peak_resident_bytes() / kMiB);
  require(heap_bytes <= heap_samples_[0] + kMaxCacheBytes,
          "the heap size exceeds its initial value by more than kMaxCacheBytes");
  require(heap_samples_.size() <= 2 || heap_bytes <= heap_samples_[1] + kMaxHeapGrowthBytes,
          "the heap size grew by more than kMaxHeapGrowthBytes between rounds");
}

void ServerUnderTest::stop() {
  const int status = process_.stop();
  require(status == 0 && read_stderr().empty(),
          std::format("exit status ({}) must be 0 and stderr must be empty", status));
}

void ServerUnderTest::require(bool condition, const std::string& message) const {
  if (!condition) throw std::runtime_error(name_ + ": " + message);
}

}  // namespace evco::test
