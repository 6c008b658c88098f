#include <evco/net/http/handler/detail/route_table.h>
#include <evco/net/http/message/detail/syntax.h>
#include <evco/net/http/message/detail/target.h>
#include <evco/net/http/message/error.h>

#include <algorithm>
#include <format>
#include <ranges>
#include <stdexcept>
#include <utility>

namespace evco::http::detail {

void RouteTable::add_route(PatternKind kind, std::string_view method_name, std::string_view pattern,
                           const Handler& handler) {
  const auto require = [&](bool condition, std::string_view problem) {
    if (condition) return;
    throw std::invalid_argument(
        std::format("http::Router: the route {} {} {}", method_name, quote_text(pattern), problem));
  };
  require(is_token(method_name), "has a method that is not a token");
  require(pattern.starts_with('/'), "does not start with a slash");
  std::string path;
  try {
    path = normalize_path(pattern);
  } catch (const Error&) {
    require(false, "has an invalid percent-escape");
  }
  require(!pattern.contains('?') && !pattern.contains('#'), "has a query or a fragment");
  if (kind == PatternKind::kMount && path.ends_with('/')) path.pop_back();

  Route route{parse_method(method_name), std::string(method_name), {}, handler};
  std::uint32_t node_index = 0;
  bool matches_rest = false;
  std::size_t segment_index = 0;
  for (const auto part : std::views::split(path, '/') | std::views::drop(1)) {
    const std::string_view segment(part);
    require(!matches_rest, "has a segment after {name...}");
    if (segment.find_first_of("{}") == std::string_view::npos) {
      node_index = add_literal_child(node_index, segment);
    } else {
      require(segment.starts_with('{') && segment.ends_with('}'),
              "has a parameter that is not a whole segment");
      matches_rest = segment.ends_with("...}");
      const std::string_view name = segment.substr(1, segment.size() - (matches_rest ? 5 : 2));
      require(is_token(name), "has an invalid parameter name");
      require(!std::ranges::contains(route.parameters, name, &RouteParameter::name),
              "repeats a parameter name");
      route.parameters.push_back({std::string(name), segment_index, matches_rest});
      if (!matches_rest) node_index = add_parameter_child(node_index);
    }
    ++segment_index;
  }
  require(kind == PatternKind::kRoute || !matches_rest, "is a mount, and must not have {name...}");

  Node& node = nodes_[node_index];
  std::vector<std::vector<Route>*> lists;
  if (!matches_rest) lists.push_back(&node.routes);
  if (matches_rest || kind == PatternKind::kMount) lists.push_back(&node.rest_routes);
  for (const std::vector<Route>* routes : lists) {
    require(!std::ranges::contains(*routes, method_name, &Route::method_name), "is a duplicate");
  }
  for (std::vector<Route>* routes : lists) routes->push_back(route);
}

std::uint32_t RouteTable::add_literal_child(std::uint32_t parent, std::string_view text) {
  constexpr std::size_t kMinSlotsPerNode = 8;  // Few probes meet another edge.
  if (edges_.size() < kMinSlotsPerNode * nodes_.size()) {
    for (const std::uint32_t child :
         std::exchange(edges_, std::vector<std::uint32_t>(2 * edges_.size()))) {
      if (child == 0) continue;
      const Node& node = nodes_[child];
      edges_[find_edge_index(node.parent, scan_segment(node.parent, node.segment))] = child;
    }
  }
  std::uint32_t& child = edges_[find_edge_index(parent, scan_segment(parent, text))];
  if (child == 0) {
    nodes_.push_back({.parent = parent, .segment = std::string(text)});
    child = static_cast<std::uint32_t>(nodes_.size() - 1);
  }
  return child;
}

std::uint32_t RouteTable::add_parameter_child(std::uint32_t parent) {
  if (nodes_[parent].parameter_child == 0) {
    nodes_.push_back({.parent = parent});
    nodes_[parent].parameter_child = static_cast<std::uint32_t>(nodes_.size() - 1);
  }
  return nodes_[parent].parameter_child;
}

}  // namespace evco::http::detail
