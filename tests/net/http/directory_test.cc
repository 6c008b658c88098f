#include <evco/tests/net/http/support.h>
#include <evco/tests/net/http/test_directory.h>
#include <evco/tests/net/support.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace evco::http {
namespace {

constexpr const char* kFileDate = "Sun, 06 Nov 1994 08:49:37 GMT";
constexpr const char* kEarlierDate = "Sun, 06 Nov 1994 08:49:36 GMT";
constexpr std::time_t kFileTime = 784'111'777;

/// A directory that is mounted at "/static", beside a file that must be unreachable.
struct ServedDirectory {
  explicit ServedDirectory(DirectoryOptions options = {}) {
    directory.write_file("secret", "secret");
    directory.write_file("root/digits.txt", "0123456789");
    const std::array<timespec, 2> times{{{kFileTime, 0}, {kFileTime, 0}}};
    EXPECT_EQ(::utimensat(AT_FDCWD, (root / "digits.txt").c_str(), times.data(), 0), 0);
    router.mount("/static", serve_directory(root, std::move(options)));
  }

  Task<test::ReceivedResponse> fetch(std::string_view target, Headers headers = {},
                                     Method method = Method::kGet) const {
    return test::get_http_protocols().front().fetch(
        router, Request(method, target, std::move(headers)), {});
  }

