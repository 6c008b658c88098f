#pragma once

#include <cstdint>

namespace evco::detail {

/// Returns a number that is different in the child of a `fork`.
std::uint32_t get_fork_generation() noexcept;

/// Opens /dev/null on each of descriptors 0 to 2 that is closed. Otherwise a socket would get that
/// number, and receive the program's standard output. Also runs once before `main`.
void reserve_standard_descriptors() noexcept;

/// Enables `is_thread_exiting` on the calling thread.
void track_thread_exit() noexcept;

/// Returns whether the calling thread has called `exit` or has returned from its main function.
bool is_thread_exiting() noexcept;

}  // namespace evco::detail
