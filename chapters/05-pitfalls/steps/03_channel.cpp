// The textbook's bounded buffer beside the runtime's channel: both hold a fast sender back, but
// only one serves its receivers in the order in which they came.
#include "naive_waiting.hpp"

#include <algorithm>
#include <cstdio>

namespace {

using namespace book;

// The furthest that a sender of 100 values gets ahead of a slow receiver.
template <class Channel>
int greatest_lead() {
  Channel channel(4);
  int sent = 0;
  const auto sender = co::spawn([&] {
    while (sent < 100 && channel.send(sent)) ++sent;
    channel.close();
  });
  int lead = 0;
  while (const std::optional<int> value = channel.receive()) {
    co::yield();
    lead = std::max(lead, sent - *value - 1);
  }
  return lead;
}

// What a receiver that was waiting first is given, when another turns up just after the send.
template <class Channel>
int value_of_first_waiter() {
  Channel channel(4);
  auto patient = co::spawn([&] { return channel.receive().value(); });
  co::yield();
  channel.send(1);
  channel.send(2);
  channel.receive();  // The latecomer.
  return patient.join();
}

template <class Channel>
bool is_bounded_and_fair(const char* name) {
  const int lead = greatest_lead<Channel>();
  const int value = value_of_first_waiter<Channel>();
  std::printf("%-16s the sender led by at most %d; the first waiter got value %d\n", name, lead,
              value);
  return lead == 4 && value == 1;
}

}  // namespace

int main() {
  return co::run([] {
    const bool textbook = is_bounded_and_fair<TextbookChannel<int>>("TextbookChannel");
    return is_bounded_and_fair<co::Channel<int>>("co::Channel") && !textbook ? 0 : 1;
  });
}
