/// @file
/// The two priorities.
#pragma once

#include <cstdint>

namespace corobook {

/// Which of a worker's two ready queues a fiber joins.
enum class Priority : std::uint8_t {
  high,  ///< The default: short work that somebody is waiting for.
  low,   ///< Long work. It gives way to high-priority work, but always advances.
};

}  // namespace corobook
