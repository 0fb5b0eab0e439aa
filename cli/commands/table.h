/* Every command, in the order of the help. Others reach it as the app's `commands`. */
#pragma once

#include "cli/command.h"

extern const struct command_table all_commands;
