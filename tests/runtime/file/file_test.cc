#include <evco/runtime/base/sigpipe_guard.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/control/task_group.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/os/file.h>
#include <evco/runtime/os/filesystem.h>
#include <evco/runtime/pool/blocking.h>
#include <evco/runtime/task/result.h>
#include <evco/runtime/testing/gtest.h>
#include <evco/tests/runtime/file/support.h>
#include <evco/tests/support/wait.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <semaphore>
#include <thread>

namespace {
std::atomic<int> fsync_count = 0;
std::atomic<int> failing_fsync_index = -1;
}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names.
extern "C" int __real_fsync(int descriptor);
extern "C" int __wrap_fsync(int descriptor) {
  if (fsync_count++ != failing_fsync_index) return __real_fsync(descriptor);
  errno = EIO;
  return -1;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace evco::test {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using ::testing::ThrowsMessage;

void fail_next_fsync() { failing_fsync_index = fsync_count.load(); }

/// Whether the file system of `path` implements RWF_NOWAIT.
bool supports_cached_reads(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY));
  char byte = 0;
  const iovec part{&byte, 1};
  return preadv2(file.get(), &part, 1, 0, RWF_NOWAIT) == 1;
}

void evict_from_page_cache(int descriptor, off_t offset = 0) {
  fdatasync(descriptor);
  posix_fadvise(descriptor, offset, 0, POSIX_FADV_DONTNEED);
}

/// Runs `body` while the only thread of the blocking pool is occupied.
void run_with_blocked_pool(const fs::path& path, const std::function<Task<>(File&)>& body) {
  Runtime runtime({.threads = 1, .blocking_threads = 1});
  File file = runtime.block_on(File::open(path, {.write = true}));
  std::binary_semaphore started(0);
  std::binary_semaphore released(0);
  runtime.spawn(run_blocking([&] {
    started.release();
    released.acquire();
  }));
  started.acquire();
  EXPECT_NO_THROW(runtime.block_on(with_timeout(kWaitTimeout, body(file))));
  released.release();
  runtime.stop();
}

/// Returns the "VmFlags" line of the memory mapping that contains `address`.
std::string get_mapping_flags(const void* address) {
  const auto value = reinterpret_cast<std::uintptr_t>(address);
  std::ifstream mappings("/proc/self/smaps");
  bool is_match = false;
  for (std::string line; std::getline(mappings, line);) {
    if (is_match && line.starts_with("VmFlags:")) return line;
    std::istringstream fields(line);
    std::uintptr_t start = 0;
    std::uintptr_t end = 0;
    if (char dash = 0; fields >> std::hex >> start >> dash >> end && dash == '-') {
      is_match = start <= value && value < end;
    }
  }
  return {};
}

TEST(File, LargeReadsRequestHugePages) {
  if (!fs::exists("/sys/kernel/mm/transparent_hugepage")) GTEST_SKIP() << "no huge page support";
  constexpr std::size_t kFileBytes = std::size_t{33} << 20;
  const ScratchDirectory directory;
  const fs::path path = directory.create_file("data", "");
  fs::resize_file(path, kFileBytes);
  Runtime runtime({.threads = 1});
  const std::string contents = runtime.block_on(read_file(path));
  const BufferSlice slice =
      runtime.block_on(runtime.block_on(File::open(path)).read_at(0, SIZE_MAX));
  for (const std::string_view bytes : std::array<std::string_view, 2>{contents, slice}) {
    ASSERT_EQ(bytes.size(), kFileBytes);
    EXPECT_THAT(get_mapping_flags(&bytes[kFileBytes / 2]), HasSubstr(" hg"));
  }
}

EVCO_TEST(File, AppendToFifoWithoutReaderRaisesNoSigpipe) {
  const auto previous_handler = std::signal(SIGPIPE, SIG_DFL);
  const ScratchDirectory directory;
  EXPECT_EQ(mkfifo((directory / "fifo").c_str(), 0600), 0);
  File reader = co_await File::open(directory / "fifo");
  File writer = co_await File::open(directory / "fifo", {.read = false, .append = true});
  co_await reader.close();
  EXPECT_EQ(CO_CODE_OF(writer.append("x")), std::errc::broken_pipe);
  std::signal(SIGPIPE, previous_handler);
}

