#include <evco/evco.h>
#include <evco/net/process/file_stream.h>
#include <evco/net/process/standard_streams.h>
#include <evco/runtime/os/file.h>
#include <evco/runtime/os/filesystem.h>

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

evco::Task<> edit_whole_file() {
  // [whole]
  std::string settings = co_await evco::read_file("settings.conf");
  settings += "verbose = true\n";
  co_await evco::write_file("settings.conf", std::move(settings));
  // [/whole]
}

evco::Task<> update_page(std::string_view new_page) {
  // [file]
  evco::File file = co_await evco::File::open("index.db", {.write = true, .create = true});
  const evco::BufferSlice old_page = co_await file.read_at(4096, 4096);
  if (old_page != new_page) {
    co_await file.write_at(4096, new_page);
    co_await file.sync();
  }
  co_await file.close();
  // [/file]
}

// [lines]
evco::Task<std::size_t> count_errors(std::filesystem::path path) {
  evco::Stream log = evco::make_input_stream(co_await evco::File::open(path));
  std::size_t error_count = 0;
  while (const auto line = co_await log.read_line()) {
    if (line->starts_with("ERROR")) ++error_count;
  }
  co_return error_count;
}
// [/lines]

evco::Task<> archive_logs() {
  // [directories]
  co_await evco::create_directories("logs/archive");
  for (const std::filesystem::directory_entry& entry : co_await evco::list_directory("logs")) {
    if (entry.path().extension() != ".log") continue;
    co_await evco::rename_file(entry.path(), "logs/archive" / entry.path().filename());
  }
  // [/directories]
}

// [standard]
evco::Task<> number_lines() {
  evco::Stream input = evco::open_stdin();
  evco::Stream output = evco::open_stdout();
  std::size_t line_number = 0;
  while (const auto line = co_await input.read_line()) {
    co_await output.write(std::to_string(++line_number), " ", *line, "\n");
  }
  co_await output.close();
}
// [/standard]
