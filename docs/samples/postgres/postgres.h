// PostgreSQL queries through libpq and evco::Pool. docs/cookbook.md explains the code.

#pragma once

#include <evco/evco.h>
#include <postgresql/libpq-fe.h>

#include <memory>
#include <string>
#include <vector>

namespace postgres {

using Connection = std::unique_ptr<PGconn, decltype(&PQfinish)>;
using QueryResult = std::unique_ptr<PGresult, decltype(&PQclear)>;
using ConnectionPool = evco::Pool<Connection>;

/// Returns a pool that connects on demand with a libpq connection string or URI.
ConnectionPool make_pool(std::string connection_string, const evco::PoolOptions& options = {});

/// Runs one statement, in which $1, $2, ... are the `parameters`.
///
/// Throws: std::runtime_error with libpq's message if the statement or the connection fails, or if
/// the statement is a COPY to or from the client. std::invalid_argument if a string contains NUL.
/// Cancellation: leaves `connection` busy. Destroying it then ends the statement on the server.
evco::Task<QueryResult> execute_statement(Connection& connection, std::string statement,
                                          std::vector<std::string> parameters = {});

/// The same on a connection from `pool`. Also throws what connecting throws.
///
/// Cancellation: discards the connection. A statement that was sent may have been committed.
evco::Task<QueryResult> run_query(ConnectionPool pool, std::string statement,
                                  std::vector<std::string> parameters = {});

/// An example of a caller, with a timeout of 2 s.
evco::Task<std::string> get_user_name(ConnectionPool pool, int user_id);

}  // namespace postgres
