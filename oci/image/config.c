#include "oci/image/config.h"

#include "base/text/pairs.h"

/* The specification spells a set as an object of empty objects. */
static cJSON *set_to_json(const struct strings *members)
{
	cJSON *set = cJSON_CreateObject();

	vec_each (member, members)
		if (!json_get(set, *member))
			json_add(set, *member, cJSON_CreateObject());
	return json_unless_empty(set);
}

static void set_from_json(struct arena *arena, const cJSON *set, struct strings *out)
{
	json_each (member, set)
		if (member->string)
			strings_push(arena, out, arena_strdup(arena, member->string));
}

cJSON *image_config_to_json(const struct image_config *config)
{
	return JSON_OBJECT(
		{ "User", json_string(config->user) },
		{ "ExposedPorts", set_to_json(&config->ports) },
		{ "Env", json_unless_empty(json_strings(&config->env)) },
		{ "Entrypoint", json_unless_empty(json_strings(&config->entrypoint)) },
		{ "Cmd", json_unless_empty(json_strings(&config->cmd)) },
		{ "Volumes", set_to_json(&config->volumes) },
		{ "WorkingDir", json_string(config->workdir) },
		{ "Labels", pairs_to_json(&config->labels) },
		{ "StopSignal", json_string(config->stop_signal) },
		{ "Healthcheck", config->healthcheck ? cJSON_Parse(config->healthcheck) : NULL },
		{ "OnBuild", json_unless_empty(json_strings(&config->triggers)) },
		{ "Shell", json_unless_empty(json_strings(&config->shell)) });
}

static const char *text_unless_empty(struct arena *arena, const cJSON *json, const char *key)
{
	const char *text = json_text(json, key);

	return text && *text ? arena_strdup(arena, text) : NULL;
}

void image_config_parse(struct arena *arena, const cJSON *json, struct image_config *out)
{
	*out = (struct image_config){
		.user = text_unless_empty(arena, json, "User"),
		.workdir = text_unless_empty(arena, json, "WorkingDir"),
		.stop_signal = text_unless_empty(arena, json, "StopSignal"),
	};
	json_copy_strings(arena, json_get(json, "Entrypoint"), &out->entrypoint);
	json_copy_strings(arena, json_get(json, "Cmd"), &out->cmd);
	json_copy_strings(arena, json_get(json, "Shell"), &out->shell);
	if (cJSON_IsObject(json_get(json, "Healthcheck")))
		out->healthcheck = json_print(arena, json_get(json, "Healthcheck")).ptr;
	json_copy_strings(arena, json_get(json, "Env"), &out->env);
	pairs_from_json(arena, json_get(json, "Labels"), &out->labels);
	set_from_json(arena, json_get(json, "ExposedPorts"), &out->ports);
	set_from_json(arena, json_get(json, "Volumes"), &out->volumes);
}

struct image_config image_config_copy(struct arena *arena, const struct image_config *config)
{
	struct image_config copy = *config;
	struct strings *lists[] = { &copy.entrypoint, &copy.cmd,     &copy.env,	  &copy.labels,
				    &copy.ports,      &copy.volumes, &copy.shell, &copy.triggers };

	for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
		const struct strings shared = *lists[i];

		*lists[i] = (struct strings){ 0 };
		strings_extend(arena, lists[i], &shared);
	}
	return copy;
}

void image_config_prepend_path(struct arena *arena, struct image_config *config, const char *folder)
{
	const char *path = pairs_get(&config->env, "PATH") ?: DEFAULT_PATH;

	pairs_set(arena, &config->env, arena_printf(arena, "PATH=%s:%s", folder, path));
}
