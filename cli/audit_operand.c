#include "cli/audit_operand.h"

#include "base/io/file.h"
#include "base/text/path.h"
#include "cli/image_operand.h"

#define PREFIX_MIRROR "mirror:"

bool audit_operand_is_file(const char *operand)
{
	if (file_exists(operand))
		return !file_is_folder(operand);
	return !strchr(operand, ':') &&
	       (ends_with(operand, ".json") || ends_with(operand, ".lock"));
}

bool audit_operand_read_image(struct app *app, const char *operand, const char *platform_flag,
			      struct snapshot *out, struct error *err)
{
	const struct manifest *manifest;
	struct image image;

	return image_operand_read(app, operand, &image, err) &&
	       image_operand_select(&image, platform_flag, &manifest, err) &&
	       snapshot_of_image(&app->arena, operand, &image, manifest, out, err);
}

static bool find_packages(struct app *app, struct snapshot *snapshot, struct error *err)
{
	if (snapshot->has_sbom)
		return true;
	report(app->reporter, REPORT_WARNING,
	       "%s has no SBOM, so only the packages that are recorded in its files are known",
	       snapshot->label);
	return app_open_store(app, err) &&
	       snapshot_find_packages(&app->arena, snapshot, &app->store, app->jobs, err);
}

bool audit_operand_read(struct app *app, const char *operand, const char *platform_flag,
			struct snapshot *out, struct error *err)
{
	const struct platform *platform = NULL;

	if (!audit_operand_is_file(operand))
		return audit_operand_read_image(app, operand, platform_flag, out, err) &&
		       find_packages(app, out, err);
	return (!platform_flag || platform_parse(platform_flag, &platform, err)) &&
	       snapshot_of_file(&app->arena, operand, platform, out, err);
}

static bool read_each_locked_platform(struct app *app, const char *path, struct snapshots *out,
				      struct error *err)
{
	const struct platforms platforms = out->items->locked_platforms;

	*out = (struct snapshots){ .items = arena_array(&app->arena, struct snapshot,
							platforms.len) };
	vec_each (platform, &platforms)
		if (!snapshot_of_file(&app->arena, path, *platform, &out->items[out->len++], err))
			return false;
	return true;
}

bool audit_operand_read_all(struct app *app, const char *operand, const char *platform_flag,
			    struct snapshots *out, struct error *err)
{
	struct image image;

	if (platform_flag || audit_operand_is_file(operand)) {
		*out = (struct snapshots){ .items = arena_new(&app->arena, struct snapshot),
					   .len = 1 };
		if (!audit_operand_read(app, operand, platform_flag, out->items, err))
			return false;
		return platform_flag || out->items->locked_platforms.len < 2 ||
		       read_each_locked_platform(app, operand, out, err);
	}
	if (!image_operand_read(app, operand, &image, err))
		return false;
	*out = (struct snapshots){ .items = arena_array(&app->arena, struct snapshot,
							image.manifests.len) };
	vec_each (manifest, &image.manifests) {
		struct snapshot *snapshot = &out->items[out->len++];

		if (!snapshot_of_image(&app->arena, operand, &image, manifest, snapshot, err) ||
		    !find_packages(app, snapshot, err))
			return false;
	}
	return out->len || fail(err, FAULT_INPUT, "%s is an index of no images", operand);
}

static bool download(struct app *app, const char *mirror, const char *path, struct osv_sources *out,
		     struct error *err)
{
	struct arena *arena = &app->arena;
	const char *name = arena_printf(arena, PREFIX_MIRROR "%s/%s", mirror, path), *folder;
	struct fetched fetched;

	if (!app_open_fetcher(app, err) ||
	    !fetch(arena, &app->fetcher, &(struct fetch){ .mirror = mirror, .path = path },
		   &fetched, err) ||
	    !store_scratch_folder(arena, &app->store, &folder, err))
		return false;
	vec_push(arena, out, { .path = path_join(arena, folder, "export"), .name = name });
	return store_export(&app->store, &fetched.blob, out->items[out->len - 1].path, err);
}

bool audit_flag_database(struct app *app, const struct strings *flags,
			 const struct inventory *const *inventories, size_t count,
			 struct scan_options *options, struct error *err)
{
	vec_each (flag, flags) {
		struct str rest = str_from(*flag), mirror;
		struct strings paths = { 0 };

		if (!str_eat_prefix(&rest, PREFIX_MIRROR)) {
			vec_push(&app->arena, &options->database, { .path = *flag, .name = *flag });
			continue;
		}
		str_cut(rest, '/', &mirror, &rest);
		if (rest.len)
			strings_push(&app->arena, &paths, rest.ptr);
		for (size_t i = 0; i < count && !rest.len; i++)
			scan_list_exports(&app->arena, options, inventories[i], &paths);
		vec_each (path, &paths)
			if (!download(app, str_dup(&app->arena, mirror), *path, &options->database,
				      err))
				return false;
	}
	return options->database.len ||
	       fail(err, FAULT_INPUT,
		    "there is nothing to scan: OSV covers none of the packages, or all are waived");
}
