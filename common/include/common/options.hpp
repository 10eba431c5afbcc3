/// @file
/// Command-line options, described once for both getopt_long and `--help`.
#pragma once

#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace common {

/// A mistake on the command line. The program prints the message and exits with 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// One `--name` or `--name VALUE`.
struct Option {
  std::string name;        ///< Without the dashes.
  std::string value_name;  ///< What the help calls the value; empty if there is none.
  std::string help;
  std::function<void(const std::string&)> apply;  ///< May throw UsageError.
};

/// Reads a whole number from `least` to `most`, or throws a UsageError that names `what`.
long parse_number(const std::string& what, const std::string& text, long least, long most);

/// `--name`, which sets `target`.
Option flag_option(std::string name, std::string help, bool& target);

/// `--name a|b|c`, which stores the choice in `target`.
Option choice_option(std::string name, std::string help, std::string& target,
                     std::vector<std::string> choices);

/// `--name N`, which stores a number from `least` to `most` in an integer or a duration.
template <typename Number>
Option number_option(const std::string& name, std::string value_name, std::string help,
                     Number& target, long least, long most) {
  return {name, std::move(value_name), std::move(help), [=, &target](const std::string& text) {
            target = static_cast<Number>(parse_number("--" + name, text, least, most));
          }};
}

/// Applies the options in `arguments`, whose first element is skipped, and returns the rest.
std::vector<std::string> parse_options(std::span<char*> arguments, std::span<const Option> options);

/// Prints a line of help for each option.
void print_options(std::span<const Option> options);

}  // namespace common
