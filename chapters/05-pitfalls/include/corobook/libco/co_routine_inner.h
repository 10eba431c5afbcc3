/// @file
/// For libco programs that include this name and use nothing from it. libco's inner structures have
/// no counterpart here.
#pragma once

#include "co_routine.h"
