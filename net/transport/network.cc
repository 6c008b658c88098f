#include <evco/net/transport/network.h>

namespace evco {

constinit const TaskLocal<std::shared_ptr<Network>> detail::kCurrentNetwork{};

std::shared_ptr<Network> get_current_network() noexcept {
  const std::shared_ptr<Network>* const network = detail::kCurrentNetwork.get();
  return network != nullptr ? *network : nullptr;
}

}  // namespace evco
