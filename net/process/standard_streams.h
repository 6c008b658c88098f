#pragma once

#include <evco/net/stream/stream.h>

namespace evco {

/// Returns an input Stream for the process's standard input: a pipe, a terminal, a socket, a file
/// or a device. A closed one reads as empty. The descriptor's flags do not change, and descriptor 0
/// stays open when the stream closes. A pending read can be cancelled, so it never delays shutdown.
///
///   Stream input = open_stdin();
///   while (auto line = co_await input.read_line()) handle(*line);
///
/// Each stream has its own buffer, so open one per process.
///
/// Throws: std::system_error if descriptor 0 is not open for reading, or no descriptor is
/// available.
Stream open_stdin();

/// Returns an output Stream for standard output, in the same way. It has no write timeout, because
/// its reader may be a pager. A closed standard output discards what is written. Await `flush` or
/// `close` to learn of a write error.
Stream open_stdout();

/// The same for standard error.
Stream open_stderr();

}  // namespace evco
