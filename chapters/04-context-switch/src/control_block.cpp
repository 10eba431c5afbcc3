#include <corobook/detail/control_block.hpp>

#include <corobook/detail/environment.hpp>
#include <corobook/detail/run_stack.hpp>
#include <corobook/detail/thrifty_atomic.hpp>

#include <atomic>
#include <utility>

namespace corobook::detail {
namespace {

constinit ThriftyAtomic<std::uint64_t> last_id{0};

}  // namespace

// NOLINTNEXTLINE(misc-new-delete-overloads)
[[gnu::noinline]] void* ControlBlock::operator new(std::size_t size) {
  Environment* environment = thread_environment;
  if (environment == nullptr || environment->spare_size != size) return ::operator new(size);
  environment->spare_size = 0;
  return std::exchange(environment->spare_block, nullptr);
}

// A sanitizer must see every block freed, or it would miss a use after that.
[[gnu::noinline]] void ControlBlock::operator delete(void* block, std::size_t size) noexcept {
  Environment* environment = thread_environment;
  if (environment != nullptr && !environment->sanitized) {
    environment->spare_size = size;
    block = std::exchange(environment->spare_block, block);
  }
  if (block != nullptr) ::operator delete(block);
}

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
