#include <evco/docs/samples/postgres/postgres.h>
#include <evco/tests/samples/postgres_server.h>
#include <evco/tests/support/wait.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <format>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

namespace evco::test {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr const char* kLongStatement = "SELECT pg_sleep(600)";

/// Returns the first column of the first row, or an empty string if there is no row.
Task<std::string> query_value(postgres::ConnectionPool pool, std::string statement,
                              std::vector<std::string> parameters = {}) {
  const postgres::QueryResult rows =
      co_await with_timeout(kWaitTimeout, postgres::run_query(pool, statement, parameters));
  if (PQntuples(rows.get()) == 0) co_return "";
  co_return PQgetvalue(rows.get(), 0, 0);
}

template <typename T>
Task<T> await_handle(JoinHandle<T>& handle) {
  co_return co_await handle;
}

class PostgresRecipe : public ::testing::Test {
 protected:
  static void SetUpTestSuite() { server_.emplace(); }
  static void TearDownTestSuite() { server_.reset(); }

  static postgres::ConnectionPool make_pool(std::size_t max_size) {
    return postgres::make_pool(server_->get_connection_string(), {.max_size = max_size});
  }

  std::string query(const std::string& statement, std::vector<std::string> parameters = {}) {
    return runtime_.block_on(query_value(pool_, statement, std::move(parameters)));
  }

  std::string get_backend_pid() { return query("SELECT pg_backend_pid()"); }

  void expect_error(const std::string& statement, const std::string& expected_text) {
    EXPECT_THAT([&] { query(statement); },
                ThrowsMessage<std::runtime_error>(HasSubstr(expected_text)));
  }

  /// Waits until the server runs `kLongStatement` on `expected_count` connections.
  bool wait_for_long_statements(int expected_count) {
    const postgres::ConnectionPool pool = make_pool(1);
    return wait_until([&] {
      return runtime_.block_on(query_value(
                 pool, "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")) ==
             std::to_string(expected_count);
    });
  }

  /// Runs 100 queries on two loops, checks their results, and returns the backends' process IDs.
  std::set<std::string> run_concurrent_queries(const postgres::ConnectionPool& pool) {
    std::vector<JoinHandle<std::string>> handles;
    handles.reserve(100);
    for (int index = 0; index < 100; ++index) {
      handles.push_back(runtime_.loop(index % 2).spawn(query_value(
          pool, "SELECT $1::int * 2 || ' ' || pg_backend_pid()", {std::to_string(index)})));
    }
    std::set<std::string> pids;
    for (int index = 0; index < 100; ++index) {
      const std::string row = runtime_.block_on(await_handle(handles[index]));
      EXPECT_EQ(std::stoi(row), index * 2);
      pids.insert(row.substr(row.find(' ') + 1));
    }
    return pids;
  }

  static inline std::optional<PostgresServer> server_;
  Runtime runtime_{{.threads = 2}};
  postgres::ConnectionPool pool_ = make_pool(1);
};

TEST_F(PostgresRecipe, QueriesAfterRestartSucceedOnNewConnections) {
  const postgres::ConnectionPool pool = make_pool(4);
  const std::set<std::string> old_pids = run_concurrent_queries(pool);
  EXPECT_LE(old_pids.size(), 4U);
  query("CREATE TABLE users AS SELECT 7 AS id, 'Ada' AS name");
  JoinHandle<std::string> interrupted = runtime_.spawn(query_value(pool_, kLongStatement));
  ASSERT_TRUE(wait_for_long_statements(1));

  server_->stop();
  EXPECT_THAT([&] { runtime_.block_on(await_handle(interrupted)); },
              ThrowsMessage<std::runtime_error>(HasSubstr("terminating connection")));
  expect_error("SELECT 1", "Connection refused");
  server_->start();

  ASSERT_EQ(pool.get_idle_count(), old_pids.size());
  for (const std::string& pid : run_concurrent_queries(pool)) EXPECT_FALSE(old_pids.contains(pid));
  EXPECT_EQ(runtime_.block_on(postgres::get_user_name(pool, 7)), "Ada");
  EXPECT_THROW(runtime_.block_on(postgres::get_user_name(pool, 8)), std::out_of_range);
}

TEST_F(PostgresRecipe, CancelledQueryEndsOnServerAndDiscardsConnection) {
  const std::string old_pid = get_backend_pid();
  JoinHandle<std::string> handle = runtime_.spawn(query_value(pool_, kLongStatement));
  ASSERT_TRUE(wait_for_long_statements(1));
  handle.cancel();
  EXPECT_TRUE(wait_for_long_statements(0));
  EXPECT_NE(get_backend_pid(), old_pid);
}

TEST_F(PostgresRecipe, TimedOutQueryDoesNotAffectNextQuery) {
  get_backend_pid();
  EXPECT_THROW(runtime_.block_on(with_timeout(50ms, query_value(pool_, kLongStatement))), TimedOut);
  EXPECT_EQ(query("SELECT 2"), "2");
  EXPECT_TRUE(wait_for_long_statements(0));
}

TEST_F(PostgresRecipe, ConnectToUnresponsiveServerTimesOut) {
  const auto query_listener = []() -> Task<> {
    const Listener listener = Listener::bind("127.0.0.1:0");
    const std::string address =
        std::format("host=127.0.0.1 port={}", listener.local_address().port());
    co_await with_timeout(100ms, postgres::run_query(postgres::make_pool(address), "SELECT 1"));
  };
  EXPECT_THROW(runtime_.block_on(query_listener()), TimedOut);
}

TEST_F(PostgresRecipe, ConnectWithInvalidSettingThrowsLibpqMessage) {
  pool_ = postgres::make_pool(server_->get_connection_string() + " password=wrong");
  expect_error("SELECT 1", "password authentication failed");
  pool_ = postgres::make_pool(server_->get_connection_string() + " colour=red");
  expect_error("SELECT 1", "invalid connection option \"colour\"");
}

TEST_F(PostgresRecipe, SqlErrorKeepsConnection) {
  const std::string pid = get_backend_pid();
  expect_error("SELECT 1 / 0", "division by zero");
  EXPECT_EQ(get_backend_pid(), pid);
}

TEST_F(PostgresRecipe, OpenTransactionOrCopyDiscardsConnection) {
  query("BEGIN");
  EXPECT_EQ(pool_.get_idle_count(), 0U);
  expect_error("COPY (SELECT 1) TO STDOUT", "must not COPY");
  EXPECT_EQ(pool_.get_idle_count(), 0U);
}

TEST_F(PostgresRecipe, ParameterLargerThanSocketBufferIsIntact) {
  const std::string text = std::string(16 << 20, 'a') + "z";
  EXPECT_TRUE(query("SELECT $1::text", {text}) == text);
}

TEST_F(PostgresRecipe, ParameterWithNulThrows) {
  const std::vector<std::string> parameters{std::string("a\0b", 3)};
  EXPECT_THAT([&] { query("SELECT $1::text", parameters); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("parameters[0] contains NUL")));
}

}  // namespace
}  // namespace evco::test
