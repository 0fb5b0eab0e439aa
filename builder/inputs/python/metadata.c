#include "builder/inputs/python/metadata.h"

#include "builder/inputs/python/install/wheel.h"
#include "sbom/metadata/python.h"
#include "sbom/versions/pep440.h"

bool python_metadata_read(struct arena *arena, const struct store *store,
			  const struct blob *archive, struct python_metadata *out,
			  struct error *err)
{
	struct str text;

	if (!wheel_read_metadata(arena, store, archive, &text, err))
		return fail_within(err, "its wheel");
	const struct str name = str_from(metadata_value(arena, text, "Name"));
	const struct strings declared = metadata_values(arena, text, "Requires-Dist");

	*out = (struct python_metadata){ .name = python_name(arena, name),
					 .version = metadata_value(arena, text, "Version") };
	if (!python_name_is_valid(name) || !out->version || !pep440_is_valid(out->version))
		return fail(err, FAULT_INPUT, "its wheel has no valid name and version");
	vec_each (line, &declared) {
		struct python_requirement dependency;

		if (!python_requirement_parse(arena, str_from(*line), &dependency, err))
			return fail_within(err, "Requires-Dist");
		vec_push(arena, &out->dependencies, dependency);
	}
	return true;
}
