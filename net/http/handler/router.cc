#include <evco/net/http/handler/detail/route_table.h>
#include <evco/net/http/handler/router.h>
#include <evco/net/http/message/detail/syntax.h>

#include <cstddef>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <vector>

namespace evco::http {
namespace {

const detail::Route* select_route(const std::vector<detail::Route>& routes,
                                  const Request& request) {
  const Method method = request.get_method();
  const detail::Route* fallback = nullptr;
  for (const detail::Route& route : routes) {
    if (route.method == method &&
        (method != Method::kOther || route.method_name == request.get_method_name())) {
      return &route;
    }
    if ((method == Method::kHead && route.method == Method::kGet) ||
        (fallback == nullptr && route.method_name == detail::kAnyMethod)) {
      fallback = &route;
    }
  }
  return fallback;
}

void extract_path_parameters(const detail::Route& route, std::string_view path,
                             Parameters& parameters) {
  path.remove_prefix(1);
  std::size_t segment_index = 0;
  for (const detail::RouteParameter& parameter : route.parameters) {
    for (; segment_index < parameter.segment_index; ++segment_index) detail::pop_element(path, '/');
    const std::string_view value = parameter.matches_rest ? path : path.substr(0, path.find('/'));
    if (value.contains('%')) {
      parameters.set(parameter.name, decode_percent(value));
    } else {
      parameters.set(parameter.name, value);
    }
  }
}

Response create_unrouted_response(const detail::RouteTable& table, std::string_view path,
                                  Method method) {
  std::set<std::string_view> method_names;
  table.visit_matches(path,
                      [&](const std::vector<detail::Route>& routes, std::size_t /*matched_size*/) {
                        for (const detail::Route& route : routes)
                          method_names.insert(route.method_name);
                        return false;
                      });
  if (method_names.empty()) return Response::text("Not Found", kNotFound);
  if (method_names.contains("GET")) method_names.insert("HEAD");
  method_names.insert("OPTIONS");
  std::string allowed_methods;
  for (const std::string_view name : method_names)
    allowed_methods.append(allowed_methods.empty() ? "" : ", ").append(name);
  Response response = method == Method::kOptions
                          ? Response(kNoContent)
                          : Response::text("Method Not Allowed", kMethodNotAllowed);
  response.headers.add("Allow", allowed_methods);
  return response;
}

}  // namespace

/// Shared between copies of a Router, and immutable while it is.
struct Router::State {
  HandlerResult dispatch_request(Request& request) const {
    const std::string_view unmatched_path = request.get_path_view().substr(request.matched_size_);
    const std::string_view path = unmatched_path.empty() ? "/" : unmatched_path;
    if (path.front() != '/') return Response(kNoContent);  // OPTIONS *
    const detail::Route* route = nullptr;
    std::size_t route_size = 0;
    const auto visitor = [&](const std::vector<detail::Route>& routes, std::size_t matched_size) {
      route = select_route(routes, request);
      route_size = matched_size;
      return route != nullptr;
    };
    if (!table.visit_matches(path, visitor))
      return create_unrouted_response(table, path, request.get_method());
    if (!route->parameters.empty()) extract_path_parameters(*route, path, request.path_parameters_);
    if (!unmatched_path.empty()) request.matched_size_ += route_size;
    return route->handler.start(request);
  }

  void build_middleware_chain() {
    if (wrappers.empty()) return;
    Handler handler = [this](Request& request) { return dispatch_request(request); };
    for (const Wrapper& wrapper : std::views::reverse(wrappers)) handler = wrapper(handler);
    middleware_chain = handler;
  }

  detail::RouteTable table;
  std::vector<Wrapper> wrappers;
  std::optional<Handler> middleware_chain;  // Refers to this object.
};

Router::Router() : state_(std::make_shared<State>()) {}

Router::State& Router::get_unshared_state() {
  if (state_.use_count() != 1) {
    auto copy = std::make_shared<State>(*state_);
    copy->build_middleware_chain();
    state_ = std::move(copy);
  }
  return *state_;
}

Router& Router::add_route(std::string_view method_name, std::string_view pattern,
                          const Handler& handler) {
  get_unshared_state().table.add_route(detail::RouteTable::PatternKind::kRoute, method_name,
                                       pattern, handler);
  return *this;
}

Router& Router::mount(std::string_view prefix, const Handler& handler) {
  get_unshared_state().table.add_route(detail::RouteTable::PatternKind::kMount, detail::kAnyMethod,
                                       prefix, handler);
  return *this;
}

Router& Router::add_wrapper(Wrapper wrapper) {
  State& state = get_unshared_state();
  state.wrappers.push_back(std::move(wrapper));
  state.build_middleware_chain();
  return *this;
}

Task<Response> Router::operator()(Request& request) const {
  const Handler handler = *this;
  co_return co_await handler(request);
}

HandlerResult Router::start(Request& request) const {
  return state_->middleware_chain ? state_->middleware_chain->start(request)
                                  : state_->dispatch_request(request);
}

}  // namespace evco::http
