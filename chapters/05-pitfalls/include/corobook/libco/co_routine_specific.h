/// @file
/// libco's variables of which each coroutine has its own. C++11 or later.
#pragma once

#include "co_routine.h"

#include <cstddef>

namespace corobook {  // NOLINT(modernize-concat-nested-namespaces)
namespace detail {

/// The running coroutine's memory for `variable`, zeroed on first use and freed by co_release().
void* specific_memory(const void* variable, std::size_t size, std::size_t alignment);

/// What #CO_ROUTINE_SPECIFIC defines.
template <class T>
struct Specific {
  /// The running coroutine's `T`. No constructor or destructor is run for it. Does not suspend.
  T* operator->() const { return static_cast<T*>(specific_memory(this, sizeof(T), alignof(T))); }
};

}  // namespace detail
}  // namespace corobook

/// Defines `name`, whose `->` reaches a zeroed `Type` that is the running coroutine's own.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define CO_ROUTINE_SPECIFIC(Type, name) static ::corobook::detail::Specific<Type> name;
