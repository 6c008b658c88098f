#pragma once

// The cases of the feature benchmark. Each is run at several sizes, to show how its cost grows.

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace bench {

using Count = std::int64_t;

inline constexpr std::chrono::hours kLongDelay{1};
inline constexpr std::chrono::milliseconds kShortDelay{1};
inline constexpr Count kRoundsPerTask = 20;

/// Sets `size` callback timers with hashed deadlines after `kLongDelay`, and cancels them all.
inline constexpr std::string_view kTimersCancelled = "timers_cancelled";
/// Sets `size` callback timers with deadlines distributed over `kShortDelay`, and lets them fire.
inline constexpr std::string_view kTimersFired = "timers_fired";
/// `size` tasks sleep under a timeout of `kShortDelay`, and catch the exception.
inline constexpr std::string_view kTimeoutsFired = "timeouts_fired";
/// Starts `size` sleeping tasks and cancels them all.
inline constexpr std::string_view kCancelTasks = "cancel_tasks";
/// Joins a vector of `size` tasks that each yield once.
inline constexpr std::string_view kJoinMany = "join_many";
/// `size` tasks on two loops each acquire one lock `kRoundsPerTask` times and yield while holding
/// it.
inline constexpr std::string_view kContendedLock = "contended_lock";
/// Sends `kRoundsPerTask` values to `size` waiting receivers. An operation is one delivery.
inline constexpr std::string_view kBroadcast = "broadcast";
/// `size` tasks each run `kRoundsPerTask` empty functions on a thread pool.
inline constexpr std::string_view kBlockingCalls = "blocking_calls";
/// Reads `size` values from an asynchronous generator.
inline constexpr std::string_view kGenerator = "generator";
/// Starts `size` tasks on another loop, so their frames are allocated on one thread and freed on
/// another.
inline constexpr std::string_view kRemoteSpawn = "remote_spawn";
/// `kHopTaskCount` tasks each hop `kHopsPerTask` times around a ring of `size` loops.
inline constexpr std::string_view kManyLoops = "many_loops";
inline constexpr Count kHopTaskCount = 100;
inline constexpr Count kHopsPerTask = 500;
/// One loop opens `size` TCP connections to itself, one at a time. The accepting side closes each,
/// and the other reads end of stream.
inline constexpr std::string_view kConnections = "connections";
/// One loop makes `get_write_count(size)` writes of `size` bytes to itself over TCP, and reads
/// them.
inline constexpr std::string_view kWrites = "writes";
/// One task makes `size` reads of `kFileReadBytes` from a CachedFile.
inline constexpr std::string_view kFileReads = "file_reads";
inline constexpr Count kFileReadBytes = 4096;
/// Runs `kTrivialProgram` `size` times, one at a time.
inline constexpr std::string_view kProcesses = "processes";
inline constexpr const char* kTrivialProgram = "/bin/true";
/// Selects between two ready channels `size` times, and refills the selected one each time.
inline constexpr std::string_view kSelectReady = "select_ready";
/// The same with plain receives from the two channels alternately.
inline constexpr std::string_view kReceiveReady = "receive_ready";

/// A temporary file of 1 MiB that is in the page cache.
class CachedFile {
 public:
  CachedFile();
  CachedFile(const CachedFile&) = delete;
  CachedFile& operator=(const CachedFile&) = delete;
  ~CachedFile();

  const std::string& get_path() const { return path_; }
  /// Returns the offset of read `index`.
  static Count get_offset(Count index) { return index * kFileReadBytes % kSize; }

 private:
  static constexpr Count kSize = Count{1} << 20;

  // Not /tmp, which is often a tmpfs and so lacks RWF_NOWAIT.
  std::string path_ = "/var/tmp/evco-bench-XXXXXX";
};

Count get_write_count(Count size);

/// Returns the deadline offset of timer `index`, hashed into the range of `kShortDelay`.
std::chrono::nanoseconds get_deadline_offset(Count index);

struct FeatureCase {
  std::string_view name;
  /// Starts its loops, runs the workload, stops them, and returns the completed operation count.
  Count (*run)(Count size) = nullptr;
};

/// The body of `main`, whose arguments are NAME SIZE SECONDS. Repeats the case for SECONDS, and
/// prints the wall and CPU time per operation and the peak memory per unit of size as JSON.
int feature_bench_main(int argc, char** argv, std::initializer_list<FeatureCase> features);

}  // namespace bench
