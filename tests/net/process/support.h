#pragma once

#include <evco/net/stream/stream.h>
#include <evco/runtime/task/task.h>

#include <string>
#include <string_view>

namespace evco::test {

inline Task<std::string> read_to_end(Stream& stream) {
  std::string contents;
  while (const auto bytes = co_await stream.read_some()) contents += *bytes;
  co_return contents;
}

inline Task<> write_and_end(Stream& stream, std::string_view bytes) {
  co_await stream.write(bytes);
  co_await stream.shutdown_write();
}

}  // namespace evco::test
