#include "audit/settings.h"

#include "base/memory/map.h"

static void add_text(struct arena *arena, struct strings *settings, const char *name,
		     const char *value)
{
	if (value && *value)
		strings_pushf(arena, settings, "%s=%s", name, value);
}

static void add_set(struct arena *arena, struct strings *settings, const char *name,
		    const struct strings *values)
{
	struct strings sorted = { 0 };

	strings_extend(arena, &sorted, values);
	strings_sort_unique(&sorted);
	add_text(arena, settings, name, strings_join(arena, &sorted, ", "));
}

/* As JSON, which shows where one argument ends. */
static void add_command(struct arena *arena, struct strings *settings, const char *name,
			const struct strings *words)
{
	AUTO_JSON list = json_strings(words);

	if (words->len)
		add_text(arena, settings, name, json_print(arena, list).ptr);
}

struct strings settings_of_config(struct arena *arena, const struct manifest *manifest)
{
	const struct image_config *config = &manifest->config;
	struct strings settings = { 0 };

	add_text(arena, &settings, "platform", manifest->platform);
	add_text(arena, &settings, "user", config->user && *config->user ? config->user : "root");
	add_text(arena, &settings, "workdir", config->workdir);
	add_command(arena, &settings, "entrypoint", &config->entrypoint);
	add_command(arena, &settings, "cmd", &config->cmd);
	add_set(arena, &settings, "ports", &config->ports);
	add_set(arena, &settings, "volumes", &config->volumes);
	add_text(arena, &settings, "stop signal", config->stop_signal);
	add_text(arena, &settings, "healthcheck", config->healthcheck);
	add_command(arena, &settings, "shell", &config->shell);
	add_command(arena, &settings, "onbuild", &manifest->triggers);
	vec_each (pair, &config->env)
		strings_pushf(arena, &settings, "env %s", *pair);
	vec_each (pair, &config->labels)
		if (!starts_with(*pair, CONTRACT_LABEL "="))
			strings_pushf(arena, &settings, "label %s", *pair);
	return settings;
}

struct strings settings_of_contract(struct arena *arena, const struct contract *contract)
{
	struct strings settings = { 0 };

	if (!contract->is_declared)
		return settings;
	add_text(arena, &settings, "network", contract->network);
	add_set(arena, &settings, "writable", &contract->writable);
	add_set(arena, &settings, "persistent", &contract->persistent);
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
		if (limits_get(&contract->limits, limit))
			add_text(arena, &settings, limit_name(limit),
				 limits_format(&contract->limits, limit).text);
	add_set(arena, &settings, "evidence", &contract->evidence);
	vec_each (language, &contract->languages)
		strings_pushf(arena, &settings, "%s=%s%s%s", language->name,
			      language->version ?: "", language->version ? " at " : "",
			      language->command);
	return settings;
}

/* A name that is there twice keeps both values, as programs differ on which one counts. */
static struct map index_settings(struct arena *arena, const struct strings *settings,
				 struct strings *names)
{
	struct map values = { 0 };

	vec_each (setting, settings) {
		struct str name, value;

		str_cut(str_from(*setting), '=', &name, &value);
		const char *key = str_dup(arena, name), *earlier = map_get(&values, key);

		map_put(arena, &values, key,
			earlier ? arena_printf(arena, "%s, then %.*s", earlier, STR_ARG(value))
				: str_dup(arena, value));
		strings_push(arena, names, key);
	}
	return values;
}

struct setting_changes settings_diff(struct arena *arena, const struct strings *from,
				     const struct strings *to)
{
	struct setting_changes changes = { 0 };
	struct strings names = { 0 };
	struct map before = index_settings(arena, from, &names),
		   after = index_settings(arena, to, &names);

	strings_sort_unique(&names);
	vec_each (name, &names)
		if (!streq(map_get(&before, *name), map_get(&after, *name)))
			vec_push(arena, &changes,
				 { .name = *name,
				   .from = map_get(&before, *name),
				   .to = map_get(&after, *name) });
	return changes;
}
