// AddressSanitizer must report this, although the library that frees the frame is uninstrumented.

#include <evco/evco.h>

namespace {

evco::Task<> store_local_address(int** pointer) {
  int local = 0;
  *pointer = &local;
  co_await evco::yield();
  ++local;
}

evco::Task<int> read_dangling_pointer() {
  int* pointer = nullptr;
  co_await store_local_address(&pointer);
  co_return *pointer;
}

}  // namespace

int main() { return evco::Runtime({.threads = 1}).block_on(read_dangling_pointer()); }
