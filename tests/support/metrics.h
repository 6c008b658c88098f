#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace evco::test {

/// Returns the body of GET /metrics on a loopback port.
///
/// Throws: std::runtime_error unless the status is 200 and Content-Length matches the body.
std::string fetch_metrics(std::uint16_t port);

/// Returns the values of metric `name` in `metrics`: one per loop, or one for the process.
std::vector<double> parse_metric_values(const std::string& metrics, std::string_view name);

/// Returns the sum of the values of metric `name`.
///
/// Throws: std::runtime_error if `metrics` has no value for `name`.
double sum_metric(const std::string& metrics, std::string_view name);

}  // namespace evco::test
