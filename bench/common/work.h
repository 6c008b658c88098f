#pragma once

#include <string>
#include <string_view>

namespace bench {

/// Returns the reply of the mode `work`, with its "\n", to a line that starts with a number N.
///
/// Runs N times a fixed computation that takes about a microsecond at 3 GHz. The reply is its
/// result, so the client can verify that the work was done.
///
/// Throws: std::invalid_argument unless N is from 0 to 1,000,000.
std::string compute_work_reply(std::string_view line);

}  // namespace bench
