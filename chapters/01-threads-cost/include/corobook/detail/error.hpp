/// @file
/// The three ways in which the runtime reports trouble. None depends on the build type.
#pragma once

#include <string_view>
#include <system_error>

namespace corobook::detail {

/// `errno` as an error code.
std::error_code last_error() noexcept;

/// The system said no: throws `std::system_error`. When the error means that the process has run
/// into one of its limits, the message names the limit.
[[noreturn]] void throw_error(std::error_code error, std::string_view doing);

/// The caller broke a rule and can still be told: throws `std::logic_error`.
[[noreturn]] void throw_misuse(std::string_view what);

/// Nothing can safely go on: prints `what` to standard error and aborts.
[[noreturn]] void fatal(std::string_view what) noexcept;

}  // namespace corobook::detail
