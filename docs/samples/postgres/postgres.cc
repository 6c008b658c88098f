#include <evco/docs/samples/postgres/postgres.h>
#include <poll.h>

#include <chrono>
#include <format>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace postgres {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

[[noreturn]] void throw_error(std::string_view operation, std::string_view message) {
  if (message.ends_with('\n')) message.remove_suffix(1);
  throw std::runtime_error(std::format("{}: {}", operation, message));
}

/// libpq would truncate `text` at a NUL.
const char* to_c_string(const std::string& text, std::string_view name) {
  if (const std::size_t index = text.find('\0'); index != std::string::npos) {
    throw std::invalid_argument(std::format("postgres: {} contains NUL at index {}", name, index));
  }
  return text.c_str();
}

void consume_input(PGconn* connection) {
  if (PQconsumeInput(connection) == 0) throw_error("PQconsumeInput", PQerrorMessage(connection));
}

void queue_statement(PGconn* connection, const std::string& statement,
                     const std::vector<std::string>& parameters) {
  std::vector<const char*> values;
  values.reserve(parameters.size());
  for (const std::string& parameter : parameters) {
    values.push_back(to_c_string(parameter, std::format("parameters[{}]", values.size())));
  }
  if (PQsendQueryParams(connection, to_c_string(statement, "statement"), std::ssize(values),
                        nullptr, values.data(), nullptr, nullptr, 0) == 0) {
    throw_error("PQsendQueryParams", PQerrorMessage(connection));
  }
}

// [io]
evco::Task<> flush_output(PGconn* connection) {
  while (const int status = PQflush(connection)) {
    if (status < 0) throw_error("PQflush", PQerrorMessage(connection));
    const int socket = PQsocket(connection);  // The server may be blocked in a write.
    co_await evco::when_any(evco::wait_readable(socket), evco::wait_writable(socket));
    consume_input(connection);
  }
}

evco::Task<QueryResult> receive_result(PGconn* connection) {
  while (PQisBusy(connection) != 0) {
    co_await evco::wait_readable(PQsocket(connection));
    consume_input(connection);
  }
  co_return QueryResult(PQgetResult(connection), PQclear);
}
// [/io]

// [connect]
evco::Task<Connection> open_connection(std::string connection_string) {
  Connection connection = co_await evco::run_blocking([&] {  // It reads files and resolves a name.
    return Connection(PQconnectStart(connection_string.c_str()), PQfinish);
  });
  PGconn* const handle = connection.get();
  for (auto state = PGRES_POLLING_WRITING; state != PGRES_POLLING_OK;) {
    if (PQstatus(handle) == CONNECTION_BAD) throw_error("connect", PQerrorMessage(handle));
    if (state == PGRES_POLLING_READING) {
      co_await evco::wait_readable(PQsocket(handle));
    } else {
      co_await evco::wait_writable(PQsocket(handle));
    }
    state = PQconnectPoll(handle);
  }
  if (PQsetnonblocking(handle, 1) != 0) throw_error("PQsetnonblocking", PQerrorMessage(handle));
  // The server then aborts a running statement within 250 ms of the connection's closing.
  co_await execute_statement(connection, "SET client_connection_check_interval = 250");
  co_return std::move(connection);
}
// [/connect]

// [pool]
bool is_reusable(const Connection& connection) {
  pollfd input{.fd = PQsocket(connection.get()), .events = POLLIN, .revents = 0};
  // An idle connection is readable once the server has closed it.
  return PQtransactionStatus(connection.get()) == PQTRANS_IDLE && poll(&input, 1, 0) == 0;
}
// [/pool]

}  // namespace

evco::Task<QueryResult> execute_statement(Connection& connection, std::string statement,
                                          std::vector<std::string> parameters) {
  queue_statement(connection.get(), statement, parameters);
  co_await flush_output(connection.get());
  QueryResult last_result(nullptr, PQclear);
  // The connection accepts another statement only after PQgetResult has returned null.
  while (QueryResult result = co_await receive_result(connection.get())) {
    const ExecStatusType status = PQresultStatus(result.get());
    if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH) {
      throw_error("execute_statement", "statement must not COPY to or from the client");
    }
    last_result = std::move(result);
  }
  if (PQresultStatus(last_result.get()) == PGRES_FATAL_ERROR) {
    throw_error("execute_statement", PQresultErrorMessage(last_result.get()));
  }
  co_return std::move(last_result);
}

// [query]
ConnectionPool make_pool(std::string connection_string, const evco::PoolOptions& options) {
  return ConnectionPool([=] { return open_connection(connection_string); }, options, is_reusable);
}

evco::Task<QueryResult> run_query(ConnectionPool pool, std::string statement,
                                  std::vector<std::string> parameters) {
  auto lease = co_await pool.acquire();
  auto result = co_await evco::as_result(  // Cancelled passes through, and discards the lease.
      execute_statement(*lease, std::move(statement), std::move(parameters)));
  if (!is_reusable(*lease)) lease.discard();
  lease.release();  // Before value() throws, so that an SQL error costs no connection.
  co_return std::move(result).value();
}
// [/query]

// [use]
evco::Task<std::string> get_user_name(ConnectionPool pool, int user_id) {
  const QueryResult rows = co_await evco::with_timeout(
      2s, run_query(pool, "SELECT name FROM users WHERE id = $1", {std::to_string(user_id)}));
  if (PQntuples(rows.get()) == 0) throw std::out_of_range(std::format("no user {}", user_id));
  co_return PQgetvalue(rows.get(), 0, 0);
}
// [/use]

}  // namespace postgres
