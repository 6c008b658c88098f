#pragma once

// Older compilers miscompile ordinary coroutines without a diagnostic.
//
// Including a missing file stops the compilation at one error. After #error it would continue, and
// the errors that follow would hide this one.
#if defined(__clang__) && __clang_major__ < 22
#include "evco requires GCC 16+ or Clang 22+. Install one; see Requirements in docs/installing.md."
#elif !defined(__clang__) && defined(__GNUC__) && __GNUC__ < 16
#include "evco requires GCC 16+ or Clang 22+. Install one; see Requirements in docs/installing.md."
#elif __cplusplus < 202002L
#include "evco requires C++20. Compile with -std=c++20 (Bazel: --cxxopt=-std=c++20)."
#endif

#include <version>

#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE < 16
#include "evco requires libstdc++ 16+. Pass Clang --gcc-install-dir; see docs/installing.md."
#elif !defined(__cpp_exceptions)
#include "evco requires exceptions. Remove -fno-exceptions."
#endif
