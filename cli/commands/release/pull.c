#include "base/text/path.h"
#include "cli/command.h"
#include "cli/image_operand.h"
#include "cli/push.h"
#include "provenance/keep.h"

struct pull_args {
	const char *output;
};

static bool run(struct app *app, const void *arguments, struct error *err)
{
	const struct pull_args *args = arguments;
	struct transfer transfer = { .store = &app->store, .reporter = app->reporter };
	struct arena *arena = &app->arena;
	AUTO(staging) staging = { 0 };
	struct transfer_totals totals;
	struct reference reference;
	struct image image;

	if (!image_operand_read_remote(app, app->operands.items[0], &reference, &image, err))
		return false;
	transfer.from = image.repository;
	const char *folder = args->output ?: path_join(arena, "out", path_name(reference.path));
	const struct digest *digest = &image.root.blob.digest;

	if (!app_open_store(app, err) || !staging_begin(&staging, folder, err))
		return false;
	if (!transfer_to_folder(&transfer, &image.root, reference.tag ?: DEFAULT_TAG, staging.path,
				&totals, err))
		return false;
	if (!evidence_keep(&staging, &app->store, &image, app->reporter, err) ||
	    !staging_commit(&staging, err))
		return false;
	report(app->reporter, REPORT_NOTE, "pulled into %s: %s", folder,
	       transfer_totals_text(arena, &totals));
	if (app->json)
		app_print_json(app, JSON_OBJECT({ "repository", json_string(transfer.from->name) },
						{ "digest", json_digest(digest) },
						{ "output", json_string(folder) },
						{ "copied", transfer_totals_json(&totals) }));
	else
		app_print(app, "%s@%s", transfer.from->name, digest_name(digest).text);
	return true;
}

static const struct flag flags[] = {
	{ "output", FLAG_TEXT, offsetof(struct pull_args, output), "DIR",
	  "where to write (default: out/NAME)", 'o' },
	{ 0 },
};

const struct command pull_command = {
	.name = "pull",
	.operands = "REF",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Copy an image and its attestations from a registry",
	.details = "Writes the layouts image/ and evidence/, as a build does. Digests are checked, "
		   "but\nsignatures are not: run `imgbuild verify` on the result.",
	.uses = USES_CACHE | USES_REGISTRY,
	.flags = flags,
	.args_size = sizeof(struct pull_args),
	.run = run,
};
