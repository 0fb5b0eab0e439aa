#include "cli/audit_operand.h"
#include "cli/command.h"
#include "cli/report/page.h"

struct diff_args {
	const char *format, *platform;
	struct strings databases, waived;
	bool files, exit_code;
};

/* NULL stands for JSON. */
static page_printer *choose_printer(const struct app *app, const char *format)
{
	if (app->json)
		return NULL;
	if (streq(format, "markdown"))
		return page_print_markdown;
	return streq(format, "html") ? page_print_html : page_print_text;
}

/* A lock is read for the platform of the image that it is compared with, so that one goes first. */
static bool read_sides(struct app *app, const char *platform, struct snapshot *sides,
		       struct error *err)
{
	const char **operands = app->operands.items;
	size_t first = audit_operand_is_file(operands[0]) && !audit_operand_is_file(operands[1]);

	if (!audit_operand_read(app, operands[first], platform, &sides[first], err))
		return false;
	if (!platform && sides[first].manifest && ends_with(operands[!first], ".lock"))
		platform = sides[first].manifest->platform;
	return audit_operand_read(app, operands[!first], platform, &sides[!first], err);
}

static bool add_advisories(struct app *app, const struct diff_args *args,
			   struct comparison *comparison, struct error *err)
{
	const struct inventory *both[] = { &comparison->from->inventory,
					   &comparison->to->inventory };
	struct scan_options options = { .waived = args->waived };

	return audit_flag_database(app, &args->databases, both, ARRAY_LEN(both), &options, err) &&
	       comparison_add_advisories(&app->arena, comparison, &options, err);
}

static bool run(struct app *app, const void *arguments, struct error *err)
{
	const struct diff_args *args = arguments;
	struct comparison comparison;
	struct snapshot sides[2];

	if (!app_take_format(app, args->format, STRINGS("text", "json", "markdown", "html"), err))
		return false;
	vec_each (operand, &app->operands)
		if (args->files && audit_operand_is_file(*operand))
			return fail(err, FAULT_USAGE, "--files needs two images, and %s is not one",
				    *operand);
	if (!read_sides(app, args->platform, sides, err) ||
	    !comparison_begin(&app->arena, &sides[0], &sides[1], &comparison, err))
		return false;
	/* --exit-code must not call two images equal on the word of their SBOMs alone. */
	bool needs_files = args->files || (args->exit_code && comparison.layers_differ &&
					   comparison_is_empty(&comparison));

	if (needs_files &&
	    !(app_open_store(app, err) &&
	      comparison_add_files(&app->arena, &comparison, &app->store, app->jobs, err)))
		return false;
	if (args->databases.len && !add_advisories(app, args, &comparison, err))
		return false;
	page_printer *print = choose_printer(app, args->format);

	if (print) {
		struct page page = page_of_comparison(&app->arena, &comparison);

		print(app, &page);
	} else {
		app_print_json(app, comparison_to_json(&comparison));
	}
	if (args->exit_code && !comparison_is_empty(&comparison))
		app->status = FAULT_REJECTED;
	return true;
}

#define ARG(member) offsetof(struct diff_args, member)

static const struct flag flags[] = {
	{ "format", FLAG_TEXT, ARG(format), "FORMAT", "text, json, markdown or html" },
	{ "files", FLAG_SWITCH, ARG(files), NULL,
	  "also compare two images' files, grouped by package" },
	{ "db", FLAG_LIST, ARG(databases), "PATH", DB_FLAG_HELP },
	{ "waive", FLAG_LIST, ARG(waived), "ECOSYSTEM", WAIVE_FLAG_HELP },
	{ "exit-code", FLAG_SWITCH, ARG(exit_code), NULL, "exit with 1 if anything differs" },
	{ "platform", FLAG_TEXT, ARG(platform), "PLATFORM",
	  "which platform of an index or lock to compare" },
	{ 0 },
};

const struct command diff_command = {
	.name = "diff",
	.operands = "A B",
	.min_operands = 2,
	.max_operands = 2,
	.summary = "Compare images, SBOMs or locks, in any mix",
	.details = "With --db it also lists the advisories that B fixes and introduces.",
	.uses = USES_CACHE | USES_MIRRORS | USES_REGISTRY,
	.flags = flags,
	.args_size = sizeof(struct diff_args),
	.run = run,
};
