#include "audit/comparison.h"

#include "sbom/advisories/changes.h"

/* A lock has no entry for what comes with a base image, or inside another package. */
static struct inventory comparable_part(struct arena *arena, const struct snapshot *own,
					const struct snapshot *other, size_t *left_out)
{
	struct inventory part = own->inventory;

	if (!other->is_lock || !streq(part.tool, "imgbuild") || !part.format)
		return part;
	part.components.items = NULL;
	part.components.len = part.components.cap = 0;
	vec_each (component, &own->inventory.components)
		if (digest_is_set(&component->artifact.digest))
			vec_push(arena, &part.components, *component);
	*left_out += own->inventory.components.len - part.components.len;
	return part;
}

static bool compare_settings(struct arena *arena, struct comparison *comparison, struct error *err)
{
	const struct snapshot *sides[] = { comparison->from, comparison->to };
	struct strings configs[2], contracts[2];
	struct contract contract;

	for (size_t i = 0; i < ARRAY_LEN(sides); i++) {
		if (!contract_of_image(arena, &sides[i]->manifest->config, &contract, err))
			return fail_within(err, "%s", sides[i]->label);
		configs[i] = settings_of_config(arena, sides[i]->manifest);
		contracts[i] = settings_of_contract(arena, &contract);
	}
	comparison->config = settings_diff(arena, &configs[0], &configs[1]);
	comparison->contract = settings_diff(arena, &contracts[0], &contracts[1]);
	return true;
}

static void compare_layers(struct comparison *comparison)
{
	const struct manifest *from = comparison->from->manifest, *to = comparison->to->manifest;

	comparison->layers_differ = from->diff_ids.len != to->diff_ids.len;
	for (size_t i = 0; i < to->diff_ids.len && !comparison->layers_differ; i++)
		comparison->layers_differ =
			!digest_eq(&from->diff_ids.items[i], &to->diff_ids.items[i]);
	vec_each (layer, &to->layers) {
		bool is_shared = false;

		vec_each (old, &from->layers)
			is_shared |= digest_eq(&old->blob.digest, &layer->blob.digest);
		comparison->download += is_shared ? 0 : layer->blob.size;
	}
}

static struct evaluations read_evaluations(struct arena *arena, const struct snapshot *side)
{
	struct evaluations found = { 0 };

	vec_each (record, &side->records) {
		if (!record_has_type(record, PREDICATE_EVALUATION) ||
		    !record_is_about(record, &side->manifest->descriptor.blob.digest))
			continue;
		AUTO_JSON predicate = record_predicate(record);
		AUTO(error) unreadable = { 0 }; /* which `inspect` and `verify` report */
		struct evaluation evaluation;

		if (evaluation_parse(arena, predicate, &evaluation, &unreadable))
			vec_push(arena, &found, evaluation);
	}
	return found;
}

static void compare_scores(struct arena *arena, struct comparison *comparison)
{
	const struct evaluations before = read_evaluations(arena, comparison->from);
	const struct evaluations after = read_evaluations(arena, comparison->to);

	comparison->scores = score_changes_between(arena, &before, &after);
}

bool comparison_begin(struct arena *arena, struct snapshot *from, struct snapshot *to,
		      struct comparison *out, struct error *err)
{
	*out = (struct comparison){ .from = from, .to = to };
	struct inventory before = comparable_part(arena, from, to, &out->unlockable);
	struct inventory after = comparable_part(arena, to, from, &out->unlockable);

	out->packages = inventory_diff(arena, &before, &after);
	if (!from->manifest || !to->manifest)
		return true;
	compare_layers(out);
	compare_scores(arena, out);
	return compare_settings(arena, out, err);
}

static int compare_owned(const void *left, const void *right)
{
	const struct owned_change *a = left, *b = right;

	return origin_compare(a->origin, b->origin) ?: strcmp(a->file.path, b->file.path);
}

bool comparison_add_files(struct arena *arena, struct comparison *comparison,
			  const struct store *store, unsigned jobs, struct error *err)
{
	struct snapshot *from = comparison->from, *to = comparison->to;

	comparison->has_files = true;
	if (!comparison->layers_differ)
		return true;
	if (!snapshot_read_files(arena, from, store, jobs, err) ||
	    !snapshot_read_files(arena, to, store, jobs, err))
		return false;
	struct file_changes changes = tree_diff(arena, from->tree, to->tree);

	vec_each (change, &changes)
		vec_push(arena, &comparison->files,
			 { .origin = map_get(change->to ? &to->origins : &from->origins,
					     change->path),
			   .file = *change });
	vec_sort(&comparison->files, compare_owned);
	return true;
}

