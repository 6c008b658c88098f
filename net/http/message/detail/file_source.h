#pragma once

#include <evco/net/http/message/body_source.h>
#include <evco/runtime/base/descriptor.h>

#include <cstdint>
#include <memory>

namespace evco::http::detail {

std::shared_ptr<BodySource> create_file_source(std::shared_ptr<const Descriptor> file,
                                               std::uint64_t offset, std::uint64_t count);

/// Reads from 1 to `max_count` bytes on the blocking pool.
///
/// Throws: `Errc::unexpected_eof` at the end of the file, or the error of reading it.
Task<BufferSlice> read_file_block(int file, std::uint64_t offset, std::uint64_t max_count);

}  // namespace evco::http::detail
