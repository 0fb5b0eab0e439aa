/* The reference of commands, from their table: docs/commands.md and the manual page. */
#include "base/product.h"
#include "cli/command.h"

#include <ctype.h>
#include <stdio.h>

struct manual_args {
	const char *format;
};

static const char operands_text[] =
	"Flags may come before or after operands. Results go to standard output, and\n"
	"progress to standard error. RECIPE is a recipe, a Dockerfile, or a folder\n"
	"with a Dockerfile. IMAGE is an output folder, an OCI layout or a registry\n"
	"reference; prefix it with \"oci:\" or \"docker://\" if it is ambiguous.";

static const char *const statuses[] = {
	"Done, or accepted",
	"Rejected: a digest, signature, policy or check failed",
	"Wrong command line",
	"Malformed or unsatisfiable input, or a stale lock under --locked",
	"Unavailable: a retry or another mirror might work",
	"A local problem: disk, permissions or a missing program",
	"A package script or build step failed or hit a limit",
};

static const char *const variables[][2] = {
	{ "IMGBUILD_CACHE", "the cache folder (default: $XDG_CACHE_HOME/imgbuild)" },
	{ "IMGBUILD_MIRRORS", "the mirrors file (default: $XDG_CONFIG_HOME/imgbuild/mirrors.toml, "
			      "else /etc/imgbuild/mirrors.toml)" },
	{ "IMGBUILD_KEY_PASSPHRASE", "the passphrase of a signing key" },
	{ "DOCKER_CONFIG", "the folder with registry logins (config.json)" },
	{ "SOURCE_DATE_EPOCH", "the epoch of a new or fully updated lock" },
	{ "NO_COLOR", "turns colour off" },
};

/* How one format writes each part of the page. */
struct style {
	void (*title)(void);
	void (*heading)(const char *text, bool is_command);
	void (*paragraph)(const char *text, bool is_verbatim);
	void (*list)(const char *term_name); /* starts one */
	void (*item)(const char *term, const char *meaning);
};

static void markdown_title(void)
{
	puts("# Commands\n\n<!-- `make docs` writes this page from the table of commands. -->");
}

static void markdown_heading(const char *text, bool is_command)
{
	printf("\n%s %s\n", is_command ? "###" : "##", text);
}

static void markdown_paragraph(const char *text, bool is_verbatim)
{
	printf(is_verbatim ? "\n```text\n%s\n```\n" : "\n%s\n", text);
}

static void markdown_list(const char *term_name)
{
	printf("\n| %s | Meaning |\n|---|---|\n", term_name);
}

static void markdown_item(const char *term, const char *meaning)
{
	fputs("| `", stdout);
	for (; *term; term++)
		printf("%s%c", *term == '|' ? "\\" : "", *term);
	printf("` | %s |\n", meaning);
}

static void roff_line(const char *text)
{
	for (const char *at = text; *at; at++) {
		if (strchr(".'", *at) && (at == text || at[-1] == '\n'))
			fputs("\\&", stdout);
		printf("%s%c", *at == '-' || *at == '\\' ? "\\" : "", *at);
	}
	putchar('\n');
}

static void roff_title(void)
{
	puts(".TH IMGBUILD 1 \"\" \"imgbuild " IMGBUILD_VERSION "\"\n.SH NAME\n"
	     "imgbuild \\- build OCI images hermetically, and prove what is deployed");
}

static void roff_heading(const char *text, bool is_command)
{
	fputs(is_command ? ".SS " : ".SH ", stdout);
	for (; *text; text++)
		putchar(is_command ? *text : toupper((unsigned char)*text));
	putchar('\n');
}

static void roff_paragraph(const char *text, bool is_verbatim)
{
	puts(is_verbatim ? ".PP\n.nf" : ".PP");
	roff_line(text);
	if (is_verbatim)
		puts(".fi");
}

static void roff_list(const char *term_name UNUSED)
{
}

static void roff_item(const char *term, const char *meaning)
{
	puts(".TP\n.B");
	roff_line(term);
	roff_line(meaning);
}

static void write_command(struct arena *arena, const struct style *style,
			  const struct command *command)
{
	struct strings shared_names = { 0 };

	style->heading(command->name, true);
	style->paragraph(arena_printf(arena, "%s.", command->summary), false);
	style->paragraph(command_usage(arena, command), true);
	if (command->details)
		style->paragraph(command->details, strstr(command->details, "\n  "));
	if (command->flags)
		style->list("Flag");
	for (const struct flag *flag = command->flags; flag && flag->name; flag++)
		style->item(flag_form(arena, flag), flag->help);
	for (const struct shared_flag *shared = shared_flags; shared->flag.name; shared++)
		if (shared->needs && command_takes(command, shared))
			strings_pushf(arena, &shared_names, "--%s", shared->flag.name);
	if (shared_names.len)
		style->paragraph(
			arena_printf(arena, "Also %s.", strings_join(arena, &shared_names, ", ")),
			false);
}

static void write_manual(struct arena *arena, const struct command_table *commands,
			 const struct style *style)
{
	style->title();
	style->heading("Synopsis", false);
	style->paragraph(USAGE_OF_BUILD "\n" USAGE_OF_COMMANDS, true);
	style->paragraph(operands_text, false);
	style->heading("Shared flags", false);
	style->paragraph("Every command takes the last four, and lists which others it takes.",
			 false);
	style->list("Flag");
	for (const struct shared_flag *shared = shared_flags; shared->flag.name; shared++)
		style->item(flag_form(arena, &shared->flag), shared->flag.help);
	style->heading("Exit status", false);
	style->list("Status");
	for (size_t i = 0; i < ARRAY_LEN(statuses); i++)
		style->item(arena_printf(arena, "%zu", i), statuses[i]);
	style->paragraph("With --json, a failure also prints an \"error\" object with \"message\" "
			 "and \"exit_code\",\n"
			 "and with \"reason\", \"detail\" and \"hint\" where it has them.",
			 false);
	style->heading("Environment", false);
	style->list("Variable");
	for (size_t i = 0; i < ARRAY_LEN(variables); i++)
		style->item(variables[i][0], variables[i][1]);
	for (size_t i = 0; i < commands->len; i++) {
		const char *title = command_group_title(commands, commands->items[i]);

		if (title)
			style->heading(title, false);
		write_command(arena, style, commands->items[i]);
	}
}

static bool run(struct app *app, const void *arguments, struct error *err)
{
	static const struct style markdown = { .title = markdown_title,
					       .heading = markdown_heading,
					       .paragraph = markdown_paragraph,
					       .list = markdown_list,
					       .item = markdown_item };
	static const struct style roff = { .title = roff_title,
					   .heading = roff_heading,
					   .paragraph = roff_paragraph,
					   .list = roff_list,
					   .item = roff_item };
	const char *format = ((const struct manual_args *)arguments)->format ?: "markdown";

	if (!streq(format, "markdown") && !streq(format, "man"))
		return fail(err, FAULT_USAGE, "--format must be markdown or man");
	write_manual(&app->arena, app->commands, streq(format, "man") ? &roff : &markdown);
	return true;
}

static const struct flag flags[] = {
	{ "format", FLAG_TEXT, offsetof(struct manual_args, format), "FORMAT",
	  "markdown (the default) or man" },
	{ 0 },
};

const struct command manual_command = {
	.name = "manual",
	.summary = "Print the reference of all commands",
	.flags = flags,
	.args_size = sizeof(struct manual_args),
	.run = run,
};
