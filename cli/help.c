#include "cli/help.h"

void help_overview(FILE *out, const struct command_table *commands)
{
	fputs("imgbuild builds OCI images hermetically from a pinned lock, with SBOMs and "
	      "provenance.\n\n"
	      "Usage: " USAGE_OF_BUILD "\n"
	      "       " USAGE_OF_COMMANDS "\n",
	      out);
	for (size_t i = 0; i < commands->len; i++) {
		const struct command *command = commands->items[i];
		const char *title = command_group_title(commands, command);

		if (title)
			fprintf(out, "\n%s:\n", title);
		fprintf(out, "  %-19s %s\n", command->name, command->summary);
	}
	fputs("\n`imgbuild COMMAND --help` lists its flags, and `imgbuild --version` prints the "
	      "version.\n"
	      "Start with `imgbuild Dockerfile`, or with `imgbuild init` for a recipe.\n",
	      out);
}

static void show_flag(FILE *out, const struct flag *flag)
{
	AUTO(arena) scratch = { 0 };

	fprintf(out, "  %-26s %s\n", flag_form(&scratch, flag), flag->help);
}

void help_command(FILE *out, const struct command *command)
{
	AUTO(arena) scratch = { 0 };

	fprintf(out, "%s.\n\nUsage: %s\n", command->summary, command_usage(&scratch, command));
	if (command->details)
		fprintf(out, "\n%s\n", command->details);
	fputs("\nFlags:\n", out);
	for (const struct flag *flag = command->flags; flag && flag->name; flag++)
		show_flag(out, flag);
	for (const struct shared_flag *shared = shared_flags; shared->flag.name; shared++)
		if (command_takes(command, shared))
			show_flag(out, &shared->flag);
}
