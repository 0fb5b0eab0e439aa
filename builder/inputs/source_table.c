#include "builder/inputs/source_table.h"

#include "base/text/path.h"
#include "sbom/licenses/license.h"
#include "sbom/purl.h"

bool toml_read_label(struct arena *arena, const struct toml *value, void *out, struct error *err)
{
	return toml_read_text(arena, value, out, err) &&
	       (str_trim(str_from(value->string)).len ||
		toml_fail(value, err, "\"%s\" is empty", value->key));
}

bool toml_read_mirror_path(struct arena *arena, const struct toml *value, void *out,
			   struct error *err)
{
	const char *path;

	if (!toml_read_text(arena, value, &path, err))
		return false;
	if (strstr(path, "://") || starts_with(path, "git@")) {
		toml_fail(value, err, "\"%s\" is a path beneath the mirror, not a URL", value->key);
		return fail_hint(err,
				 "approve the server with `imgbuild mirrors add NAME URL`, and "
				 "keep only the rest here");
	}
	if (!path_normalize(arena, path, &path, err))
		return toml_fail_within(value, err);
	*(const char **)out = path + 1;
	return path[1] || toml_fail(value, err, "\"%s\" is empty", value->key);
}

struct component source_component(struct arena *arena, const struct pin *pin, const char *qualifier)
{
	const char *name = path_name(pin->name);
	struct purl purl = { "generic", name == pin->name ? NULL : path_parent(arena, pin->name),
			     name, pin->version };

	strings_push(arena, &purl.qualifiers, qualifier);
	return (struct component){ "generic", pin->name, pin->version, purl_format(arena, &purl),
				   .artifact = pin->file };
}

void source_table_describe(struct arena *arena, const struct source_table *source,
			   struct component *component)
{
	component->license = license_expression(arena, str_from(source->license));
	component->supplier = source->supplier;
	component->requested = true;
}
