#include <evco/net/address/detail/native_address.h>
#include <evco/net/client/connect.h>
#include <evco/net/server/listener.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/runtime.h>
#include <evco/tests/net/support.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <iterator>
#include <random>
#include <stdexcept>

namespace evco::test {

std::string_view get_test_payload(std::size_t size, std::size_t offset) {
  static const std::string kText = [] {
    std::string text(8 * kMiB, '\0');
    char* const bytes = text.data();
    std::uint64_t word = 1;
    for (std::size_t position = 0; position < 8 * kMiB; position += sizeof(word)) {
      word = word * 6364136223846793005U + 1442695040888963407U;
      std::memcpy(bytes + position, &word, sizeof(word));
    }
    return text;
  }();
  if (offset + size > kText.size())
    throw std::out_of_range("get_test_payload: offset + size exceeds 8 MiB");
  return std::string_view(kText).substr(offset, size);
}

Task<std::pair<Stream, Stream>> connect_pair(Address address) {
  Listener listener = Listener::bind(address);
  Stream client = co_await connect(listener.local_address());
  Stream server = co_await listener.accept();
  co_return std::pair(std::move(client), std::move(server));
}

Address make_unique_unix_address() {
  std::random_device random;
  return "unix:@evco-test-" + std::to_string(random()) + "-" + std::to_string(random());
}

Descriptor connect_blocking(const Address& address) {
  const evco::detail::NativeAddress native(address);
  Descriptor client(socket(native.get_family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (::connect(client.get(), native.get(), native.size) != 0) throw_errno("connect");
  return client;
}

Task<std::string> read_all(Stream& stream) {
  std::string contents;
  while (const auto bytes = co_await stream.read_some()) contents += *bytes;
  co_return contents;
}

Task<> expect_bytes(Stream& stream, std::string_view expected) {
  for (std::size_t position = 0; position < expected.size();) {
    if (!co_await stream.fill(1))
      throw std::runtime_error("end of stream at offset " + std::to_string(position));
    const std::string_view actual = stream.buffered().substr(0, expected.size() - position);
    if (actual != expected.substr(position, actual.size())) {
      throw std::runtime_error("mismatch at or after offset " + std::to_string(position));
    }
    position += actual.size();
    stream.consume(actual.size());
  }
}

Task<> write_and_shutdown(Stream& stream, std::string_view bytes) {
  co_await stream.write(bytes);
  co_await stream.shutdown_write();
}

Task<bool> read_until_error(Stream& stream) {
  const Result<std::string> result = co_await as_result(read_all(stream));
  co_return !result;
}

Task<> async_wait_until(std::function<bool()> condition) {
  while (!condition()) co_await sleep_for(std::chrono::milliseconds(1));
}

Loop& get_loop(std::size_t index) { return Loop::current()->runtime().loop(index); }

Descriptor create_temporary_file(std::string_view contents) {
  Descriptor file(memfd_create("test", MFD_CLOEXEC));
  if (write(file.get(), contents.data(), contents.size()) != std::ssize(contents)) {
    throw_errno("write a test file");
  }
  return file;
}

std::ptrdiff_t count_open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

ScopedDescriptorLimit::ScopedDescriptorLimit(std::size_t free_count) {
  getrlimit(RLIMIT_NOFILE, &previous_limit_);
  const rlimit limit{.rlim_cur = 256, .rlim_max = previous_limit_.rlim_max};
  if (setrlimit(RLIMIT_NOFILE, &limit) != 0) throw_errno("setrlimit");
  while (Descriptor descriptor{eventfd(0, EFD_CLOEXEC)})
    descriptors_.push_back(std::move(descriptor));
  descriptors_.resize(descriptors_.size() - free_count);
}

ScopedDescriptorLimit::~ScopedDescriptorLimit() { setrlimit(RLIMIT_NOFILE, &previous_limit_); }

bool has_ipv6() {
  try {
    Listener::bind("[::1]:0");
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

std::uint64_t get_number_from_environment(const char* name, std::uint64_t default_value) {
  const char* const text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : default_value;
}

}  // namespace evco::test
