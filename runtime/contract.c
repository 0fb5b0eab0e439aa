#include "runtime/contract.h"

#include "base/text/pairs.h"
#include "base/text/path.h"

#include <inttypes.h>
#include <math.h>

#define FORMAT 1
#define MOST_PATHS 64
#define FEWEST_CPUS 0.01 /* the kernel's shortest quota, in its usual period */
#define MOST_CPUS 4096

/* The rules for the items of each list. They may respell the item. */
typedef bool item_check(struct arena *arena, const char **item, struct error *err);

static bool check_folder(struct arena *arena, const char **path, struct error *err)
{
	const struct strings supplied = STRINGS("/dev", "/proc", "/sys");

	if (**path != '/')
		return fail(err, FAULT_INPUT, "\"%s\" must be an absolute path, such as \"/%s\"",
			    *path, *path);
	if (!path_normalize(arena, *path, path, err))
		return false;
	if (streq(*path, "/") || path_is_within(CONTRACT_PATH, *path)) {
		fail(err, FAULT_INPUT, "%s must stay read-only, since it holds the contract",
		     *path);
		return fail_hint(err, "list the folders that need writing, such as \"/tmp\"");
	}
	vec_each (folder, &supplied)
		if (path_is_within(*path, *folder))
			return fail(err, FAULT_INPUT,
				    "%s cannot be listed: the runtime supplies %s", *path, *folder);
	return true;
}

bool contract_check_place(const struct tree *tree, const char *path, struct error *err)
{
	const struct tree_entry *found = tree_follow(tree, path);
	const char *place = found ? found->path : path;
	AUTO(arena) scratch = { 0 };

	if (found ? !S_ISDIR(found->mode) : tree_find(tree, path) != NULL)
		return fail(err, FAULT_INPUT, "%s is not a folder in the image", path);
	return check_folder(&scratch, &place, err) ||
	       fail_within(err, "%s leads to %s", path, place);
}

static bool check_evidence(struct arena *arena, const char **item, struct error *err)
{
	if (**item == '/')
		return path_normalize(arena, *item, item, err);
	return streq(*item, "stdout") || streq(*item, "stderr") ||
	       fail(err, FAULT_INPUT,
		    "evidence is \"stdout\", \"stderr\" or an absolute path, not \"%s\"", *item);
}

static bool check_network(const char *network, struct error *err)
{
	return streq(network, "none") ||
	       fail(err, FAULT_INPUT, "\"network\" can only be \"none\", not \"%s\"", network);
}

static bool add_item(struct arena *arena, struct strings *list, const char *item, item_check *check,
		     struct error *err)
{
	if (list->len == MOST_PATHS)
		return fail(err, FAULT_INPUT, "a list can have at most %d entries", MOST_PATHS);
	if (!check(arena, &item, err))
		return false;
	strings_push(arena, list, arena_strdup(arena, item));
	strings_sort_unique(list);
	return true;
}

static bool read_list(struct arena *arena, const struct toml *value, item_check *check,
		      struct strings *out, struct error *err)
{
	struct strings items;

	if (!toml_read_texts(arena, value, &items, err))
		return false;
	vec_each (item, value)
		if (!add_item(arena, out, item->string, check, err))
			return toml_fail_within(item, err);
	return true;
}

static bool read_folders(struct arena *arena, const struct toml *value, void *out,
			 struct error *err)
{
	return read_list(arena, value, check_folder, out, err);
}

static bool read_evidence(struct arena *arena, const struct toml *value, void *out,
			  struct error *err)
{
	return read_list(arena, value, check_evidence, out, err);
}

static bool read_network(struct arena *arena, const struct toml *value, void *out,
			 struct error *err)
{
	return toml_read_text(arena, value, out, err) &&
	       (check_network(value->string, err) || toml_fail_within(value, err));
}

/* 2, 0.5, or "500m" as Kubernetes spells it. */
static bool read_cpus(struct arena *arena UNUSED, const struct toml *value, void *out,
		      struct error *err)
{
	double cpus = value->type == TOML_INTEGER ? (double)value->integer
		      : value->type == TOML_FLOAT ? value->real
						  : NAN;

	if (value->type == TOML_STRING) {
		char *unit;

		cpus = strtod(value->string, &unit);
		cpus = unit == value->string ? NAN
		       : streq(unit, "m")    ? cpus / 1000
		       : *unit		     ? NAN
					     : cpus;
	}
	if (!(cpus == 0 || (cpus >= FEWEST_CPUS && cpus <= MOST_CPUS)))
		return toml_fail(value, err, "\"cpus\" must be a number from %g to %d, such as 1.5",
				 FEWEST_CPUS, MOST_CPUS);
	*(uint64_t *)out = (uint64_t)round(cpus * 1000);
	return true;
}

