// The feature cases on Asio. It has no broadcast, and its lock is a channel of capacity 1.

#include <evco/bench/asio/loops.h>
#include <evco/bench/asio/types.h>
#include <evco/bench/common/feature_cases.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <asio/as_tuple.hpp>
#include <asio/bind_cancellation_slot.hpp>
#include <asio/bind_executor.hpp>
#include <asio/cancel_after.hpp>
#include <asio/deferred.hpp>
#include <asio/detached.hpp>
#include <asio/experimental/concurrent_channel.hpp>
#include <asio/experimental/coro.hpp>
#include <asio/experimental/parallel_group.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/post.hpp>
#include <asio/thread_pool.hpp>
#include <asio/write.hpp>
#include <atomic>
#include <deque>
#include <latch>
#include <string>
#include <system_error>
#include <vector>

namespace bench {
namespace {

using asio::ip::tcp;
using Socket = asio::basic_stream_socket<tcp, Executor>;
using Acceptor = asio::basic_socket_acceptor<tcp, Executor>;

template <bool Cancel>
Count run_timers(Count size) {
  asio::io_context context(kNoLockingHint);
  std::vector<Timer> timers;
  timers.reserve(size);
  Count completed = 0;
  for (Count i = 0; i < size; ++i) {
    timers
        .emplace_back(context.get_executor(),
                      get_deadline_offset(i) + kLongDelay * (Cancel ? 1 : 0))
        .async_wait([&completed](std::error_code /*error*/) { ++completed; });
  }
  if constexpr (Cancel) {
    for (Timer& timer : timers) timer.cancel();
  }
  context.run();
  return completed;
}

Task<> sleep_until_timeout(Executor executor, Count* count) {
  Timer sleep_timer(executor, kLongDelay);
  Timer timeout_timer(executor);
  try {
    co_await sleep_timer.async_wait(asio::cancel_after(timeout_timer, kShortDelay, asio::deferred));
  } catch (const std::system_error&) {
    ++*count;
  }
}

Count fire_timeouts(Count size) {
  asio::io_context context(kNoLockingHint);
  Count count = 0;
  for (Count i = 0; i < size; ++i) {
    asio::co_spawn(context, sleep_until_timeout(context.get_executor(), &count), asio::detached);
  }
  context.run();
  return count;
}

Task<> count_and_sleep(Executor executor, Count* sleeping_count) {
  Timer timer(executor, kLongDelay);
  ++*sleeping_count;
  co_await timer.async_wait(asio::deferred);
}

Count cancel_tasks(Count size) {
  asio::io_context context(kNoLockingHint);
  std::vector<asio::cancellation_signal> signals(size);
  Count sleeping_count = 0;
  for (asio::cancellation_signal& signal : signals) {
    asio::co_spawn(context, count_and_sleep(context.get_executor(), &sleeping_count),
                   asio::bind_cancellation_slot(signal.slot(), asio::detached));
  }
  while (sleeping_count < size) context.run_one();
  for (asio::cancellation_signal& signal : signals) signal.emit(asio::cancellation_type::terminal);
  context.run();
  return sleeping_count;
}

Task<Count> yield_and_return_one(Executor executor) {
  co_await asio::post(executor, asio::deferred);
  co_return 1;
}

Task<Count> join_many(Executor executor, Count size) {
  const auto spawn_child = [&] {
    return asio::co_spawn(executor, yield_and_return_one(executor), asio::deferred);
  };
  std::vector<decltype(spawn_child())> tasks;
  tasks.reserve(size);
  for (Count i = 0; i < size; ++i) tasks.push_back(spawn_child());
  const auto [order, errors, values] =
      co_await asio::experimental::make_parallel_group(std::move(tasks))
          .async_wait(asio::experimental::wait_for_one_error(), asio::deferred);
  Count sum = 0;
  for (const Count value : values) sum += value;
  co_return sum;
}

using Lock = asio::experimental::concurrent_channel<Executor, void()>;

Task<> increment_under_lock(Executor executor, Lock* lock, Count* increment_count,
                            std::latch* completion_latch) {
  for (Count round = 0; round < kRoundsPerTask; ++round) {
    if (!lock->try_send()) co_await lock->async_send(asio::deferred);
    co_await asio::post(executor, asio::deferred);
    ++*increment_count;
    lock->try_receive([](const auto&... /*arguments*/) {});
  }
  completion_latch->count_down();
}

Count contend_for_lock(Count size) {
  Count increment_count = 0;
  std::latch completion_latch(size);
  std::deque<LoopThread> loops(2);
  Lock lock(loops[0].get_executor(), 1);
  for (Count i = 0; i < size; ++i) {
    const Executor executor = loops[i % 2].get_executor();
    asio::co_spawn(executor,
                   increment_under_lock(executor, &lock, &increment_count, &completion_latch),
                   asio::detached);
  }
  completion_latch.wait();
  return increment_count;
}

Task<> call_on_pool(Executor origin, asio::thread_pool* pool, Count* call_count) {
  for (Count round = 0; round < kRoundsPerTask; ++round) {
    co_await asio::post(asio::bind_executor(*pool, asio::deferred));
    co_await asio::post(asio::bind_executor(origin, asio::deferred));
    ++*call_count;
  }
}

Count run_blocking_calls(Count size) {
  asio::io_context context(kSingleThreadHint);
  asio::thread_pool pool(std::min<Count>(size, 64));  // The thread limit of evco's blocking pool.
  Count call_count = 0;
  for (Count i = 0; i < size; ++i) {
    asio::co_spawn(context, call_on_pool(context.get_executor(), &pool, &call_count),
                   asio::detached);
  }
  context.run();
  return call_count;
}

[[gnu::noinline]] asio::experimental::coro<Count, void, Executor> generate_ones(
    Executor /*executor*/, Count size) {
  for (Count i = 0; i < size; ++i) co_yield 1;
}

asio::experimental::coro<void, Count, Executor> sum_values(Executor executor, Count size) {
  Count sum = 0;
  auto source = generate_ones(executor, size);
  while (const auto value = co_await source) sum += *value;
  co_return sum;
}

Task<Count> consume_generator(Executor executor, Count size) {
  auto sum_coroutine = sum_values(executor, size);
  co_return co_await sum_coroutine.async_resume(asio::deferred);
}

Task<> increment(Count* counter) {
  ++*counter;
  co_return;
}

Count spawn_on_other_loop(Count size) {
  alignas(128) Count completed = 0;
  {
    LoopThread target_loop;
    LoopThread source_loop;
    asio::post(source_loop.get_executor(), [&] {
      for (Count i = 0; i < size; ++i) {
        asio::co_spawn(target_loop.get_executor(), increment(&completed), asio::detached);
      }
    });
  }
  return completed;
}

Task<> hop_around_ring(std::deque<LoopThread>* loops, Count first_index,
                       std::latch* completion_latch) {
  for (Count hop = 1; hop <= kHopsPerTask; ++hop) {
    const Executor next = (*loops)[(first_index + hop) % std::ssize(*loops)].get_executor();
    co_await asio::post(asio::bind_executor(next, asio::deferred));
  }
  completion_latch->count_down();
}

Count hop_among_loops(Count size) {
  std::latch completion_latch(kHopTaskCount);
  std::deque<LoopThread> loops(size);
  for (Count i = 0; i < kHopTaskCount; ++i) {
    asio::co_spawn(loops[0].get_executor(), hop_around_ring(&loops, i, &completion_latch),
                   asio::detached);
  }
  completion_latch.wait();
  return kHopTaskCount * kHopsPerTask;
}

Task<Socket> connect_to(Acceptor* acceptor) {
  Socket socket(acceptor->get_executor());
  co_await socket.async_connect(acceptor->local_endpoint(), asio::deferred);
  socket.set_option(tcp::no_delay(true));
  co_return socket;
}

Task<Count> open_connections(Executor executor, Count size) {
  Acceptor acceptor(executor, {asio::ip::address_v4::loopback(), 0});
  Count closed_count = 0;
  for (Count i = 0; i < size; ++i) {
    Socket client = co_await connect_to(&acceptor);
    co_await acceptor.async_accept(asio::deferred);
    char byte = 0;
    const auto [error, count] =
        co_await client.async_read_some(asio::buffer(&byte, 1), asio::as_tuple(asio::deferred));
    if (error == asio::error::eof) ++closed_count;
  }
  co_return closed_count;
}

Task<> write_all(Socket socket, Count size) {
  const std::string bytes(size, 'x');
  for (Count i = get_write_count(size); i > 0; --i) {
    co_await asio::async_write(socket, asio::buffer(bytes), asio::deferred);
  }
}

Task<Count> transfer_writes(Executor executor, Count size) {
  Acceptor acceptor(executor, {asio::ip::address_v4::loopback(), 0});
  asio::co_spawn(executor, write_all(co_await connect_to(&acceptor), size), asio::detached);
  Socket reader = co_await acceptor.async_accept(asio::deferred);
  std::vector<char> buffer(128 * 1024);
  Count received = 0;
  while (true) {
    const auto [error, count] =
        co_await reader.async_read_some(asio::buffer(buffer), asio::as_tuple(asio::deferred));
    if (error) co_return received / size;
    received += static_cast<Count>(count);
  }
}

Task<Count> read_on_pool(Executor origin, asio::thread_pool* pool, Count size) {
  static const CachedFile kCachedFile;
  const int descriptor = open(kCachedFile.get_path().c_str(), O_RDONLY);
  std::array<char, kFileReadBytes> buffer{};
  Count byte_count = 0;
  for (Count i = 0; i < size; ++i) {
    co_await asio::post(asio::bind_executor(*pool, asio::deferred));
    byte_count += pread(descriptor, buffer.data(), buffer.size(), CachedFile::get_offset(i));
    co_await asio::post(asio::bind_executor(origin, asio::deferred));
  }
  close(descriptor);
  co_return byte_count / kFileReadBytes;
}

Count read_cached_file(Count size) {
  asio::io_context context(kSingleThreadHint);
  asio::thread_pool pool(1);
  return run_to_completion(context, read_on_pool(context.get_executor(), &pool, size));
}

int run_cases(int argc, char** argv) {
  return feature_bench_main(argc, argv,
                            {
                                {kTimersCancelled, run_timers<true>},
                                {kTimersFired, run_timers<false>},
                                {kTimeoutsFired, fire_timeouts},
                                {kCancelTasks, cancel_tasks},
                                {kJoinMany, run_on_one_loop<join_many>},
                                {kContendedLock, contend_for_lock},
                                {kBlockingCalls, run_blocking_calls},
                                {kGenerator, run_on_one_loop<consume_generator>},
                                {kRemoteSpawn, spawn_on_other_loop},
                                {kManyLoops, hop_among_loops},
                                {kConnections, run_on_one_loop<open_connections>},
                                {kWrites, run_on_one_loop<transfer_writes>},
                                {kFileReads, read_cached_file},
                            });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_cases(argc, argv); }
