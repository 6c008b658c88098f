#include <evco/tests/support/client.h>
#include <evco/tests/support/metrics.h>

#include <format>
#include <numeric>
#include <sstream>
#include <stdexcept>

namespace evco::test {

std::string fetch_metrics(std::uint16_t port) {
  Client client(port);
  client.send("GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n");
  const std::string response = client.read_to_end();
  std::string body = response.substr(response.find("\r\n\r\n") + 4);
  const std::string length_header = std::format("\r\nContent-Length: {}\r\n", body.size());
  if (!response.starts_with("HTTP/1.1 200 ") || !response.contains(length_header)) {
    throw std::runtime_error(std::format(
        "fetch_metrics: response ({}) must have status 200 and a correct Content-Length",
        response));
  }
  return body;
}

std::vector<double> parse_metric_values(const std::string& metrics, std::string_view name) {
  std::vector<double> values;
  std::istringstream lines(metrics);
  for (std::string line; std::getline(lines, line);) {
    if (line.substr(0, line.find_first_of("{ ")) != name) continue;
    values.push_back(std::stod(line.substr(line.rfind(' '))));
  }
  return values;
}

double sum_metric(const std::string& metrics, std::string_view name) {
  const std::vector<double> values = parse_metric_values(metrics, name);
  if (values.empty())
    throw std::runtime_error(std::format("sum_metric: name ({}) is not in the metrics", name));
  return std::reduce(values.begin(), values.end());
}

}  // namespace evco::test
