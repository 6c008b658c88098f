#pragma once

#include <evco/runtime/base/descriptor.h>
#include <evco/runtime/base/errors.h>
#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>

namespace evco::test {

/// A non-blocking pipe.
struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_NONBLOCK | O_CLOEXEC) != 0) throw_errno("pipe2");
    read_end = Descriptor(ends[0]);
    write_end = Descriptor(ends[1]);
  }
  void write_byte() const { EXPECT_EQ(write(write_end.get(), "x", 1), 1); }

  Descriptor read_end;
  Descriptor write_end;
};

}  // namespace evco::test
