#include "cli/image_operand.h"

#include "base/io/file.h"
#include "base/text/path.h"
#include "builder/dockerfile/dockerfile.h"
#include "oci/image/layout.h"

#include <fcntl.h>
#include <unistd.h>

#define PREFIX_LAYOUT "oci:"
#define PREFIX_REGISTRY "docker://"

bool image_operand_open_registry(struct app *app, const char *operand, struct reference *reference,
				 struct repository **out, struct error *err)
{
	return reference_parse(&app->arena, operand, reference, err) &&
	       registry_open(&app->arena, app_registry_settings(app), reference, out, err);
}

/* An output folder stands for its evidence layout, which holds the image too. */
static const char *layout_in(struct arena *arena, const char *path)
{
	const char *evidence = path_join(arena, path, "evidence");

	return layout_exists(path) ? path : layout_exists(evidence) ? evidence : NULL;
}

/* Reads PATH, PATH:TAG or PATH@DIGEST. NULL if there is no layout there. */
static const char *find_layout(struct arena *arena, const char *path, const char **reference)
{
	const char *layout = layout_in(arena, path);
	const char *separator = strrchr(path, '@') ?: strrchr(path, ':');

	*reference = NULL;
	if (layout || !separator)
		return layout;
	*reference = separator + 1;
	return layout_in(arena, arena_copy(arena, path, separator - path));
}

bool image_operand_is_remote(struct app *app, const char *operand)
{
	const char *reference;

	if (starts_with(operand, PREFIX_LAYOUT))
		return false;
	return strstr(operand, "://") || (reference_names_host(operand) && !file_exists(operand) &&
					  !find_layout(&app->arena, operand, &reference));
}

static bool fail_not_an_image(struct arena *arena, const char *path, struct error *err)
{
	AUTO_FD folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct strings names = { 0 };

	if (folder >= 0 && !folder_list(arena, folder, &names, err))
		return false;
	fail(err, FAULT_INPUT, "%s is not an image", path);
	if (folder < 0 && (dockerfile_is_named(path) || ends_with(path, ".toml")))
		return fail_hint(
			err,
			"build it with `imgbuild %s`, and name the folder that it writes in out/",
			path);
	vec_each (name, &names)
		if (layout_in(arena, path_join(arena, path, *name)))
			return fail_hint(err, "name one inside it, such as \"%s\"",
					 path_join(arena, path, *name));
	return fail_hint(err, "name a build's output folder, an OCI layout, or a reference "
			      "with its registry, as in registry.example.com/team/app:1.0");
}

static bool read_local(struct app *app, const char *operand, struct image *out, struct error *err)
{
	struct arena *arena = &app->arena;
	bool is_forced = starts_with(operand, PREFIX_LAYOUT);
	const char *path = is_forced ? operand + strlen(PREFIX_LAYOUT) : operand, *reference;
	const char *layout = find_layout(arena, path, &reference);
	AUTO(error) not_a_reference = { 0 };
	struct reference remote;

	if (!is_forced && reference_parse(arena, operand, &remote, &not_a_reference)) {
		fail(err, FAULT_USAGE, "%s could be a local folder or an image in a registry",
		     operand);
		return fail_hint(err, "write " PREFIX_LAYOUT "%s or " PREFIX_REGISTRY "%s", operand,
				 operand);
	}
	if (!layout)
		return fail_not_an_image(arena, path, err);
	return image_read(arena, layout_open(arena, layout), reference, out, err);
}

bool image_operand_read_remote(struct app *app, const char *operand, struct reference *reference,
			       struct image *out, struct error *err)
{
	struct repository *repository;

	return image_operand_open_registry(app, operand, reference, &repository, err) &&
	       image_read(&app->arena, repository, reference_target(&app->arena, reference), out,
			  err);
}

bool image_operand_read(struct app *app, const char *operand, struct image *out, struct error *err)
{
	if (image_operand_is_remote(app, operand))
		return image_operand_read_remote(app, operand, &(struct reference){ 0 }, out, err);
	return read_local(app, operand, out, err);
}

bool image_operand_select(const struct image *image, const char *platform_flag,
			  const struct manifest **out, struct error *err)
{
	const struct platform *platform = NULL;

	return (!platform_flag || platform_parse(platform_flag, &platform, err)) &&
	       image_select(image, platform, out, err);
}