TEST(SigpipeGuard, SignalPendingAtConstructionStaysPending) {
  const SigpipeGuard outer_guard;
  raise(SIGPIPE);
  {
    const SigpipeGuard inner_guard;
  }
  sigset_t pending;
  sigpending(&pending);
  EXPECT_EQ(sigismember(&pending, SIGPIPE), 1);
}

EVCO_TEST(WriteFile, LinkToDeletedFileThrowsAndCreatesNothing) {
  const ScratchDirectory directory;
  const File file = co_await File::open(directory.create_file("data", "old"));
  fs::remove(directory / "data");
  const std::string link = "/proc/self/fd/" + std::to_string(file.native_handle());
  EXPECT_THAT(CO_MESSAGE_OF(write_file(link, "new")), HasSubstr("no directory entry"));
  EXPECT_EQ(count_directory_entries(directory.get_path()), 0);
}

EVCO_TEST(File, WriteAtThenReadAtReturnsBytes) {
  const ScratchDirectory directory;
  File file = co_await File::open(directory / "data", {.write = true, .create = true});
  co_await file.write_at(0, "hello");
  const std::array<unsigned char, 2> suffix{'!', '?'};
  co_await file.write_at(7, suffix);
  EXPECT_EQ(co_await file.size(), 9);
  EXPECT_EQ(co_await file.read_at(3, 100), std::string_view("lo\0\0!?", 6));
  EXPECT_EQ(co_await file.read_at(9, 100), "");
  EXPECT_EQ(co_await file.read_at(0, 0), "");
  EXPECT_EQ(co_await file.read_at(INT64_MAX, 100), "");
  std::array<char, 4> buffer{};
  EXPECT_EQ(co_await file.read_at(1, buffer), 4);
  EXPECT_THAT(buffer, ElementsAre('e', 'l', 'l', 'o'));
  co_await file.truncate(2);
  co_await file.close();
  EXPECT_EQ(load_contents(directory / "data"), "he");
}

EVCO_TEST(File, ReadAtOfUncachedOrLargeRangeReturnsAllBytes) {
  const ScratchDirectory directory;
  const std::string contents = make_random_bytes(3'000'000);
  const File file = co_await File::open(directory.create_file("data", contents));
  evict_from_page_cache(file.native_handle(), 2 << 20);
  const std::size_t offset = (2 << 20) - 1000;
  EXPECT_TRUE(co_await file.read_at(offset, 100'000) == contents.substr(offset, 100'000));
  evict_from_page_cache(file.native_handle());
  EXPECT_TRUE(co_await file.read_at(5, 4096) == contents.substr(5, 4096));
  EXPECT_TRUE(co_await file.read_at(5, SIZE_MAX) == contents.substr(5));

  const File device = co_await File::open("/dev/zero");
  EXPECT_TRUE(co_await device.read_at(0, 1'000'000) == std::string(1'000'000, '\0'));
}

TEST(File, CachedReadNeedsNoPoolThread) {
  const ScratchDirectory directory;
  const fs::path path = directory.create_file("data", "cached");
  if (!supports_cached_reads(path)) GTEST_SKIP() << "the file system lacks RWF_NOWAIT";
  run_with_blocked_pool(path, [](File& file) -> Task<> {
    EXPECT_EQ(co_await file.read_at(0, 4096), "cached");
    // A loop of cached reads still yields, so that the timer fires.
    const auto read_forever = [&]() -> Task<> {
      for (;;) co_await file.read_at(0, 6);
    };
    EXPECT_FALSE(co_await try_with_timeout(2ms, read_forever()));
  });
}

TEST(File, QueuedOperationsCancelledHaveNoEffect) {
  const ScratchDirectory directory;
  const fs::path path = directory.create_file("data", "old");
  run_with_blocked_pool(path, [&](File& file) -> Task<> {
    EXPECT_FALSE(co_await try_with_timeout(1ms, file.write_at(0, "new")));
    EXPECT_FALSE(co_await try_with_timeout(1ms, write_file(path, "new")));
    EXPECT_FALSE(co_await try_with_timeout(1ms, remove_file(path)));
  });
  EXPECT_EQ(load_contents(path), "old");
}

