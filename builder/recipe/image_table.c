#include "builder/recipe/image_table.h"

#include "builder/inputs/values.h"
#include "oci/image/reference.h"

#include <inttypes.h>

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

static bool check_image(const struct toml *table, const struct plan *plan, struct error *err)
{
	/* Being a repository's name also keeps out/NAME in out/. */
	if (!reference_is_path(plan->name) || strlen(plan->name) > PLAN_MAX_NAME_LEN) {
		toml_fail(toml_get(table, "name"), err, "\"%s\" cannot name an image", plan->name);
		return fail_hint(err, "use lower-case letters and digits, joined by one of - _ . "
				      "/; a tag goes in \"version\"");
	}
	if (!reference_is_tag(plan->version)) {
		toml_fail(toml_get(table, "version"), err, "\"%s\" cannot be a tag", plan->version);
		return fail_hint(err, "use up to 128 letters, digits, \"_\", \".\" and \"-\", "
				      "starting with neither of the last two");
	}
	return !toml_get(table, "layers") ||
	       (plan->max_layers >= 1 && plan->max_layers <= MOST_LAYERS) ||
	       toml_fail(toml_get(table, "layers"), err, "\"layers\" must be from 1 to %d",
			 MOST_LAYERS);
}

static bool check_stage(const struct toml *table, struct error *err)
{
	const struct strings whole =
		STRINGS("name", "version", "platforms", "compression", "layers", "sbom_files");

	vec_each (key, &whole) {
		if (!toml_get(table, *key))
			continue;
		toml_fail(toml_get(table, *key), err, "a stage has no \"%s\" of its own", *key);
		return fail_hint(err, "set it in the recipe's own [image]");
	}
	return true;
}

bool image_table_parse(struct arena *arena, const struct toml *table, struct plan *plan,
		       struct image_settings *out, struct error *err)
{
	struct image_config *config = &out->config;
	struct plan unused, *whole = plan ?: &unused;
	const struct toml_field fields[] = {
		{ "name", TOML_TEXT(&whole->name), .required = plan },
		{ "version", TOML_TEXT(&whole->version) },
		{ "platforms", TOML_PLATFORMS(&whole->platforms) },
		{ "user", TOML_USER(&config->user) },
		{ "workdir", TOML_IMAGE_PATH(&config->workdir) },
		{ "entrypoint", TOML_COMMAND(&config->entrypoint) },
		{ "cmd", TOML_COMMAND(&config->cmd) },
		{ "env", TOML_ENVIRONMENT(&config->env) },
		{ "labels", TOML_PAIRS(&config->labels) },
		{ "ports", read_ports, &config->ports },
		{ "compression", read_codec, &whole->codec },
		{ "layers", TOML_UINT(&whole->max_layers) },
		{ "remove", read_patterns, &out->remove },
		{ "allow_secrets", read_patterns, &out->allow_secrets },
		{ "sbom_files", TOML_FLAG(&whole->sbom_files) },
		{ 0 },
	};

	out->sets_entrypoint = toml_get(table, "entrypoint");
	out->sets_cmd = toml_get(table, "cmd");
	if (!plan)
		return check_stage(table, err) && toml_read(arena, table, fields, err);
	return toml_read(arena, table, fields, err) && check_image(table, plan, err);
}
