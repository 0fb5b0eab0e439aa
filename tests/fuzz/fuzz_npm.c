/* package.json and package-lock.json. */
#include "base/text/path.h"
#include "builder/inputs/npm/names.h"
#include "builder/inputs/npm/resolve/package_lock.h"
#include "tests/fuzz/harness.h"

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	const struct npm_target target = { "x64", "glibc" };
	AUTO(npm_lock) lock = { 0 };
	AUTO_JSON manifest = NULL;
	const char *normal;

	if (accepted(npm_manifest_parse(input, &manifest, err), err)) {
		npm_manifest_dependencies(arena, manifest, true);
		npm_manifest_runs_on(manifest, &target);
	}
	if (!accepted(npm_lock_parse(arena, input, input.len % 2, &lock, err) &&
			      npm_lock_select(&lock, &target, err),
		      err))
		return;
	vec_each (node, &lock.nodes) {
		assert((*node)->kind == NPM_WORKSPACE ||
		       strstr((*node)->location, "node_modules/"));
		if (accepted(path_normalize(arena, (*node)->location, &normal, err), err))
			assert(streq(normal + 1, (*node)->location));
	}
}
