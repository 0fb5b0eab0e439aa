#include "cli/push.h"
#include "cli/command.h"
#include "cli/image_operand.h"

static bool run(struct app *app, const void *arguments UNUSED, struct error *err)
{
	struct pushed pushed;
	struct image image;

	if (!image_operand_read(app, app->operands.items[0], &image, err) ||
	    !push_image(app, &image, app->operands.items[1], &pushed, err))
		return false;
	const struct digest *digest = &image.root.blob.digest;

	if (app->json)
		app_print_json(app,
			       JSON_OBJECT({ "repository", json_string(pushed.repository) },
					   { "tag", json_string(pushed.tag) },
					   { "digest", json_digest(digest) },
					   { "copied", transfer_totals_json(&pushed.totals) }));
	else
		app_print(app, "%s@%s", pushed.repository, digest_name(digest).text);
	return true;
}

const struct command push_command = {
	.name = "push",
	.operands = "IMAGE REF",
	.min_operands = 2,
	.max_operands = 2,
	.summary = "Copy an image and its attestations to a registry",
	.details = "REF is HOST/PATH[:TAG]; without a tag, the image keeps its own. The tag\n"
		   "moves last, so an interrupted push can be repeated. Log in with `docker\n"
		   "login` or `podman login`.",
	.uses = USES_CACHE | USES_REGISTRY,
	.run = run,
};
