// Two days at the bank, in a simulation. Change the seed to get another schedule.
#include "bank.hpp"

#include <corobook/corobook.hpp>

#include <cstdio>
#include <string>

namespace {

namespace co = corobook;
using namespace std::chrono_literals;
using Payments = std::vector<std::pair<std::size_t, std::size_t>>;

void work(const Payments& payments) {
  course::Bank bank(4, 100, {[] { co::sleep_for(1ms); }, [](auto, auto) { co::sleep_for(10ms); }});
  std::vector<co::JoinHandle<bool>> customers;
  for (const auto& payment : payments) {
    const auto name = std::to_string(payment.first) + " pays " + std::to_string(payment.second);
    customers.push_back(co::spawn({.name = name}, [&bank, payment] {
      return bank.transfer(payment.first, payment.second, 1);
    }));
  }
  for (auto& customer : customers) customer.join();
  bank.close();
}

bool day(const char* name, const Payments& payments) {
  std::printf("%s\n", name);
  std::fflush(stdout);
  try {
    co::run({.simulation_seed = 1}, [&] { work(payments); });
    std::printf("All %zu transfers were made.\n\n", payments.size());
    return true;
  } catch (const std::system_error& error) {
    std::printf("%s\n\n", error.what());
    return false;
  }
}

}  // namespace

int main() {
  const bool monday = day("Monday", {{0, 1}, {1, 2}, {2, 0}});
  const bool tuesday =
      day("Tuesday", {{0, 1}, {2, 3}, {0, 1}, {2, 3}, {0, 1}, {2, 3}, {0, 1}, {2, 3}});
  return monday && tuesday ? 0 : 1;
}
