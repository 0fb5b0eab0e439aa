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

void help_command(FILE *out, const struct command *command)
{
	AUTO(arena) scratch = { 0 };
	const struct flags flags = command_flags(&scratch, command);

	fprintf(out, "%s.\n\nUsage: %s\n", command->summary, command_usage(&scratch, command));
	if (command->details)
		fprintf(out, "\n%s\n", command->details);
	fputs("\nFlags:\n", out);
	vec_each (flag, &flags)
		fprintf(out, "  %-26s %s\n", flag_form(&scratch, flag), flag->help);
}
