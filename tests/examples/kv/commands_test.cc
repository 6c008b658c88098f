// SET's options and key expiry, in virtual time.

#include <evco/evco.h>
#include <evco/examples/kv/batch.h>
#include <evco/runtime/testing/gtest.h>

#include <algorithm>
#include <chrono>
#include <format>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace evco::test {
namespace {

using namespace std::chrono_literals;

/// Executes inline commands and returns their replies, each followed by a space, with no CRLF.
std::string execute_inline(kv::Store& store, std::string_view commands) {
  kv::Parser parser;
  kv::Encoder encoder;
  std::string output;
  const kv::Batch batch = kv::execute_batch(store, parser, commands);
  for (const kv::Reply& reply : batch.replies) {
    const auto [header, body, trailer] = encoder.encode(reply);
    output.append(body.empty() ? header.substr(0, header.size() - 2) : body).append(" ");
  }
  return output;
}

TEST(KvSet, NxAndXxDependOnExistence) {
  kv::Store store;
  EXPECT_EQ(execute_inline(store, "SET a 1 XX\nSET a 2 nx\nSET a 3 NX\nGET a\nSET a 4 XX\nGET a\n"),
            "$-1 +OK $-1 2 +OK 4 ");
}

TEST(KvSet, GetOptionReturnsOldValue) {
  kv::Store store;
  EXPECT_EQ(execute_inline(store, "SET a 1 GET\nSET a 2 GET\nSET a 3 NX GET\nGET a\n"),
            "$-1 1 2 2 ");
}

TEST(KvSet, InvalidOptionsLeaveKeyUnset) {
  kv::Store store;
  for (const char* options : {"NX XX", "EX", "EX 1 PX 1", "KEEPTTL EX 1", "EX 1 KEEPTTL"}) {
    EXPECT_EQ(execute_inline(store, std::format("SET a 1 {}\nGET a\n", options)),
              "syntax error $-1 ");
  }
  for (const char* options : {"EX 0", "PX -1", "EX 9223372036854776", "PX 9223372036854775807"}) {
    EXPECT_EQ(execute_inline(store, std::format("SET a 1 {}\nGET a\n", options)),
              "invalid expire time in 'set' command $-1 ");
  }
}

EVCO_TEST(KvExpiry, ExpiredKeyIsMissingForEveryCommand) {
  const auto store = std::make_unique<kv::Store>();
  for (const char key : std::string_view("abcdef")) {
    EXPECT_EQ(execute_inline(*store, std::format("SET {} 7 EX 10\n", key)), "+OK ");
  }
  co_await sleep_for(8400ms);
  EXPECT_EQ(execute_inline(*store, "GET a\nTTL a\nPTTL a\n"), "7 :2 :1600 ");
  co_await sleep_for(1601ms);
  EXPECT_EQ(execute_inline(*store, "GET a\nTTL b\nDEL c\nINCR d\nTTL d\nSET e 1 NX\nEXPIRE f 5\n"),
            "$-1 :-2 :0 :1 :-1 +OK :0 ");
}

EVCO_TEST(KvExpiry, SetClearsExpiryAndIncrRetainsIt) {
  const auto store = std::make_unique<kv::Store>();
  EXPECT_EQ(execute_inline(*store, "SET a 1 PX 5000\nINCR a\nSET a 3 KEEPTTL\nTTL a\n"),
            "+OK :2 +OK :5 ");
  EXPECT_EQ(execute_inline(*store, "SET a 4\nTTL a\n"), "+OK :-1 ");
  co_await try_with_timeout(6s, store->reclaim_expired_keys());
  EXPECT_EQ(execute_inline(*store, "GET a\n"), "4 ");
}

EVCO_TEST(KvExpiry, ExpireAppliesConditionsAndDeletesOnPastTime) {
  const auto store = std::make_unique<kv::Store>();
  EXPECT_EQ(execute_inline(*store, "SET a 1\nEXPIRE a 9 XX\nEXPIRE a 9 GT\nEXPIRE a 9 NX\n"),
            "+OK :0 :0 :1 ");
  EXPECT_EQ(execute_inline(*store, "EXPIRE a 5 NX\nEXPIRE a 20 LT\nPEXPIRE a 20000 GT\nTTL a\n"),
            ":0 :0 :1 :20 ");
  EXPECT_EQ(execute_inline(*store, "EXPIRE a 0\nGET a\n"), ":1 $-1 ");
  co_return;
}

EVCO_TEST(KvExpiry, ExpiredKeysAreFreedWithoutAccess) {
  constexpr int kKeyCount = 10'000;  // More than one scan erases.
  const auto store = std::make_unique<kv::Store>();
  std::vector<std::weak_ptr<const std::string>> values;
  for (int index = 0; index < kKeyCount; ++index) {
    const std::string key = std::to_string(index);
    execute_inline(*store, "SET " + key + " x EX 1\n");
    values.push_back(store->lock_key(key).entry->second.value);
  }
  const auto count_freed = [&] {
    return std::ranges::count_if(values, [](const auto& value) { return value.expired(); });
  };
  co_await try_with_timeout(950ms, store->reclaim_expired_keys());
  EXPECT_EQ(count_freed(), 0);
  co_await try_with_timeout(150ms, store->reclaim_expired_keys());
  EXPECT_EQ(count_freed(), kKeyCount);
}

}  // namespace
}  // namespace evco::test