EVCO_TEST(File, OpenAppliesOptions) {
  const ScratchDirectory directory;
  const fs::path path = directory.create_file("data", "old");
  EXPECT_EQ(CO_CODE_OF(File::open(path, {.write = true, .create_new = true})),
            std::errc::file_exists);
  const File kept = co_await File::open(path, {.write = true, .create = true});
  EXPECT_EQ(co_await kept.size(), 3);
  EXPECT_NE(fcntl(kept.native_handle(), F_GETFD) & FD_CLOEXEC, 0);
  const File truncated = co_await File::open(path, {.write = true, .truncate = true});
  EXPECT_EQ(co_await truncated.size(), 0);
  co_await File::open(directory / "key",
                      {.write = true, .create = true, .permissions = fs::perms::owner_read});
  EXPECT_EQ(fs::status(directory / "key").permissions(), fs::perms::owner_read);
}

EVCO_TEST(File, InvalidUseThrowsErrorNamingIt) {
  const ScratchDirectory directory;
  const fs::path path = directory.create_file("data", "old");
  EXPECT_THAT(CO_MESSAGE_OF(File::open(directory / "a\nb")),
              AllOf(StartsWith("File::open \"/"), HasSubstr("/a\\nb\": No such file")));
  EXPECT_EQ(CO_CODE_OF(File::open(directory.get_path())), std::errc::is_a_directory);
  EXPECT_THAT(CO_MESSAGE_OF(File::open(path, {.truncate = true})), HasSubstr("require write"));
  EXPECT_THAT(CO_MESSAGE_OF(File::open(path, {.read = false})), HasSubstr("must set read"));

  File file = co_await File::open(path);
  EXPECT_THAT([&] { return file.write_at(0, "x"); },
              ThrowsMessage<std::logic_error>(HasSubstr("data\" must be opened with write")));
  EXPECT_THAT([&] { return file.read_at(UINT64_MAX, 1); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("offset (18446744073709551615)")));
  File log = co_await File::open(path, {.write = true, .append = true});
  EXPECT_THAT([&] { return log.write_at(0, "x"); },
              ThrowsMessage<std::logic_error>(HasSubstr("without append")));
  EXPECT_THAT([] { return File().size(); }, ThrowsMessage<std::logic_error>(HasSubstr("empty")));
  {
    const Task<std::uint64_t> pending = file.size();
    EXPECT_THAT([&] { return file.release(); },
                ThrowsMessage<std::logic_error>(HasSubstr("has not ended")));
  }
  co_await file.close();
  co_await file.close();
  EXPECT_EQ(file.native_handle(), -1);
  EXPECT_EQ(CO_CODE_OF(file.read_at(0, 1)), Errc::closed);
  EXPECT_EQ(load_contents(path), "old");
}

EVCO_TEST(File, FailedWriteFailsLaterModifications) {
  File file = co_await File::open("/dev/full", {.write = true});
  EXPECT_THAT(CO_MESSAGE_OF(file.write_at(0, "x")),
              StartsWith("File::write_at \"/dev/full\": No space"));
  EXPECT_EQ(CO_CODE_OF(file.write_at(0, "")), std::errc::no_space_on_device);
  EXPECT_EQ(CO_CODE_OF(file.sync()), std::errc::no_space_on_device);
  EXPECT_EQ(CO_CODE_OF(file.close()), std::errc::no_space_on_device);
  EXPECT_EQ(CO_CODE_OF(file.close()), std::errc::no_space_on_device);
}

EVCO_TEST(File, FailedSyncFailsConcurrentAndLaterSyncs) {
  const ScratchDirectory directory;
  File file = co_await File::open(directory.create_file("data", "old"), {.write = true});
  fail_next_fsync();
  const auto [first, second] = co_await when_all(as_result(file.sync()), as_result(file.sync()));
  EXPECT_EQ(first.error(), std::errc::io_error);
  EXPECT_EQ(second.error(), std::errc::io_error);
  EXPECT_EQ(CO_CODE_OF(file.sync()), std::errc::io_error);
  EXPECT_EQ(CO_CODE_OF(file.write_at(0, "new")), std::errc::io_error);
  EXPECT_EQ(co_await file.read_at(0, 3), "old");
}

EVCO_TEST(File, FirstSyncOfCreatedFileSyncsDirectory) {
  const ScratchDirectory directory;
  File file = co_await File::open(directory / "data", {.write = true, .create = true});
  const int initial_count = fsync_count;
  co_await file.sync();
  EXPECT_EQ(fsync_count, initial_count + 2);
  co_await file.sync();
  EXPECT_EQ(fsync_count, initial_count + 3);
}

