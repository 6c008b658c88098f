#include <evco/net/process/file_stream.h>
#include <evco/net/transport/detail/local_transport.h>

#include <format>
#include <string>
#include <utility>

namespace evco {
namespace {

Stream make_file_stream(File& file, detail::Direction direction) {
  std::string name = std::format("{:?}", file.get_path().native());
  return Stream::from_transport(detail::make_local_transport(
      file.release(), direction, detail::Sharing::kExclusive, std::move(name)));
}

}  // namespace

Stream make_input_stream(File file) { return make_file_stream(file, detail::Direction::kInput); }

Stream make_output_stream(File file) { return make_file_stream(file, detail::Direction::kOutput); }

}  // namespace evco
