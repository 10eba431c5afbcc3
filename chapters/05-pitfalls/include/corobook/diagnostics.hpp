/// @file
/// Seeing what the fibers are doing. The rest of the diagnostics are switched on in RunOptions.
#pragma once

#include <string>
#include <string_view>

namespace corobook {

/// Writes one line that starts with the running coroutine's id and name: `[#7 "reader"] text`.
///
/// Line breaks, other control characters and bytes that are not UTF-8 are written as escapes. On a
/// worker the line goes to RunOptions::log_sink if there is one, and otherwise to standard error.
/// Does not suspend, and leaves `errno` alone. Any thread.
/// @throws std::bad_alloc if there is no memory for the line.
void log(std::string_view text);

/// A table of this run's fibers: the state of each, where it was spawned, what it waits for and for
/// how long, the mutexes that it holds, and the high-water mark of its stack. It is for people to
/// read, and its layout may change.
///
/// With several workers it suspends until each has listed its fibers, for half a second at most.
/// Never throws Cancelled.
/// @throws std::logic_error outside a fiber.
[[nodiscard]] std::string state_table();

}  // namespace corobook