EVCO_REAL_TIME_TEST(File, ConcurrentAppendsFromTwoLoopsAreAllWritten) {
  const ScratchDirectory directory;
  File file = co_await File::open(directory / "log", {.append = true, .create = true});
  co_await with_task_group([&](TaskGroup& group) {
    for (std::size_t index = 0; index < 100; ++index) {
      group.spawn_on(Loop::current()->runtime().loop(index % 2), file.append("record\n"));
    }
  });
  EXPECT_EQ(co_await file.size(), 700);
}

EVCO_REAL_TIME_TEST(File, CloseDuringReadsOnAnotherLoopFailsThemAsClosed) {
  const ScratchDirectory directory;
  File file = co_await File::open(directory.create_file("data", "contents"));
  auto reader = Loop::current()->runtime().loop(1).spawn([&]() -> Task<> {
    for (;;) EXPECT_EQ(co_await file.read_at(0, 8), "contents");
  });
  co_await sleep_for(2ms);
  co_await file.close();
  EXPECT_EQ(CO_CODE_OF(std::move(reader)), Errc::closed);
}

TEST(File, DestroyedBeforeItsOperationCompletesItAndCloses) {
  const ScratchDirectory directory;
  int descriptor = -1;
  Runtime runtime({.threads = 1});
  runtime.block_on([&]() -> Task<> {
    File file = co_await File::open(directory / "data", {.write = true, .create = true});
    descriptor = file.native_handle();
    Task<> write = file.write_at(0, std::string_view(std::string(100, 'x')));
    file = {};
    co_await write;
  });
  runtime.stop();
  EXPECT_EQ(load_contents(directory / "data"), std::string(100, 'x'));
  EXPECT_EQ(fcntl(descriptor, F_GETFD), -1);
}

EVCO_TEST(ReadFile, AnySizeReturnsAllBytes) {
  const ScratchDirectory directory;
  for (const std::size_t size : {0, 1, 4096, 17 << 20}) {
    const std::string contents = make_random_bytes(size);
    EXPECT_TRUE(co_await read_file(directory.create_file("data", contents), size) == contents);
  }
}

EVCO_TEST(ReadFile, WrongReportedSizeReturnsAllBytes) {
  EXPECT_EQ(co_await read_file("/proc/self/cmdline"), load_contents("/proc/self/cmdline"));
  const std::string mappings = co_await read_file("/proc/self/smaps");
  EXPECT_GT(mappings.size(), 8192);
  EXPECT_THAT(mappings, HasSubstr("[stack]"));
}

