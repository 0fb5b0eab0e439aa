#include "cli/push.h"

#include "base/text/units.h"
#include "builder/registry_cache/registry_cache.h"
#include "mirrors/registry/registry.h"

/* So that the next image of a family links the layers that they share, and does not send them. */
static void remember_layers(struct app *app, const struct image *image,
			    const struct repository *repository)
{
	vec_each (manifest, &image->manifests)
		vec_each (layer, &manifest->layers)
			map_put(&app->arena, &app->pushed_layers,
				arena_strdup(&app->arena, digest_name(&layer->blob.digest).text),
				repository);
}

bool push_image(struct app *app, const struct image *image, const char *destination,
		struct pushed *out, struct error *err)
{
	struct transfer transfer = { .from = image->repository,
				     .store = &app->store,
				     .reporter = app->reporter,
				     .find_origin = registry_cache_origin,
				     .known_origins = &app->pushed_layers };
	const char *own_tag = pairs_get(&image->root.annotations, ANNOTATION_TAG);
	struct registry_settings settings = *app_registry_settings(app);
	struct reference reference;

	settings.will_write = true;
	if (!app_open_store(app, err) ||
	    !reference_parse(&app->arena, destination, &reference, err) ||
	    !registry_open(&app->arena, &settings, &reference, &transfer.to, err))
		return false;
	*out = (struct pushed){ .repository = transfer.to->name, .tag = reference.tag };
	if (!digest_is_set(&reference.digest))
		out->tag = out->tag ?: own_tag && reference_is_tag(own_tag) ? own_tag : DEFAULT_TAG;
	else if (!digest_expect(&reference.digest, &image->root.blob.digest, err))
		return fail_within(err, "%s names another image", destination);
	if (!transfer_image(&transfer, &image->root, out->tag, &out->totals, err))
		return false;
	remember_layers(app, image, transfer.to);
	report(app->reporter, REPORT_NOTE, "pushed %s%s%s: %s", out->repository,
	       out->tag ? ":" : "", out->tag ?: "",
	       transfer_totals_text(&app->arena, &out->totals));
	return true;
}

const char *transfer_totals_text(struct arena *arena, const struct transfer_totals *totals)
{
	return arena_printf(arena, "%s copied (%s), %zu already there, %s",
			    count_of(arena, totals->copied, "blob"),
			    size_format(totals->copied_size).text, totals->present,
			    count_of(arena, totals->records, "attestation"));
}

cJSON *transfer_totals_json(const struct transfer_totals *totals)
{
	return JSON_OBJECT(
		{ "blobs", json_int(totals->copied) }, { "bytes", json_int(totals->copied_size) },
		{ "present", json_int(totals->present) }, { "records", json_int(totals->records) });
}
