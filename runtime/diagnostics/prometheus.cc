#include <evco/runtime/diagnostics/prometheus.h>

#include <array>
#include <format>
#include <iterator>
#include <string_view>

namespace evco {
namespace {

struct Metric {
  std::string_view name;
  std::string_view help;
  double (*get_value)(const LoopStats&);
};

template <std::uint64_t LoopStats::* Field>
double get_count(const LoopStats& stats) {
  return static_cast<double>(stats.*Field);
}

template <std::chrono::nanoseconds LoopStats::* Field>
double get_seconds(const LoopStats& stats) {
  return std::chrono::duration<double>(stats.*Field).count();
}

constexpr auto kMetrics = std::to_array<Metric>({
    {"evco_connections", "Connections assigned to the loop.", get_count<&LoopStats::connections>},
    {"evco_tasks", "Live tasks owned by the loop.", get_count<&LoopStats::tasks>},
    {"evco_queue_depth", "Tasks and callbacks ready to run.", get_count<&LoopStats::queue_depth>},
    {"evco_busy_ratio", "Recent fraction of time spent running tasks.",
     [](const LoopStats& stats) { return stats.busy_share; }},
    {"evco_scheduling_delay_seconds", "Longest recent time without polling.",
     get_seconds<&LoopStats::scheduling_delay>},
    {"evco_busy_seconds_total", "Time spent running tasks.", get_seconds<&LoopStats::busy_time>},
    {"evco_wake_ups_total", "Wake-ups from a blocking poll.", get_count<&LoopStats::wake_ups>},
    {"evco_received_bytes_total", "Bytes received.", get_count<&LoopStats::bytes_received>},
    {"evco_sent_bytes_total", "Bytes sent.", get_count<&LoopStats::bytes_sent>},
    {"evco_migrations_total", "Streams that migrated to the loop.",
     get_count<&LoopStats::migrations>},
});

}  // namespace

std::string to_prometheus(const RuntimeStats& stats) {
  std::string text;
  const auto output = std::back_inserter(text);
  for (const Metric& metric : kMetrics) {
    std::format_to(output, "# HELP {0} {1}\n# TYPE {0} {2}\n", metric.name, metric.help,
                   metric.name.ends_with("_total") ? "counter" : "gauge");
    for (std::size_t index = 0; index < stats.loops.size(); ++index) {
      std::format_to(output, "{}{{loop=\"{}\"}} {:.15g}\n", metric.name, index,
                     metric.get_value(stats.loops[index]));
    }
  }
  return text;
}

}  // namespace evco
