#include "base/units.h"
#include "cli/command.h"
#include "cli/image_operand.h"
#include "provenance/evidence.h"

struct inspect_args {
	const char *platform;
};

static const char *layer_name(const struct descriptor *layer)
{
	return pairs_get(&layer->annotations, ANNOTATION_LAYER);
}

static cJSON *summary_json(const struct image *image, const struct manifest *manifest,
			   const struct records *records)
{
	cJSON *layers = cJSON_CreateArray(), *evidence = cJSON_CreateArray();

	vec_each (layer, &manifest->layers)
		json_append(layers, JSON_OBJECT({ "name", json_string(layer_name(layer)) },
						{ "digest", json_digest(&layer->blob.digest) },
						{ "size", json_int(layer->blob.size) }));
	vec_each (record, records)
		json_append(evidence, JSON_OBJECT({ "type", json_string(record->predicate_type) },
						  { "signed", json_bool(record->is_signed) }));
	return JSON_OBJECT(
		{ "name", json_string(pairs_get(&manifest->annotations, ANNOTATION_TITLE)) },
		{ "digest", json_digest(&image->root.blob.digest) },
		{ "platform", json_string(manifest->platform) },
		{ "config_digest", json_digest(&manifest->config_blob.blob.digest) },
		{ "created", json_string(manifest->created) },
		{ "config", image_config_to_json(&manifest->config) }, { "layers", layers },
		{ "evidence", evidence });
}

static void show_summary(struct app *app, const struct image *image,
			 const struct manifest *manifest, const struct records *records)
{
	app_print(app, "%s@%s", pairs_get(&manifest->annotations, ANNOTATION_TITLE) ?: "",
		  digest_name(&image->root.blob.digest).text);
	app_print(app, "platform  %s", manifest->platform);
	app_print(app, "user      %s", manifest->config.user ?: "root");
	vec_each (layer, &manifest->layers)
		app_print(app, "layer     %10s  %s", size_format(layer->blob.size).text,
			  layer_name(layer) ?: "");
	vec_each (record, records)
		app_print(app, "evidence  %s (%s)", record->predicate_type,
			  record->is_signed ? "signed" : "unsigned");
}

static bool run(struct app *app, const void *arguments, struct error *err)
{
	const struct inspect_args *args = arguments;
	const struct manifest *manifest;
	struct records records;
	struct image image;

	if (!image_operand_read(app, app->operands.items[0], &image, err) ||
	    !image_operand_select(&image, args->platform, &manifest, err) ||
	    !evidence_list(&app->arena, image.repository, &manifest->descriptor.blob.digest,
			   &records, err))
		return false;
	if (app->json)
		app_print_json(app, summary_json(&image, manifest, &records));
	else
		show_summary(app, &image, manifest, &records);
	return true;
}

static const struct flag flags[] = {
	{ "platform", FLAG_TEXT, offsetof(struct inspect_args, platform), "PLATFORM",
	  "which image of an index to show" },
	{ 0 },
};

const struct command inspect_command = {
	.name = "inspect",
	.operands = "IMAGE",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Show an image's settings, layers and evidence",
	.uses = USES_CACHE | USES_REGISTRY,
	.flags = flags,
	.args_size = sizeof(struct inspect_args),
	.run = run,
};
