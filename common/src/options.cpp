#include <common/options.hpp>

#include <getopt.h>

#include <algorithm>
#include <charconv>
#include <cstdio>

namespace common {
namespace {

// getopt_long reports our option number N as this plus N, which no short option can be.
constexpr int first_option_code = 256;

std::vector<option> getopt_table(std::span<const Option> options) {
  std::vector<option> table;
  for (const Option& each : options) {
    table.push_back({each.name.c_str(), each.value_name.empty() ? no_argument : required_argument,
                     nullptr, first_option_code + static_cast<int>(table.size())});
  }
  table.push_back({});
  return table;
}

[[noreturn]] void reject_option(int code, const std::string& last_word) {
  if (code == ':') throw UsageError(last_word + " needs a value");
  if (optopt >= first_option_code) throw UsageError("'" + last_word + "' takes no value");
  const std::string name = optopt != 0 ? std::string{'-', static_cast<char>(optopt)} : last_word;
  throw UsageError("unknown option '" + name + "'");
}

}  // namespace

long parse_number(const std::string& what, const std::string& text, long least, long most) {
  long value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc{} || stop != end || value < least || value > most) {
    throw UsageError(what + " needs a whole number from " + std::to_string(least) + " to " +
                     std::to_string(most) + ", not '" + text + "'");
  }
  return value;
}

Option flag_option(std::string name, std::string help, bool& target) {
  return {std::move(name), "", std::move(help), [&target](const std::string&) { target = true; }};
}

Option choice_option(std::string name, std::string help, std::string& target,
                     std::vector<std::string> choices) {
  std::string listed;
  for (const std::string& choice : choices) listed += (listed.empty() ? "" : "|") + choice;
  auto apply = [name, listed, &target, allowed = std::move(choices)](const std::string& text) {
    if (std::find(allowed.begin(), allowed.end(), text) == allowed.end()) {
      throw UsageError("--" + name + " needs one of " + listed + ", not '" + text + "'");
    }
    target = text;
  };
  return {std::move(name), listed, std::move(help), std::move(apply)};
}

std::vector<std::string> parse_options(std::span<char*> arguments,
                                       std::span<const Option> options) {
  const std::vector<option> table = getopt_table(options);
  const int count = static_cast<int>(arguments.size());
  optind = 0;  // Start afresh, whatever was parsed before.
  for (int code = 0;
       (code = getopt_long(count, arguments.data(), ":", table.data(), nullptr)) != -1;) {
    if (code < first_option_code) reject_option(code, arguments[optind - 1]);
    options[code - first_option_code].apply(optarg != nullptr ? optarg : "");
  }
  return {arguments.begin() + optind, arguments.end()};
}

void print_options(std::span<const Option> options) {
  for (const Option& each : options) {
    const std::string usage = "--" + each.name + " " + each.value_name;
    std::printf("    %-24s %s\n", usage.c_str(), each.help.c_str());
  }
}

}  // namespace common