  const test::TestDirectory directory;
  const std::filesystem::path root = directory.get_path() / "root";
  Router router;
};

EVCO_REAL_TIME_TEST(ServeDirectory, FileHasItsContentTypeAndValidators) {
  const ServedDirectory served;
  auto response = co_await served.fetch("/static/digits.txt");
  EXPECT_EQ(response.body, "0123456789");
  EXPECT_EQ(response.get_header("Content-Type"), "text/plain; charset=utf-8");
  EXPECT_EQ(response.get_header("Last-Modified"), kFileDate);
  EXPECT_EQ(response.get_header("Cache-Control"), "no-cache");
  const std::string old_tag = response.get_header("ETag");

  served.directory.write_file("root/digits.txt", "9876543210");
  response = co_await served.fetch("/static/digits.txt", {}, Method::kHead);
  EXPECT_EQ(response.get_header("Content-Length"), "10");
  EXPECT_NE(response.get_header("ETag"), old_tag);
  response = co_await served.fetch("/static/digits.txt", {}, Method::kPut);
  EXPECT_EQ(response.status, 405);
  EXPECT_EQ(response.get_header("Allow"), "GET, HEAD, OPTIONS");
}

EVCO_REAL_TIME_TEST(ServeDirectory, FilesOfAnySizeAndNameAreServed) {
  const ServedDirectory served;
  for (const std::size_t size : {0, 32'768, 32'769, 300'000}) {
    served.directory.write_file("root/a b%2F", test::get_test_payload(size));
    const auto response = co_await served.fetch("/static/a%20b%252F");
    EXPECT_EQ(response.status, 200);
    EXPECT_TRUE(response.body == test::get_test_payload(size)) << size;
  }
}

EVCO_REAL_TIME_TEST(ServeDirectory, OnlyVisibleRegularFilesUnderTheRootAreReachable) {
  const ServedDirectory served;
  for (const char* name : {"root/.hidden", "root/.git/config", "root/sub/.env", "root/sub/file"})
    served.directory.write_file(name, "content");
  std::filesystem::create_symlink("../secret", served.root / "relative");
  std::filesystem::create_symlink(served.directory.get_path() / "secret", served.root / "absolute");
  std::filesystem::create_symlink("..", served.root / "parent");
  std::filesystem::create_symlink("cycle", served.root / "cycle");
  std::filesystem::create_symlink("../digits.txt", served.root / "sub/inside");
  EXPECT_EQ(::mkfifo((served.root / "fifo").c_str(), 0600), 0);
  const std::vector<std::string> paths{"../secret",
                                       "%2e%2e/secret",
                                       "..%2fsecret",
                                       "sub%2f..%2f..%2fsecret",
                                       "sub%2ffile",
                                       "relative",
                                       "absolute",
                                       "parent/secret",
                                       "parent",
                                       "cycle",
                                       ".hidden",
                                       "%2Ehidden",
                                       ".git/config",
                                       "sub/.env",
                                       "fifo",
                                       "digits.txt/",
                                       "sub/",
                                       "missing",
                                       std::string(5000, 'a'),
                                       served.directory.get_path() / "secret"};
  for (const std::string& path : paths)
    EXPECT_EQ((co_await served.fetch("/static/" + path)).status, 404) << path;
  EXPECT_EQ((co_await served.fetch("/static/sub/inside")).body, "0123456789");
  EXPECT_EQ(test::get_error_status([] { Request(Method::kGet, "/static/digits.txt%00"); }), 400);
}

EVCO_REAL_TIME_TEST(ServeDirectory, DirectoryRedirectsToItsIndexFile) {
  const ServedDirectory served;
  served.directory.write_file("root/index.html", "top");
  served.directory.write_file("root/a?b/index.html", "nested");
  EXPECT_EQ((co_await served.fetch("/static")).get_header("Location"), "./static/");
  EXPECT_EQ((co_await served.fetch("/static/a%3Fb?q=1")).get_header("Location"), "./a%3Fb/?q=1");
  EXPECT_EQ((co_await served.fetch("/static/")).body, "top");
  EXPECT_EQ((co_await served.fetch("/static/a%3Fb/")).body, "nested");

  const ServedDirectory without_index({.index_file = ""});
  without_index.directory.write_file("root/index.html", "top");
  EXPECT_EQ((co_await without_index.fetch("/static/")).status, 404);
}

EVCO_REAL_TIME_TEST(ServeDirectory, PreconditionsApplyInTheirOrderOfPrecedence) {
  const ServedDirectory served;
  const std::string tag = (co_await served.fetch("/static/digits.txt")).get_header("ETag");
  const std::vector<std::pair<Headers, int>> cases{
      {{{"If-None-Match", "\"x\", W/" + tag}}, 304},
      {{{"If-None-Match", "*"}}, 304},
      {{{"If-None-Match", "\"x\""}, {"If-Modified-Since", kFileDate}}, 200},
      {{{"If-Modified-Since", kFileDate}}, 304},
      {{{"If-Modified-Since", kEarlierDate}}, 200},
      {{{"If-Modified-Since", "tomorrow"}}, 200},
      {{{"If-Match", tag}, {"If-Unmodified-Since", kEarlierDate}}, 200},
      {{{"If-Match", "W/" + tag}, {"If-None-Match", tag}}, 412},
      {{{"If-Unmodified-Since", kEarlierDate}}, 412},
      {{{"If-Unmodified-Since", kFileDate}}, 200},
      {{{"Range", "bytes=1-"}, {"If-None-Match", tag}}, 304},
      {{{"Range", "bytes=1-"}, {"If-Range", tag}}, 206},
      {{{"Range", "bytes=1-"}, {"If-Range", kFileDate}}, 206},
      {{{"Range", "bytes=1-"}, {"If-Range", "W/" + tag}}, 200},
      {{{"Range", "bytes=1-"}, {"If-Range", kEarlierDate}}, 200}};
  for (std::size_t index = 0; index < cases.size(); ++index) {
    const auto response = co_await served.fetch("/static/digits.txt", cases[index].first);
    EXPECT_EQ(response.status, cases[index].second) << index;
  }
}

EVCO_REAL_TIME_TEST(ServeDirectory, RangeIsClampedRejectedOrIgnored) {
  const ServedDirectory served;
  const std::vector<std::pair<const char*, const char*>> cases{
      {"bytes=2-4", "206 bytes 2-4/10 234"},
      {"Bytes=8-", "206 bytes 8-9/10 89"},
      {"bytes=-3", "206 bytes 7-9/10 789"},
      {"bytes=-30", "206 bytes 0-9/10 0123456789"},
      {"bytes=9-99999999999999999999999", "206 bytes 9-9/10 9"},
      {"bytes=10-", "416 bytes */10 Range Not Satisfiable"},
      {"bytes=-0", "416 bytes */10 Range Not Satisfiable"},
      {"bytes=4-2", "200 (none) 0123456789"},
      {"bytes=-", "200 (none) 0123456789"},
      {"bytes=0-1,3-4", "200 (none) 0123456789"},
      {"lines=0-1", "200 (none) 0123456789"}};
  for (const auto& [range, expected] : cases) {
    Headers headers{{"Range", range}};
    const auto response = co_await served.fetch("/static/digits.txt", std::move(headers));
    EXPECT_EQ(std::format("{} {} {}", response.status, response.get_header("Content-Range"),
                          response.body),
              expected);
  }
}

TEST(ServeDirectory, InvalidArgumentIsRejected) {
  const ServedDirectory served;
  EXPECT_THROW(serve_directory(served.root / "missing"), std::system_error);
  EXPECT_THROW(serve_directory(served.root / "digits.txt"), std::system_error);
  EXPECT_THROW(serve_directory(""), std::invalid_argument);
  EXPECT_THROW(serve_directory(served.root, {.index_file = "../secret"}), std::invalid_argument);
  EXPECT_THROW(serve_directory(served.root, {.cache_control = "a\r\nb"}), std::invalid_argument);
}

TEST(ParseDate, AllThreeFormatsAreAccepted) {
  const std::chrono::sys_seconds expected{std::chrono::seconds(kFileTime)};
  for (const char* text : {kFileDate, "Sunday, 06-Nov-94 08:49:37 GMT", "Sun Nov  6 08:49:37 1994"})
    EXPECT_TRUE(parse_date(text) == expected) << text;
  for (const char* text : {"", "Sun, 31 Nov 1994 08:49:37 GMT", "Sun, 06 ovD 1994 08:49:37 GMT",
                           "Sun, 06 Nov 1994 24:49:37 GMT", "Sun, 06 Nov 1994 08:49:37 PST"})
    EXPECT_FALSE(parse_date(text).has_value()) << text;
}

}  // namespace
}  // namespace evco::http
