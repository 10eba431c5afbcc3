#include <corobook/detail/control_block.hpp>

#include <corobook/detail/environment.hpp>
#include <corobook/detail/run_stack.hpp>

#include <atomic>
#include <utility>

namespace corobook::detail {
namespace {

constinit std::atomic<std::uint64_t> last_id{0};

}  // namespace

void ControlBlock::set_up(Stack& its_stack, std::string_view its_name) {
  stack = &its_stack;
  sentinel = its_stack.sentinel;
  id = last_id.fetch_add(1, std::memory_order_relaxed) + 1;
  hidden.floats.save();
  if (!its_name.empty()) need_extras().name = its_name;
}

void ControlBlock::release_stack() noexcept {
  Stack& old = *std::exchange(stack, nullptr);
  if (extras != nullptr) {  // Under a sanitizer, every coroutine that has run has them.
    forget_coroutine(extras->sanitizer);
    if (old.shared == nullptr) forget_frames(old);
  }
  if (old.shared != nullptr) {
    old.shared->move_out(*this);
    old.shared->set.leave();
  } else if (Environment* environment = existing_environment()) {
    environment->stacks.give(old);
  } else {
    old.owner->release(old);
  }
}

// A destructor may use other Locals, so the list must be in order before it runs.
void ControlBlock::destroy_newest_local() noexcept {
  const LocalValue newest = std::move(extras->locals.back());
  extras->locals.pop_back();
}

Extras& ControlBlock::need_extras() {
  if (extras == nullptr) extras = std::make_unique<Extras>();
  return *extras;
}

std::string ControlBlock::label() const {
  std::string text = "#";
  text += std::to_string(id);
  if (!name().empty()) text.append(" \"").append(name()).append("\"");
  return text;
}

}  // namespace corobook::detail