bool contract_parse(struct arena *arena, const struct toml *table, struct contract *out,
		    struct error *err)
{
	const struct toml_field fields[] = {
		{ "network", read_network, &out->network },
		{ "writable", read_folders, &out->writable },
		{ "persistent", read_folders, &out->persistent },
		{ "cpus", read_cpus, &out->limits.millicpus },
		LIMITS_FIELDS(&out->limits),
		{ "evidence", read_evidence, &out->evidence },
		{ 0 },
	};

	*out = (struct contract){ .is_declared = true, .network = "none" };
	return toml_read(arena, table, fields, err) && limits_check(table, &out->limits, err);
}

cJSON *contract_to_json(const struct contract *contract)
{
	cJSON *languages = cJSON_CreateArray();

	vec_each (language, &contract->languages)
		json_append(languages, JSON_OBJECT({ "name", json_string(language->name) },
						   { "version", json_string(language->version) },
						   { "command", json_string(language->command) }));
	return JSON_OBJECT(
		{ "format", json_int(FORMAT) }, { "network", json_string(contract->network) },
		{ "writable", json_strings(&contract->writable) },
		{ "persistent", json_strings(&contract->persistent) },
		{ "limits", limits_to_json(&contract->limits) },
		{ "evidence", json_strings(&contract->evidence) }, { "languages", languages });
}

static bool list_from_json(struct arena *arena, const cJSON *json, const char *key,
			   item_check *check, struct strings *out, struct error *err)
{
	const cJSON *items;

	if (!json_need_array(json, key, &items, err))
		return false;
	json_each (item, items) {
		if (!cJSON_IsString(item))
			return fail(err, FAULT_INPUT, "\"%s\" must hold only strings", key);
		if (!add_item(arena, out, item->valuestring, check, err))
			return fail_within(err, "\"%s\"", key);
	}
	return true;
}

static bool languages_from_json(struct arena *arena, const cJSON *json, struct contract *out,
				struct error *err)
{
	json_each (item, json_get(json, "languages")) {
		const char *name, *command;

		if (!json_need_text(item, "name", &name, err) ||
		    !json_need_text(item, "command", &command, err))
			return fail_within(err, "\"languages\"");
		vec_push(arena, &out->languages,
			 { .name = arena_strdup(arena, name),
			   .version = arena_strdup(arena, json_text(item, "version")),
			   .command = arena_strdup(arena, command) });
	}
	return true;
}

/* No export could carry a limit that [contract] does not have. */
static bool limits_of_label(const cJSON *json, struct limits *out, struct error *err)
{
	return limits_from_json(json_get(json, "limits"), out, err) &&
	       (!out->cpu_time || fail(err, FAULT_INPUT, "a contract cannot limit cpu_time"));
}

/* Anyone can write a label, so its lists are checked as a recipe's are. */
static bool contract_from_json(struct arena *arena, const cJSON *json, struct contract *out,
			       struct error *err)
{
	const char *network;
	uint64_t format;

	*out = (struct contract){ .is_declared = true, .network = "none" };
	if (!json_need_uint(json, "format", &format, err))
		return false;
	if (format != FORMAT) {
		fail(err, FAULT_INPUT, "it has format %" PRIu64 ", and this version reads %d",
		     format, FORMAT);
		return fail_hint(err, "use a newer imgbuild");
	}
	if (!json_need_text(json, "network", &network, err) || !check_network(network, err))
		return false;
	if (!list_from_json(arena, json, "writable", check_folder, &out->writable, err) ||
	    !list_from_json(arena, json, "persistent", check_folder, &out->persistent, err) ||
	    !list_from_json(arena, json, "evidence", check_evidence, &out->evidence, err))
		return false;
	return limits_of_label(json, &out->limits, err) &&
	       languages_from_json(arena, json, out, err);
}

bool contract_of_image(struct arena *arena, const struct image_config *config, struct contract *out,
		       struct error *err)
{
	const char *label = pairs_get(&config->labels, CONTRACT_LABEL);
	AUTO_JSON json = NULL;

	if (label)
		return (json_parse(str_from(label), &json, err) &&
			contract_from_json(arena, json, out, err)) ||
		       fail_within(err, "the image's label " CONTRACT_LABEL);
	*out = (struct contract){ .network = "none" };
	strings_push(arena, &out->writable, "/tmp");
	return true;
}

void contract_warn_if_undeclared(const struct contract *contract, struct reporter *reporter)
{
	if (!contract->is_declared)
		report(reporter, REPORT_WARNING,
		       "the image has no contract, so it runs without limits and only /tmp is "
		       "writable");
}
