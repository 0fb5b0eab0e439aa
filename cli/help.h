/* --help, from the table of commands. */
#pragma once

#include "cli/command.h"

#include <stdio.h>

void help_overview(FILE *out, const struct command_table *commands);
void help_command(FILE *out, const struct command *command);