EVCO_TEST(ReadFile, ContentsOverLimitThrowErrorNamingIt) {
  const ScratchDirectory directory;
  EXPECT_THAT(CO_MESSAGE_OF(read_file(directory.create_file("data", "12345"), 4)),
              AllOf(StartsWith("read_file"), HasSubstr("/data"), HasSubstr("max_bytes (4)")));
  EXPECT_EQ(CO_CODE_OF(read_file("/dev/zero", 100'000)), std::errc::file_too_large);
  fs::resize_file(directory / "data", kDefaultMaxFileBytes + 1);
  EXPECT_EQ(CO_CODE_OF(read_file(directory / "data")), std::errc::file_too_large);
}

EVCO_REAL_TIME_TEST(ReadFile, FifoWaitsForWriterAndCanBeCancelled) {
  const ScratchDirectory directory;
  const fs::path path = directory / "fifo";
  CO_ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  EXPECT_FALSE(co_await try_with_timeout(10ms, read_file(path)));
  const std::string contents = make_random_bytes(300'000);
  const std::jthread writer([&] { std::ofstream(path) << contents; });
  EXPECT_TRUE(co_await read_file(path) == contents);
}

EVCO_TEST(WriteFile, ExistingFileKeepsModeOwnerAndSymlink) {
  const ScratchDirectory directory;
  const fs::path path = directory.create_file("data", "old contents");
  const uid_t owner = geteuid() == 0 && chown(path.c_str(), 1, 1) == 0 ? 1 : geteuid();
  chmod(path.c_str(), 0773);
  fs::create_symlink("data", directory / "link");
  const int initial_count = fsync_count;
  co_await write_file(directory / "link", "new");
  EXPECT_EQ(fsync_count, initial_count + 2) << "the file and the directory";
  EXPECT_EQ(load_contents(path), "new");
  struct stat status{};
  stat(path.c_str(), &status);
  EXPECT_EQ(status.st_mode & ALLPERMS, 0773);
  EXPECT_EQ(status.st_uid, owner);
  EXPECT_TRUE(fs::is_symlink(directory / "link"));
  EXPECT_EQ(count_directory_entries(directory.get_path()), 2);
}

TEST(WriteFile, ExistingFileKeepsAccessControlList) {
  const ScratchDirectory directory;
  const fs::path path = directory.create_file("data", "old");
  // The version, then a tag with permissions and an ID for: owner, one user, group, mask, others.
  const std::array<std::uint32_t, 11> acl{2,   0x60001, ~0U, 0x60002, getuid(), 0x4,
                                          ~0U, 0x60010, ~0U, 0x20,    ~0U};
  const char* const name = "system.posix_acl_access";
  if (setxattr(path.c_str(), name, acl.data(), sizeof(acl), 0) != 0) {
    GTEST_SKIP() << "the file system lacks ACLs";
  }
  Runtime({.threads = 1}).block_on(write_file(path, "new"));
  std::array<std::uint32_t, 11> kept{};
  getxattr(path.c_str(), name, kept.data(), sizeof(kept));
  EXPECT_EQ(kept, acl);
}

TEST(WriteFile, ExistingFileKeepsExtendedAttributes) {
  const ScratchDirectory directory;
  const fs::path path = directory.create_file("data", "old");
  const std::array names{"user.first", "user.second"};
  for (const char* const name : names) {
    if (setxattr(path.c_str(), name, "value", 5, 0) != 0) {
      GTEST_SKIP() << "the file system lacks extended attributes";
    }
  }
  Runtime({.threads = 1}).block_on(write_file(path, "new"));
  for (const char* const name : names) {
    std::string kept(5, '\0');
    EXPECT_EQ(getxattr(path.c_str(), name, kept.data(), kept.size()), 5) << name;
    EXPECT_EQ(kept, "value");
  }
}

EVCO_TEST(WriteFile, MissingFileIsCreated) {
  const ScratchDirectory directory;
  const fs::path path = directory / std::string(255, 'n');
  co_await write_file(path, "secret", {.permissions = fs::perms::owner_read});
  EXPECT_EQ(load_contents(path), "secret");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read);
  fs::create_symlink("target", directory / "link");
  co_await write_file(directory / "link", "linked");
  EXPECT_EQ(load_contents(directory / "target"), "linked");
}

EVCO_TEST(WriteFile, FailureLeavesOldFileAndNoTemporaryFile) {
  const ScratchDirectory directory;
  const fs::path path = directory.create_file("data", "old");
  fail_next_fsync();
  EXPECT_EQ(CO_CODE_OF(write_file(path, "new")), std::errc::io_error);
  EXPECT_EQ(load_contents(path), "old");
  EXPECT_EQ(count_directory_entries(directory.get_path()), 1);

  mkfifo((directory / "fifo").c_str(), 0600);
  EXPECT_THAT(CO_MESSAGE_OF(write_file(directory / "fifo", "x")), HasSubstr("not a regular file"));
  EXPECT_EQ(CO_CODE_OF(write_file(directory.get_path(), "x")), std::errc::is_a_directory);
  EXPECT_EQ(CO_CODE_OF(write_file(directory / "a/b", "x")), std::errc::no_such_file_or_directory);
  EXPECT_EQ(CO_CODE_OF(write_file("", "x")), std::errc::no_such_file_or_directory);
  fs::create_symlink("cycle", directory / "cycle");
  EXPECT_EQ(CO_CODE_OF(write_file(directory / "cycle", "x")),
            std::errc::too_many_symbolic_link_levels);
}

TEST(WriteFile, KilledProcessLeavesOldOrNewContents) {
  const ScratchDirectory directory;
  const std::array versions{std::string(500'000, 'a'), std::string(300'000, 'b')};
  const fs::path path = directory.create_file("data", versions[0]);
  for (int round = 0; round < 20; ++round) {
    std::array<int, 2> ready{};
    ASSERT_EQ(pipe(ready.data()), 0);
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) {
      alarm(60);
      Runtime runtime({.threads = 1});
      for (std::size_t index = 0;; ++index) {
        runtime.block_on(write_file(path, versions[index % 2]));
        if (index == 0) close(ready[1]);
      }
    }
    close(ready[1]);
    char byte = 0;
    EXPECT_EQ(read(ready[0], &byte, 1), 0);
    close(ready[0]);
    std::this_thread::sleep_for(round * 150us);
    kill(child, SIGKILL);
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_EQ(WTERMSIG(status), SIGKILL);
    const std::string contents = load_contents(path);
    EXPECT_TRUE(contents == versions[0] || contents == versions[1]) << contents.size();
  }
}

EVCO_TEST(Filesystem, DirectoryOperationsTakeEffect) {
  const ScratchDirectory directory;
  EXPECT_TRUE(co_await evco::create_directories(directory / "b/c"));
  EXPECT_FALSE(co_await evco::create_directories(directory / "b/c"));
  co_await rename_file(directory.create_file("z", "123"), directory / "a");
  fs::create_symlink("a", directory / "c");

  const auto entries = co_await list_directory(directory.get_path(), 3);
  CO_ASSERT_EQ(entries.size(), 3);
  EXPECT_EQ(entries[0].path(), directory / "a");
  EXPECT_TRUE(entries[1].is_directory());
  EXPECT_TRUE(entries[2].is_symlink());
  EXPECT_THAT(CO_MESSAGE_OF(list_directory(directory.get_path(), 2)),
              HasSubstr("max_entry_count (2)"));

  const FileStatus status = co_await get_file_status(directory / "c");
  EXPECT_TRUE(fs::is_regular_file(status));
  EXPECT_EQ(status.size, 3);
  EXPECT_EQ(status.permissions(), fs::status(directory / "a").permissions());
  EXPECT_EQ(status.last_write_time,
            std::chrono::file_clock::to_sys(fs::last_write_time(directory / "a")));
  EXPECT_TRUE(
      fs::is_symlink(co_await get_file_status(directory / "c", {.follow_symlinks = false})));

  EXPECT_TRUE(co_await remove_file(directory / "a"));
  EXPECT_FALSE(co_await remove_file(directory / "a"));
  EXPECT_FALSE((co_await get_file_status(directory / "a")).exists());
}

EVCO_TEST(Filesystem, ErrorsNameOperationAndPath) {
  const ScratchDirectory directory;
  const std::string file = directory.create_file("file", "");
  const std::string missing = directory / "missing";
  EXPECT_THAT(CO_MESSAGE_OF(read_file(missing)), StartsWith("read_file \"" + missing));
  EXPECT_THAT(CO_MESSAGE_OF(list_directory(file)), StartsWith("list_directory \"" + file));
  EXPECT_THAT(CO_MESSAGE_OF(evco::create_directories(file)),
              StartsWith("create_directories \"" + file));
  EXPECT_THAT(CO_MESSAGE_OF(rename_file(missing, file)),
              StartsWith("rename_file \"" + missing + "\" to \"" + file));
  EXPECT_EQ(CO_CODE_OF(remove_file(directory.get_path())), std::errc::directory_not_empty);
  EXPECT_EQ(CO_CODE_OF(get_file_status(directory / std::string(300, 'n'))),
            std::errc::filename_too_long);
}

EVCO_TEST(Filesystem, PathWithNulIsRefused) {
  const ScratchDirectory directory;
  const fs::path file = directory.create_file("file", "old");
  const std::string path = file.native() + '\0' + ".txt";
  const auto names_nul = HasSubstr("must not contain NUL");
  EXPECT_THAT(CO_MESSAGE_OF(File::open(path)), names_nul);
  EXPECT_THAT(CO_MESSAGE_OF(read_file(path)), names_nul);
  EXPECT_THAT(CO_MESSAGE_OF(write_file(path, "new")), names_nul);
  EXPECT_THAT(CO_MESSAGE_OF(list_directory(path)), names_nul);
  EXPECT_THAT(CO_MESSAGE_OF(get_file_status(path)), names_nul);
  EXPECT_THAT(CO_MESSAGE_OF(evco::create_directories(path)), names_nul);
  EXPECT_THAT(CO_MESSAGE_OF(rename_file(path, directory / "other")), names_nul);
  EXPECT_THAT(CO_MESSAGE_OF(rename_file(file, path)), names_nul);
  EXPECT_THAT(CO_MESSAGE_OF(remove_file(path)), names_nul);
  EXPECT_EQ(load_contents(file), "old");
}

}  // namespace
}  // namespace evco::test
