/// @file
/// Making a range of memory fault when it is touched.
///
/// `mprotect` works everywhere, but splits a mapping in three, and a process may have only
/// `vm.max_map_count` mappings: about 32,000 stacks. Linux 6.13 added *guard regions*, which are
/// marks in the page table and cost no mapping. Some emulators accept the request and do nothing,
/// so it is believed only after the kernel has been seen to refuse such a page.
#pragma once

#include <cstddef>

namespace corobook::detail {

/// The two ways to make a guard.
enum class GuardMethod {
  guard_region,  ///< `madvise(MADV_GUARD_INSTALL)`.
  mprotect,      ///< `mprotect(PROT_NONE)`.
};

/// The way that this process uses, chosen once. `COROBOOK_GUARD=mprotect` in the environment forces
/// the older one.
/// @throws std::invalid_argument if `COROBOOK_GUARD` is set to something else than that or `auto`.
GuardMethod guard_method();

/// Makes the `size` bytes at `address`, whole pages of a private mapping, fault when touched.
/// @throws std::system_error that names the limit. A stack is never left silently unguarded.
void install_guard(std::byte* address, std::size_t size);

/// Says that `count` guards have been unmapped.
void forget_guards(std::size_t count) noexcept;

}  // namespace corobook::detail
