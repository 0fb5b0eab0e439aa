#include "cli/image_operand.h"

#include "base/path.h"
#include "oci/layout.h"

/* An output folder stands for its evidence layout, which holds the image too. */
static const char *find_layout(struct arena *arena, const char *path)
{
	const char *evidence = path_join(arena, path, "evidence");

	return layout_exists(path) ? path : layout_exists(evidence) ? evidence : NULL;
}

bool image_operand_read(struct app *app, const char *operand, struct image *out, struct error *err)
{
	struct arena *arena = &app->arena;
	const char *path = starts_with(operand, "oci:") ? operand + strlen("oci:") : operand;
	const char *layout = find_layout(arena, path), *reference = NULL;
	const char *separator = strrchr(path, '@') ?: strrchr(path, ':');

	if (!layout && separator) {
		layout = find_layout(arena, arena_copy(arena, path, separator - path));
		reference = separator + 1;
	}
	if (!layout) {
		fail(err, FAULT_INPUT, "%s is not an image", operand);
		return fail_hint(err, "name a build's output folder or an OCI layout");
	}
	return image_read(arena, layout_open(arena, layout), reference, out, err);
}

bool image_operand_select(const struct image *image, const char *platform_flag,
			  const struct manifest **out, struct error *err)
{
	const struct platform *platform = NULL;

	return (!platform_flag || platform_parse(platform_flag, &platform, err)) &&
	       image_select(image, platform, out, err);
}
