#include "builder/inputs/values.h"

#include "oci/image/config.h"

#include <inttypes.h>

bool toml_read_platforms(struct arena *arena, const struct toml *value, void *out,
			 struct error *err)
{
	struct strings names;

	if (!toml_read_texts(arena, value, &names, err))
		return false;
	vec_each (item, value) {
		const struct platform *platform;

		if (!platform_parse(item->string, &platform, err))
			return toml_fail_within(item, err);
		platforms_add(arena, out, platform);
	}
	return names.len || toml_fail(value, err, "\"platforms\" is empty");
}

bool toml_read_command(struct arena *arena, const struct toml *value, void *out, struct error *err)
{
	if (value->type != TOML_STRING)
		return toml_read_texts(arena, value, out, err);
	strings_extend(arena, out, &STRINGS("/bin/sh", "-c", value->string));
	return true;
}

/* PATH = "/opt/bin:$PATH", as in a Dockerfile, would leave an image that finds no program. */
static bool refers_to_itself(struct str name, struct str value)
{
	for (str_take_until(&value, "$"); str_eat_prefix(&value, "$");
	     str_take_until(&value, "$")) {
		str_eat_prefix(&value, "{");
		if (str_eq(str_take(&value, LETTERS DIGITS "_"), name))
			return true;
	}
	return false;
}

bool toml_read_environment(struct arena *arena, const struct toml *value, void *out,
			   struct error *err)
{
	struct strings pairs = { 0 };

	if (!(value->type == TOML_ARRAY ? toml_read_texts : toml_read_pairs)(arena, value, &pairs,
									     err))
		return false;
	for (size_t i = 0; i < pairs.len; i++) {
		struct str name, text;

		if (!str_cut(str_from(pairs.items[i]), '=', &name, &text) || !name.len)
			return toml_fail(&value->items[i], err,
					 "\"%s\" must have the form NAME=value", pairs.items[i]);
		if (!refers_to_itself(name, text))
			continue;
		toml_fail(&value->items[i], err, "$%.*s is not expanded in \"env\"", STR_ARG(name));
		return fail_hint(err, "write the whole value%s",
				 str_is(name, "PATH") ? "; the usual one is " DEFAULT_PATH : "");
	}
	*(struct strings *)out = pairs;
	return true;
}

bool toml_read_user(struct arena *arena, const struct toml *value, void *out, struct error *err)
{
	if (value->type != TOML_INTEGER)
		return toml_read_text(arena, value, out, err);
	*(const char **)out = arena_printf(arena, "%" PRId64, value->integer);
	return true;
}
