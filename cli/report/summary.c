#include "cli/report/summary.h"

#include "audit/settings.h"
#include "audit/trace.h"
#include "cli/report/evidence.h"

#define LARGEST_SHOWN 10
#define BAR_WIDTH 24

static int compare_sizes(const void *left, const void *right)
{
	const struct component *a = *(const struct component *const *)left,
			       *b = *(const struct component *const *)right;

	return COMPARE(b->size, a->size) ?: strcmp(a->purl, b->purl);
}

static struct components largest_first(struct arena *arena, const struct inventory *inventory)
{
	struct components sorted = { 0 };

	vec_each (component, &inventory->components)
		vec_push(arena, &sorted, component);
	vec_sort(&sorted, compare_sizes);
	return sorted;
}

static const char *layer_name(const struct descriptor *layer)
{
	return pairs_get(&layer->annotations, ANNOTATION_LAYER);
}

static struct strings platforms_of(struct arena *arena, const struct snapshot *image)
{
	struct strings platforms = { 0 };

	vec_each (manifest, &image->image.manifests)
		strings_push(arena, &platforms, manifest->platform);
	return platforms;
}

static const char *bar(struct arena *arena, uint64_t size, uint64_t largest)
{
	size_t width = largest ? (size_t)((double)size / largest * BAR_WIDTH + 0.5) : 0;

	return memset(arena_alloc(arena, width + 1), '#', width);
}

static void add_settings(struct arena *arena, struct table *table, const struct strings *settings)
{
	vec_each (setting, settings) {
		struct str name, value;

		str_cut(str_from(*setting), '=', &name, &value);
		table_add(arena, table, TONE_PLAIN, &STRINGS(str_dup(arena, name), value.ptr));
	}
}

static struct table overview_table(struct arena *arena, const struct snapshot *image)
{
	const struct inventory *inventory = &image->inventory;
	struct strings settings = { 0 }, platforms = platforms_of(arena, image);
	struct strings config = settings_of_config(arena, image->manifest);
	struct table table = { 0 };

	strings_pushf(arena, &settings, "digest=%s",
		      digest_name(&image->image.root.blob.digest).text);
	if (platforms.len > 1)
		strings_pushf(arena, &settings, "platforms=%s",
			      strings_join(arena, &platforms, ", "));
	if (inventory->os.name)
		strings_pushf(arena, &settings, "system=%s %s", inventory->os.name,
			      inventory->os.version ?: "");
	strings_extend(arena, &settings, &config);
	add_settings(arena, &table, &settings);
	return table;
}

/* "88 deb, 12 pypi". Purls start with the ecosystem, so each one's packages lie together. */
static const char *package_counts(struct arena *arena, const struct inventory *inventory)
{
	const struct component *first = inventory->components.items,
			       *end = first + inventory->components.len;
	struct strings counts = { 0 };

	vec_each (component, &inventory->components) {
		if (component + 1 < end && streq(component[1].ecosystem, component->ecosystem))
			continue;
		strings_pushf(arena, &counts, "%td %s", component + 1 - first,
			      component->ecosystem);
		first = component + 1;
	}
	return strings_join(arena, &counts, ", ");
}

static struct table packages_table(struct arena *arena, const struct snapshot *image, bool all)
{
	const struct inventory *inventory = &image->inventory;
	struct components sorted = largest_first(arena, inventory);
	struct table table = { .title = "Packages",
			       .summary = image->has_sbom ? "none"
							  : "unknown, as the image has no SBOM",
			       .numeric = 1 };
	size_t shown = all || sorted.len <= LARGEST_SHOWN + 1 ? sorted.len : LARGEST_SHOWN;
	uint64_t rest = 0, packaged = 0;

	if (!sorted.len)
		return table;
	table.summary = package_counts(arena, inventory);
	for (size_t i = 0; i < sorted.len; i++) {
		const struct component *package = sorted.items[i];

		packaged += package->size;
		if (i >= shown)
			rest += package->size;
		else
			table_add(arena, &table, TONE_PLAIN,
				  &STRINGS(package->size ? cell_size(arena, package->size) : NULL,
					   package->name, package->version,
					   bar(arena, package->size, sorted.items[0]->size)));
	}
	if (shown < sorted.len)
		table_add(arena, &table, TONE_PLAIN,
			  &STRINGS(rest ? cell_size(arena, rest) : NULL,
				   arena_printf(arena, "%zu more", sorted.len - shown),
				   "(--all lists them)"));
	if (inventory->size > packaged)
		table_add(arena, &table, TONE_PLAIN,
			  &STRINGS(cell_size(arena, inventory->size - packaged), "other files"));
	return table;
}

