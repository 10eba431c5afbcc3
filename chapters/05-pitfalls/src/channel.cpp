#include <corobook/channel.hpp>

#include <corobook/detail/environment.hpp>

namespace corobook::detail {

bool on_shared_stack() { return this_thread().current->stack->shared != nullptr; }

}  // namespace corobook::detail
