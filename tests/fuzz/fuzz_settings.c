/* The operator's files: a policy and a mirrors file. */
#include "base/toml/toml.h"
#include "gate/policy.h"
#include "mirrors/mirrors_file.h"
#include "tests/fuzz/harness.h"

/* The policy's reader opens its key files, which must stay within the scratch folder. */
static bool names_other_folders(const struct toml *value)
{
	vec_each (item, value)
		if (names_other_folders(item))
			return true;
	return value->string && strchr(value->string, '/') && !strstr(value->string, "-----BEGIN");
}

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	const char *path = scratch_file(arena, "input", input);
	AUTO(policy) policy = { 0 };
	struct mirrors_file mirrors;
	struct toml document;

	if (!accepted(toml_load(arena, path, &document, err), err))
		return;
	accepted(mirrors_file_load(arena, path, &mirrors, err), err);
	if (toml_get(&document, "keys") && !names_other_folders(toml_get(&document, "keys")))
		accepted(policy_load(arena, path, &policy, err), err);
}
