#include "builder/recipe/recipe.h"

#include "base/text/path.h"
#include "base/text/suggest.h"
#include "base/text/text.h"
#include "builder/inputs/input.h"
#include "oci/image/reference.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#define MAX_NAME_LEN 200
#define DEFAULT_LAYERS 16
#define MOST_LAYERS 120 /* overlayfs stacks little more */
#define MAX_RECIPE_SIZE (4 * MIB)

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

static bool read_ports(struct arena *arena, const struct toml *value, void *out, struct error *err)
{
	if (value->type != TOML_ARRAY)
		return toml_fail(value, err,
				 "\"ports\" must be a list, such as [8080, \"53/udp\"]");
	vec_each (item, value) {
		struct str number, protocol;
		uint64_t port = item->integer;

		if (!str_cut(str_from(item->string), '/', &number, &protocol))
			protocol = str_from("tcp");
		if ((item->string && !str_to_uint(number, 10, &port)) || !port || port > 65535 ||
		    !(str_is(protocol, "tcp") || str_is(protocol, "udp") ||
		      str_is(protocol, "sctp")))
			return toml_fail(
				item, err,
				"a port is a number up to 65535, or a string such as \"53/udp\"");
		strings_pushf(arena, out, "%" PRIu64 "/%.*s", port, STR_ARG(protocol));
	}
	return true;
}

static bool read_codec(struct arena *arena UNUSED, const struct toml *value, void *out,
		       struct error *err)
{
	*(enum codec *)out = streq(value->string, "gzip") ? CODEC_GZIP : CODEC_ZSTD;
	return streq(value->string, "gzip") || streq(value->string, "zstd") ||
	       toml_fail(value, err, "\"compression\" must be \"zstd\" or \"gzip\"");
}

bool toml_read_user(struct arena *arena, const struct toml *value, void *out, struct error *err)
{
	if (value->type != TOML_INTEGER)
		return toml_read_text(arena, value, out, err);
	*(const char **)out = arena_printf(arena, "%" PRId64, value->integer);
	return true;
}

static bool read_patterns(struct arena *arena, const struct toml *value, void *out,
			  struct error *err)
{
	if (!toml_read_texts(arena, value, out, err))
		return false;
	vec_each (item, value)
		if (!toml_read_image_path(
			    arena, item, &((struct strings *)out)->items[item - value->items], err))
			return false;
	return true;
}

static bool check_image(const struct toml *table, const struct recipe *recipe, struct error *err)
{
	/* Being a repository's name also keeps out/NAME in out/. */
	if (!reference_is_path(recipe->name) || strlen(recipe->name) > MAX_NAME_LEN) {
		toml_fail(toml_get(table, "name"), err, "\"%s\" cannot name an image",
			  recipe->name);
		return fail_hint(err, "use lower-case letters and digits, joined by one of - _ . "
				      "/; a tag goes in \"version\"");
	}
	if (!reference_is_tag(recipe->version)) {
		toml_fail(toml_get(table, "version"), err, "\"%s\" cannot be a tag",
			  recipe->version);
		return fail_hint(err, "use up to 128 letters, digits, \"_\", \".\" and \"-\", "
				      "starting with neither of the last two");
	}
	return (recipe->max_layers >= 1 && recipe->max_layers <= MOST_LAYERS) ||
	       toml_fail(toml_get(table, "layers"), err, "\"layers\" must be from 1 to %d",
			 MOST_LAYERS);
}

static bool parse_image(struct arena *arena, const struct toml *table, struct recipe *recipe,
			struct error *err)
{
	struct image_config *config = &recipe->config;
	const struct toml_field fields[] = {
		{ "name", TOML_TEXT(&recipe->name), .required = true },
		{ "version", TOML_TEXT(&recipe->version) },
		{ "platforms", TOML_PLATFORMS(&recipe->platforms) },
		{ "user", TOML_USER(&config->user) },
		{ "workdir", TOML_IMAGE_PATH(&config->workdir) },
		{ "entrypoint", TOML_COMMAND(&config->entrypoint) },
		{ "cmd", TOML_COMMAND(&config->cmd) },
		{ "env", TOML_ENVIRONMENT(&config->env) },
		{ "labels", TOML_PAIRS(&config->labels) },
		{ "ports", read_ports, &config->ports },
		{ "compression", read_codec, &recipe->codec },
		{ "layers", TOML_UINT(&recipe->max_layers) },
		{ "remove", read_patterns, &recipe->remove },
		{ "allow_secrets", read_patterns, &recipe->allow_secrets },
		{ "sbom_files", TOML_FLAG(&recipe->sbom_files) },
		{ 0 },
	};