bool comparison_add_advisories(struct arena *arena, struct comparison *comparison,
			       const struct scan_options *options, struct error *err)
{
	size_t left_out = 0;
	const struct inventory before =
		comparable_part(arena, comparison->from, comparison->to, &left_out);
	const struct inventory after =
		comparable_part(arena, comparison->to, comparison->from, &left_out);
	struct scan_result results[2];

	if (!scan_run(arena, options, (const struct inventory *[]){ &before, &after }, 2, results,
		      err))
		return false;
	comparison->has_advisories = true;
	comparison->after = results[1];
	comparison->fixed = findings_fixed(arena, &results[0], &results[1], &after);
	comparison->introduced =
		findings_missing_from(arena, &results[1].findings, &results[0].findings);
	return true;
}

static const char *chosen_platform(const struct snapshot *side)
{
	if (side->image.manifests.len > 1)
		return side->manifest->platform;
	return side->locked_platforms.len > 1 ? side->locked_platform->name : NULL;
}

const char *comparison_sole_platform(const struct comparison *comparison)
{
	return chosen_platform(comparison->to) ?: chosen_platform(comparison->from);
}

bool comparison_is_empty(const struct comparison *comparison)
{
	return !comparison->packages.len && !comparison->config.len && !comparison->contract.len &&
	       !comparison->files.len;
}

int64_t file_change_growth(const struct file_change *change)
{
	return (int64_t)((change->to ? change->to->content.size : 0) -
			 (change->from ? change->from->content.size : 0));
}

static cJSON *unread_to_json(const struct gaps *gaps)
{
	cJSON *list = cJSON_CreateArray();

	vec_each (gap, gaps)
		json_append(list, JSON_OBJECT({ "path", json_string(gap->path) },
					      { "reason", json_string(gap->reason) }));
	return json_unless_empty(list);
}

static cJSON *side_to_json(const struct snapshot *side)
{
	const struct inventory *inventory = &side->inventory;

	return JSON_OBJECT({ "source", json_string(side->label) },
			   { "kind", json_string(side->manifest ? "image" : inventory->format) },
			   { "name", json_string(inventory->name) },
			   { "digest", digest_is_set(&inventory->digest)
					       ? json_digest(&inventory->digest)
					       : NULL },
			   { "packages", json_int(inventory->components.len) },
			   { "gaps", unread_to_json(&inventory->gaps) },
			   { "size", inventory->size ? json_int(inventory->size) : NULL },
			   { "compressed_size",
			     side->manifest ? json_int(snapshot_packed_size(side)) : NULL });
}

static cJSON *settings_to_json(const struct setting_changes *changes)
{
	cJSON *list = cJSON_CreateArray();

	vec_each (change, changes)
		json_append(list,
			    JSON_OBJECT({ "name", json_string(change->name) },
					{ "from", json_string(change->from) ?: cJSON_CreateNull() },
					{ "to", json_string(change->to) ?: cJSON_CreateNull() }));
	return list;
}

static cJSON *files_to_json(const struct comparison *comparison)
{
	cJSON *list = cJSON_CreateArray();
	AUTO(arena) scratch = { 0 };

	vec_each (change, &comparison->files)
		json_append(list,
			    JSON_OBJECT({ "path", json_string(change->file.path) },
					{ "origin", json_string(origin_text(change->origin)) },
					{ "change",
					  json_string(file_change_text(&scratch, &change->file)) },
					{ "size_change",
					  json_int(file_change_growth(&change->file)) }));
	return list;
}

cJSON *comparison_to_json(const struct comparison *comparison)
{
	cJSON *json = package_changes_to_json(&comparison->packages);

	json_add(json, "from", side_to_json(comparison->from));
	json_add(json, "to", side_to_json(comparison->to));
	json_add(json, "only_platform", json_string(comparison_sole_platform(comparison)));
	if (comparison->from->manifest && comparison->to->manifest) {
		json_add(json, "config", settings_to_json(&comparison->config));
		json_add(json, "contract", settings_to_json(&comparison->contract));
		json_add(json, "scores",
			 json_unless_empty(score_changes_to_json(&comparison->scores)));
		json_add(json, "download_size", json_int(comparison->download));
	}
	if (comparison->has_files)
		json_add(json, "files", files_to_json(comparison));
	if (comparison->has_advisories)
		json_add(json, "advisories",
			 JSON_OBJECT({ "database",
				       database_facts_to_json(&comparison->after.database) },
				     { "fixed", findings_to_json(&comparison->fixed) },
				     { "introduced", findings_to_json(&comparison->introduced) },
				     { "open", json_int(comparison->after.findings.len) },
				     { "gaps", gaps_to_json(&comparison->after.gaps) }));
	return json;
}
