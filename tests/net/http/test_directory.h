#pragma once

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <system_error>

namespace evco::test {

/// A temporary directory, which is removed with its contents.
class TestDirectory {
 public:
  TestDirectory() {
    std::string name = std::filesystem::temp_directory_path() / "evco-http-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr)
      throw std::system_error(errno, std::system_category(), "mkdtemp");
    path_ = name;
  }
  TestDirectory(const TestDirectory&) = delete;
  ~TestDirectory() { std::filesystem::remove_all(path_); }

  const std::filesystem::path& get_path() const noexcept { return path_; }

  /// Creates the parent directories too.
  void write_file(const std::filesystem::path& relative_path, std::string_view content) const {
    std::filesystem::create_directories((path_ / relative_path).parent_path());
    std::ofstream(path_ / relative_path, std::ios::binary) << content;
  }

 private:
  std::filesystem::path path_;
};

}  // namespace evco::test
