#pragma once

#include <evco/net/stream/stream.h>
#include <evco/runtime/os/file.h>

namespace evco {

/// Returns a Stream that reads `file` from its start, for lines, frames and `relay`. The file may
/// also be a FIFO or a terminal. Writing to the stream fails.
///
///   Stream log = make_input_stream(co_await File::open("access.log"));
///   while (auto line = co_await log.read_line()) count_request(*line);
///
/// Throws: std::system_error if the file is not open for reading; otherwise as `File::release`.
Stream make_input_stream(File file);

/// Returns a Stream that writes `file` from its start, or at its end if it was opened with
/// `append`. `flush` and `close` wait until the kernel has the bytes, and throw if a write has
/// failed; they do not sync. The stream reads as empty.
///
/// Throws: std::system_error if the file is not open for writing; otherwise as `File::release`.
Stream make_output_stream(File file);

}  // namespace evco