static struct table layers_table(struct arena *arena, const struct snapshot *image)
{
	const struct descriptors *layers = &image->manifest->layers;
	struct table table = { .title = "Layers",
			       .summary =
				       arena_printf(arena, "%zu, %s compressed", layers->len,
						    cell_size(arena, snapshot_packed_size(image))),
			       .numeric = 1 };
	uint64_t largest = 0;

	if (image->inventory.size)
		table.summary = arena_printf(arena, "%s, %s unpacked", table.summary,
					     cell_size(arena, image->inventory.size));
	vec_each (layer, layers)
		largest = layer->blob.size > largest ? layer->blob.size : largest;
	vec_each (layer, layers)
		table_add(arena, &table, TONE_PLAIN,
			  &STRINGS(cell_size(arena, layer->blob.size), layer_name(layer),
				   cell_digest(arena, &layer->blob.digest),
				   bar(arena, layer->blob.size, largest)));
	return table;
}

void summary_print(struct app *app, const struct snapshot *image, const struct contract *contract,
		   bool all)
{
	struct arena *arena = &app->arena;
	struct strings promises = settings_of_contract(arena, contract);
	struct table contract_table = { .title = "Contract",
					.summary = contract->is_declared ? NULL : "none" };
	const char *version = image->inventory.version;

	add_settings(arena, &contract_table, &promises);
	const struct table tables[] = {
		overview_table(arena, image),	packages_table(arena, image, all),
		layers_table(arena, image),	contract_table,
		provenance_table(arena, image), evidence_table(arena, image)
	};

	print_in_tone(app, TONE_HEADING,
		      arena_printf(arena, "%s%s%s", snapshot_name(image), version ? ":" : "",
				   version ?: ""));
	for (size_t i = 0; i < ARRAY_LEN(tables); i++)
		if (tables[i].rows.len || tables[i].summary)
			table_print(app, &tables[i]);
}

static cJSON *packages_to_json(struct arena *arena, const struct inventory *inventory)
{
	struct components sorted = largest_first(arena, inventory);
	cJSON *list = cJSON_CreateArray();

	vec_each (item, &sorted) {
		const struct component *package = *item;

		json_append(list, JSON_OBJECT({ "name", json_string(package->name) },
					      { "version", json_string(package->version) },
					      { "purl", json_string(package->purl) },
					      { "license", json_string(package->license) },
					      { "size", json_int(package->size) }));
	}
	return list;
}

cJSON *summary_to_json(const struct snapshot *image, const struct contract *contract)
{
	const struct manifest *manifest = image->manifest;
	cJSON *layers = cJSON_CreateArray(), *evidence = cJSON_CreateArray();
	AUTO(arena) scratch = { 0 };
	struct strings platforms = platforms_of(&scratch, image);

	vec_each (layer, &manifest->layers)
		json_append(layers, JSON_OBJECT({ "name", json_string(layer_name(layer)) },
						{ "digest", json_digest(&layer->blob.digest) },
						{ "size", json_int(layer->blob.size) }));
	vec_each (record, &image->records)
		json_append(evidence, JSON_OBJECT({ "type", json_string(record->predicate_type) },
						  { "signed", json_bool(record->is_signed) }));
	return JSON_OBJECT(
		{ "name", json_string(snapshot_name(image)) },
		{ "version", json_string(image->inventory.version) },
		{ "digest", json_digest(&image->image.root.blob.digest) },
		{ "platform", json_string(manifest->platform) },
		{ "platforms", json_strings(&platforms) },
		{ "config_digest", json_digest(&manifest->config_blob.blob.digest) },
		{ "created", json_string(manifest->created) },
		{ "config", image_config_to_json(&manifest->config) },
		{ "contract", contract->is_declared ? contract_to_json(contract) : NULL },
		{ "size", image->inventory.size ? json_int(image->inventory.size) : NULL },
		{ "layers", layers },
		{ "packages",
		  image->has_sbom ? packages_to_json(&scratch, &image->inventory) : NULL },
		{ "evidence", evidence },
		{ "provenance", snapshot_predicate(image, PREDICATE_PROVENANCE) });
}
