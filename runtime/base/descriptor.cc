#include <evco/runtime/base/descriptor.h>
#include <unistd.h>

namespace evco {

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

}  // namespace evco
