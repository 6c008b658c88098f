#pragma once

#include <evco/runtime/base/errors.h>
#include <evco/runtime/task/task.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <sstream>
#include <string>
#include <string_view>

namespace evco::test {

/// A new directory that the destructor removes with its contents.
class ScratchDirectory {
 public:
  ScratchDirectory() {
    const char* const parent = std::getenv("TEST_TMPDIR");  // NOLINT(concurrency-mt-unsafe)
    std::string pattern = std::string(parent != nullptr ? parent : "/tmp") + "/evco-test-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw_errno("mkdtemp");
    path_ = pattern;
  }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& get_path() const noexcept { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

  /// Creates a file without using evco, and returns its path.
  std::filesystem::path create_file(std::string_view name, std::string_view contents) const {
    std::ofstream(path_ / name) << contents;
    return path_ / name;
  }

 private:
  std::filesystem::path path_;
};

/// Reads a file without using evco.
inline std::string load_contents(const std::filesystem::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path).rdbuf();
  return std::move(contents).str();
}

inline std::string make_random_bytes(std::size_t size) {
  std::string bytes(size, '\0');
  std::minstd_rand random(size);
  for (char& byte : bytes) byte = static_cast<char>(random() >> 8);
  return bytes;
}

inline std::ptrdiff_t count_directory_entries(const std::filesystem::path& path) {
  return std::distance(std::filesystem::directory_iterator(path), {});
}

}  // namespace evco::test

/// The message of the exception that awaiting the operation throws, or "no error".
#define CO_MESSAGE_OF(...) (co_await ::evco::as_result(__VA_ARGS__)).message()
/// Its error code.
#define CO_CODE_OF(...) (co_await ::evco::as_result(__VA_ARGS__)).error()
