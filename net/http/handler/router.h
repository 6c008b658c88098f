#pragma once

#include <evco/net/http/handler/handler.h>

#include <functional>
#include <memory>
#include <string_view>
#include <utility>

namespace evco::http {

/// A handler that selects another by method and path. Lookup time depends on the path, not on the
/// number of routes.
///
///   Router router;
///   router.get("/users/{id}", get_user).put("/files/{path...}", store_file).mount("/v2", api);
///
/// A pattern's segments are literal text, `{name}` for one non-empty segment, or `{name...}` for
/// the rest of the path. At each segment a literal is preferred to `{name}`, and that to
/// `{name...}`. A trailing slash is significant. HEAD uses the GET route if it has none. A path
/// with no route for the method gets 405, or 204 for OPTIONS, with Allow; any other gets 404.
///
/// Throws: adding a route throws std::invalid_argument if it is malformed or a duplicate.
/// Thread safety: as a standard container. A copy is cheap, and unaffected by later changes.
class Router {
 public:
  Router();
  // Moving copies, so that no router is ever empty.
  Router(const Router&) = default;
  Router& operator=(const Router&) = default;

  /// Adds a route for GET, which HEAD also uses.
  Router& get(std::string_view pattern, const Handler& handler) {
    return add_route("GET", pattern, handler);
  }
  /// Adds a route for HEAD.
  Router& head(std::string_view pattern, const Handler& handler) {
    return add_route("HEAD", pattern, handler);
  }
  /// Adds a route for POST.
  Router& post(std::string_view pattern, const Handler& handler) {
    return add_route("POST", pattern, handler);
  }
  /// Adds a route for PUT.
  Router& put(std::string_view pattern, const Handler& handler) {
    return add_route("PUT", pattern, handler);
  }
  /// Adds a route for PATCH.
  Router& patch(std::string_view pattern, const Handler& handler) {
    return add_route("PATCH", pattern, handler);
  }
  /// Adds a route for DELETE.
  Router& del(std::string_view pattern, const Handler& handler) {
    return add_route("DELETE", pattern, handler);
  }
  /// Adds a route for OPTIONS.
  Router& options(std::string_view pattern, const Handler& handler) {
    return add_route("OPTIONS", pattern, handler);
  }

  /// Adds a route for any method name, such as "PROPFIND". "*" matches every method.
  Router& add_route(std::string_view method_name, std::string_view pattern, const Handler& handler);

  /// Passes `prefix` and every path below it to `handler`, for all methods. A mounted Router
  /// matches `Request::get_unmatched_path()`. Mounting at "/" sets a fallback.
  Router& mount(std::string_view prefix, const Handler& handler);

  /// Wraps all of this router's requests, whenever their routes were added, and its 404, 405 and
  /// OPTIONS responses. The first middleware added is the outermost.
  template <Middleware Function>
  Router& use(Function middleware) {
    return add_wrapper([shared = std::make_shared<const Function>(std::move(middleware))](
                           const Handler& handler) {
      return wrap_handler(handler, [&function = *shared](Request& request, const Handler& next) {
        return function(request, next);
      });
    });
  }

  /// As for Handler.
  Task<Response> operator()(Request& request) const;
  /// As `Handler::start`.
  HandlerResult start(Request& request) const;

 private:
  struct State;
  using Wrapper = std::function<Handler(const Handler&)>;

  State& get_unshared_state();
  Router& add_wrapper(Wrapper wrapper);

  std::shared_ptr<State> state_;
};

}  // namespace evco::http
