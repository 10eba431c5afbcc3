#include <corobook/detail/timing_wheel.hpp>

#include <algorithm>
#include <bit>

namespace corobook::detail {

std::size_t TimingWheel::slot_for(Tick deadline) const noexcept {
  // The 1 sends a deadline that equals the time to level 0.
  const auto highest_difference = static_cast<unsigned>(std::bit_width((deadline ^ now_) | 1)) - 1;
  const std::size_t level = highest_difference / digit_bits;
  const std::size_t digit = (deadline >> (level * digit_bits)) % slots_per_level;
  return level * slots_per_level + digit;
}

void TimingWheel::arm(Timer& timer, Tick deadline) noexcept {
  timer.deadline = std::max(deadline, now_);
  const std::size_t slot = slot_for(timer.deadline);
  slots_[slot].push_back(timer);
  occupied_[slot / slots_per_level] |= std::uint64_t{1} << (slot % slots_per_level);
  ++size_;
}

void TimingWheel::cancel(Timer& timer) noexcept {
  if (!timer.linked()) return;
  // When both neighbours are the same link, that link is the head of a slot that is now empty.
  if (timer.previous == timer.next) {
    const auto slot = static_cast<std::size_t>(static_cast<List<Timer>*>(timer.next) - &slots_[0]);
    occupied_[slot / slots_per_level] &= ~(std::uint64_t{1} << (slot % slots_per_level));
  }
  timer.unlink();
  --size_;
}

// The wheel must not be empty.
std::size_t TimingWheel::first_occupied_slot() const noexcept {
  std::size_t level = 0;
  while (occupied_[level] == 0) ++level;
  return level * slots_per_level + static_cast<std::size_t>(std::countr_zero(occupied_[level]));
}

// The present time's higher digits, then the slot's own digit, then zeros.
Tick TimingWheel::start_of(std::size_t slot) const noexcept {
  const std::size_t shift = slot / slots_per_level * digit_bits;
  const Tick higher_digits = (now_ >> shift) & ~Tick{slots_per_level - 1};
  return (higher_digits | slot % slots_per_level) << shift;
}

std::optional<Tick> TimingWheel::next_deadline() const noexcept {
  if (empty()) return std::nullopt;
  return start_of(first_occupied_slot());
}

Timer* TimingWheel::pop_expired(Tick now) noexcept {
  // Time jumps from one occupied slot to the next, so a long sleep costs no more than a short one.
  while (!empty()) {
    const std::size_t slot = first_occupied_slot();
    if (start_of(slot) > now) break;
    now_ = start_of(slot);
    while (Timer* timer = slots_[slot].front()) {
      cancel(*timer);
      if (slot < slots_per_level) return timer;
      arm(*timer, timer->deadline);
    }
  }
  now_ = std::max(now_, now);
  return nullptr;
}

bool TimingWheel::consistent() const noexcept {
  bool right = true;
  std::size_t count = 0;
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    const bool marked = (occupied_[slot / slots_per_level] >> (slot % slots_per_level) & 1) != 0;
    right = right && marked != slots_[slot].empty();
    slots_[slot].for_each([&](const Timer& timer) {
      right = right && timer.deadline >= now_ && slot_for(timer.deadline) == slot;
      ++count;
    });
  }
  return right && count == size_;
}

}  // namespace corobook::detail
