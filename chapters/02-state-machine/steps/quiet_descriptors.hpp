// Many descriptors of which only the last is ready, like a server's whose clients are mostly quiet.
#pragma once

#include <common/machine.hpp>
#include <corobook/detail/descriptor.hpp>
#include <corobook/detail/error.hpp>

#include <poll.h>
#include <sys/eventfd.h>

#include <cstddef>
#include <vector>

namespace book {

// Each is an eventfd, the cheapest thing that can be polled: it is readable unless its count is 0.
class QuietDescriptors {
 public:
  // Whether the descriptor limit, raised as far as it goes, leaves room for `count`.
  static bool fit(std::size_t count) {
    common::raise_descriptor_limit();
    return common::how_many_fit(count, {.descriptors = 1}).value == count;
  }

  explicit QuietDescriptors(std::size_t count) {
    using namespace corobook::detail;
    for (std::size_t i = 1; i <= count; ++i) {
      const Descriptor& added = owned_.emplace_back(::eventfd(i == count ? 1 : 0, EFD_CLOEXEC));
      if (!added) throw_error(last_error(), "cannot open an eventfd");
      watched_.push_back({added.get(), POLLIN, 0});
    }
  }

  // Gives the number that are ready.
  int poll() { return ::poll(watched_.data(), watched_.size(), -1); }

 private:
  std::vector<corobook::detail::Descriptor> owned_;
  std::vector<pollfd> watched_;
};

}  // namespace book