	recipe->sets_entrypoint = toml_get(table, "entrypoint");
	recipe->sets_cmd = toml_get(table, "cmd");
	return toml_read(arena, table, fields, err) && check_image(table, recipe, err);
}

static bool parse_tables(struct arena *arena, struct recipe *recipe, struct error *err)
{
	const struct toml *image = NULL, *limits = NULL;
	const struct toml **tables = arena_array(arena, const struct toml *, input_count);
	VEC(struct toml_field) fields = { 0 };

	vec_push(arena, &fields, { "image", TOML_SUBTABLE(&image) });
	vec_push(arena, &fields, { "limits", TOML_SUBTABLE(&limits) });
	for (size_t i = 0; i < input_count; i++)
		vec_push(arena, &fields,
			 { inputs[i]->key, inputs[i]->repeats ? toml_read_tables : toml_read_table,
			   &tables[i] });
	vec_push(arena, &fields, { 0 });
	if (!toml_read(arena, &recipe->document, fields.items, err))
		return false;
	if (!image) {
		fail(err, FAULT_INPUT, "%s has no [image] table", recipe->path);
		return fail_hint(err, "`imgbuild init` writes a recipe to start from");
	}
	if (!parse_image(arena, image, recipe, err) ||
	    (limits && !limits_parse(arena, limits, &recipe->limits, err)))
		return false;
	for (size_t i = 0; i < input_count; i++) {
		struct section section = { inputs[i] };

		if (!tables[i])
			continue;
		if (!inputs[i]->parse(arena, recipe, tables[i], &section.config, err))
			return false;
		vec_push(arena, &recipe->sections, section);
	}
	return true;
}

bool recipe_parse(struct arena *arena, const char *path, const char *context, struct str text,
		  struct recipe *out, struct error *err)
{
	struct str stem = str_from(path);

	str_eat_suffix(&stem, ".toml");
	*out = (struct recipe){
		.path = arena_strdup(arena, path),
		.lock_path = arena_printf(arena, "%.*s.lock", STR_ARG(stem)),
		.folder = path_parent(arena, path),
		.context = context ?: path_parent(arena, path),
		.text = text,
		.version = "latest",
		.max_layers = DEFAULT_LAYERS,
		.limits = default_step_limits,
	};
	return toml_parse(arena, path, text, &out->document, err) && parse_tables(arena, out, err);
}

bool recipe_load(struct arena *arena, const char *path, const char *context, struct recipe *out,
		 struct error *err)
{
	struct str text;

	if (ends_with(path, ".lock")) {
		fail(err, FAULT_INPUT, "%s is a lock, not a recipe", path);
		return fail_hint(err, "name the .toml file beside it");
	}
	return text_read_file(arena, path, MAX_RECIPE_SIZE, &text, err) &&
	       recipe_parse(arena, path, context, text, out, err);
}

bool recipe_needs_sandbox(const struct recipe *recipe)
{
	vec_each (section, &recipe->sections)
		if (section->input->needs_sandbox && section->input->needs_sandbox(section->config))
			return true;
	return false;
}

bool recipe_find_local(struct arena *arena, const struct recipe *recipe, const struct toml *value,
		       const char **out, struct error *err)
{
	char context[PATH_MAX], real[PATH_MAX];
	const char *named;

	if (!toml_read_text(arena, value, &named, err))
		return false;
	if (!realpath(recipe->context, context))
		return fail(err, FAULT_INPUT, "cannot find the context %s: %s", recipe->context,
			    strerror(errno));
	if (!realpath(path_join(arena, recipe->folder, named), real)) {
		toml_fail(value, err, "cannot find \"%s\": %s", named, strerror(errno));
		err->reason = REASON_NO_LOCAL_FILE;
		const char *near = suggest_file(arena, path_join(arena, recipe->folder, named));

		if (*named == '~' || strpbrk(named, "*?$"))
			return fail_hint(err,
					 "name one file or folder: ~, $ and * are not expanded");
		return near ? fail_hint(err, "did you mean %s?", near)
			    : fail_hint(err, "the path starts from the recipe's folder");
	}
	if (!path_is_within(real, context)) {
		toml_fail(value, err, "\"%s\" lies outside %s", named, context);
		return fail_hint(err,
				 "move it beneath that folder, or name a wider one with --context");
	}
	*out = arena_strdup(arena, real);
	return true;
}
