#include "cli/audit_operand.h"
#include "cli/command.h"
#include "cli/report/summary.h"

struct inspect_args {
	const char *platform;
	bool all;
};

static bool run(struct app *app, const void *arguments, struct error *err)
{
	const struct inspect_args *args = arguments;
	struct contract contract;
	struct snapshot image;

	if (!audit_operand_read_image(app, app->operands.items[0], args->platform, &image, err) ||
	    !contract_of_image(&app->arena, &image.manifest->config, &contract, err))
		return false;
	if (app->json)
		app_print_json(app, summary_to_json(&image, &contract));
	else
		summary_print(app, &image, &contract, args->all);
	return true;
}

static const struct flag flags[] = {
	{ "all", FLAG_SWITCH, offsetof(struct inspect_args, all), NULL,
	  "list every package, not only the largest" },
	{ "platform", FLAG_TEXT, offsetof(struct inspect_args, platform), "PLATFORM",
	  "the platform to show" },
	{ 0 },
};

const struct command inspect_command = {
	.name = "inspect",
	.operands = "IMAGE",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Show an image's config, sizes and attestations",
	.details = "It downloads no layer and verifies nothing.",
	.uses = USES_CACHE | USES_REGISTRY,
	.flags = flags,
	.args_size = sizeof(struct inspect_args),
	.run = run,
};
