#pragma once

#include <evco/net/http/handler/handler.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace evco::http::detail {

inline constexpr std::string_view kAnyMethod = "*";

struct RouteParameter {
  std::string name;
  std::size_t segment_index;
  bool matches_rest;
};

struct Route {
  Method method;
  std::string method_name;
  std::vector<RouteParameter> parameters;
  Handler handler;
};

/// A trie of path segments. All literal edges are in one open-addressing hash table, keyed by the
/// parent node and the segment, so a step costs the same however many siblings there are.
class RouteTable {
 public:
  enum class PatternKind : bool { kRoute, kMount };

  /// Throws: std::invalid_argument, with no route added.
  void add_route(PatternKind kind, std::string_view method_name, std::string_view pattern,
                 const Handler& handler);

  /// Calls `visitor(routes, matched_size)` for each pattern that matches `path`, most specific
  /// first, until it returns true. `path` starts with "/".
  template <std::predicate<const std::vector<Route>&, std::size_t> Visitor>
  bool visit_matches(std::string_view path, const Visitor& visitor, std::uint32_t node_index = 0,
                     std::size_t offset = 0) const {
    const Node& node = nodes_[node_index];
    if (offset == path.size()) return visitor(node.routes, offset);
    const Segment segment = scan_segment(node_index, path.substr(offset + 1));
    const std::size_t next_offset = offset + 1 + segment.text.size();
    const std::uint32_t literal_child = edges_[find_edge_index(node_index, segment)];
    return (literal_child != 0 && visit_matches(path, visitor, literal_child, next_offset)) ||
           (node.parameter_child != 0 && !segment.text.empty() &&
            visit_matches(path, visitor, node.parameter_child, next_offset)) ||
           visitor(node.rest_routes, offset);
  }

 private:
  // Index 0 is the root, which is no node's child, so it also stands for "none".
  struct Node {
    std::uint32_t parent = 0;
    std::uint32_t parameter_child = 0;
    std::string segment{};
    std::vector<Route> routes{};
    std::vector<Route> rest_routes{};
  };

  struct Segment {
    std::string_view text;
    std::size_t hash;
  };

  /// Returns the start of `text` up to a "/", hashed with FNV-1a and a final mix.
  static Segment scan_segment(std::uint32_t parent, std::string_view text) noexcept {
    constexpr std::uint64_t kFnvPrime = 0x100000001b3;
    constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    std::uint64_t hash = (parent + 1) * kGoldenRatio;
    std::size_t size = 0;
    for (; size < text.size() && text[size] != '/'; ++size) {
      hash = (hash ^ static_cast<unsigned char>(text[size])) * kFnvPrime;
    }
    return {text.substr(0, size), static_cast<std::size_t>((hash * kGoldenRatio) >> 32)};
  }

  /// Returns the index of the edge, or of the empty slot where it belongs.
  std::size_t find_edge_index(std::uint32_t parent, const Segment& segment) const noexcept {
    for (std::size_t index = segment.hash;; ++index) {
      index &= edges_.size() - 1;
      const std::uint32_t child = edges_[index];
      if (child == 0 || (nodes_[child].parent == parent && nodes_[child].segment == segment.text))
        return index;
    }
  }

  std::uint32_t add_literal_child(std::uint32_t parent, std::string_view text);
  std::uint32_t add_parameter_child(std::uint32_t parent);

  std::vector<Node> nodes_ = std::vector<Node>(1);
  std::vector<std::uint32_t> edges_ = std::vector<std::uint32_t>(16);  // A power of two.
};

}  // namespace evco::http::detail
