/// @file
/// The choices for one run().
#pragma once

#include <corobook/shared_stacks.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>

namespace corobook {

/// How run() is to run its fibers. The defaults are the safe ones.
struct RunOptions {
  /// How many threads run fibers, the caller's included. From 1 to 1,024.
  std::size_t workers = 1;
  /// The stack size of the first fiber, and of those that choose none.
  std::size_t stack_size = default_stack_size;
  /// Whether each stack has a guard, which stops an overflow at the instruction that causes it.
  bool guard = true;
  /// Whether each stack has a sentinel, which every switch checks. It makes one more page resident.
  bool sentinel = true;
  /// How many high-priority fibers may run while a low-priority one is ready.
  unsigned quota = 8;
  /// The most threads that offload() may start.
  std::size_t offload_threads = 32;
  /// With a seed, the run is a simulation on one worker. Time is virtual, and jumps ahead whenever
  /// every fiber waits. The seed picks which ready fiber runs next, so it replays the same run.
  std::optional<std::uint64_t> simulation_seed{};
  /// Whether run() throws when nothing that it knows of can wake any fiber. Turn it off if a thread
  /// with no RuntimeHandle may release a Semaphore or use a Channel.
  bool detect_deadlock = true;
};

}  // namespace corobook
