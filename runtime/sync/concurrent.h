#pragma once

#include <evco/runtime/sync/detail/concurrent_loop.h>

#include <cstddef>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

namespace evco {

/// Awaits `function(element)` for each element of `source`, with at most `limit` calls running, all
/// started on the caller's loop. `source` is a range, a Generator or a channel's Receiver; a
/// variable is borrowed and a temporary is owned. An element is taken only when its call can start.
///
///   co_await evco::for_each_concurrent(urls, 8, download);
///
/// Throws: std::invalid_argument if `limit` is zero. The first failure of a call or of the source,
/// after the running calls have been cancelled and have ended; later ones go to `on_error`.
/// Cancellation: reaches the running calls. Elements that were not passed to one stay in `source`.
template <detail::ElementSource Source, detail::ElementFunction<Source> Function>
Task<> for_each_concurrent(Source&& source, std::size_t limit, Function function) {
  detail::check_concurrency_limit("for_each_concurrent", limit);
  return detail::run_concurrent_loop<Source>({}, std::forward<Source>(source), limit,
                                             std::move(function), nullptr);
}

/// `for_each_concurrent` that returns the results in the order of the elements.
///
///   std::vector<std::string> pages = co_await evco::map_concurrent(urls, 8, download);
template <detail::ElementSource Source, detail::ElementFunction<Source> Function>
  requires(!std::is_void_v<detail::ElementResult<Function, Source>>)
Task<std::vector<detail::ElementResult<Function, Source>>> map_concurrent(Source&& source,
                                                                          std::size_t limit,
                                                                          Function function) {
  detail::check_concurrency_limit("map_concurrent", limit);
  return detail::collect_concurrent_results<Source>({}, std::forward<Source>(source), limit,
                                                    std::move(function));
}

}  // namespace evco
