#include <evco/tests/support/metrics.h>
#include <evco/tests/support/process.h>
#include <gtest/gtest.h>

namespace evco::test {
namespace {

TEST(Promtool, ExportedMetricsPassCheck) {
  ServerProcess server("examples/echo_server", {"--metrics-port", "0", "--threads", "2"});
  const std::string metrics = fetch_metrics(server.wait_for_port("metrics on "));
  ASSERT_EQ(parse_metric_values(metrics, "evco_connections").size(), 2U);

  Process check({"promtool", "check", "metrics"}, metrics);
  EXPECT_EQ(check.wait(), 0) << check.read_stderr();
  EXPECT_NE(Process({"promtool", "check", "metrics"}, metrics + "no metric\n").wait(), 0);
}

}  // namespace
}  // namespace evco::test
