#pragma once

// Asio's types bound to the concrete executor, which avoids the cost of `any_io_executor`.

#include <asio/awaitable.hpp>
#include <asio/basic_waitable_timer.hpp>
#include <asio/io_context.hpp>
#include <asio/wait_traits.hpp>
#include <chrono>

namespace bench {

using Executor = asio::io_context::executor_type;

template <typename T = void>
using Task = asio::awaitable<T, Executor>;

using Timer = asio::basic_waitable_timer<std::chrono::steady_clock,
                                         asio::wait_traits<std::chrono::steady_clock>, Executor>;

/// The concurrency hint of a context that only one thread accesses: it takes no locks.
inline constexpr int kNoLockingHint = ASIO_CONCURRENCY_HINT_UNSAFE;

/// The concurrency hint of a context that one thread runs and others post to.
inline constexpr int kSingleThreadHint = 1;

}  // namespace bench
