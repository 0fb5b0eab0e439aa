/* The first line names a lockfile for the rest to be, or else the rest is a package's parts. */
#include "base/text/path.h"
#include "builder/inputs/conda/install/link.h"
#include "builder/inputs/conda/resolve/import.h"
#include "tests/fuzz/harness.h"

static void fuzz_package(struct arena *arena, struct str input, struct error *err)
{
	const struct conda_layout layout = { .prefix = "/env",
					     .python = "/env/bin/python3.9",
					     .site_packages = "/env/lib/python3.9/site-packages" };
	const struct pin pin = { .name = "a",
				 .version = "1",
				 .path = "noarch/a-1-0.tar.bz2",
				 .file = stored(tar_of(arena, parts_of(arena, input))) };
	AUTO(conda_package) package = { .pin = &pin };

	if (!accepted(conda_package_open(scratch_store(), &package, err) &&
			      conda_package_link(scratch_store(), &layout, true, &package, err),
		      err))
		return;
	vec_each (entry, &package.installed)
		assert(path_is_within((*entry)->path, layout.prefix) &&
		       !strstr((*entry)->path, "/../"));
}

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	const char *name = take_line(arena, &input);
	struct conda_import import;
	struct conda_files files;

	if (streq(name, "package")) {
		fuzz_package(arena, input, err);
		return;
	}
	if (!accepted(conda_import_parse(arena, name, input, NULL, &import, err), err))
		return;
	vec_each (spec, &import.specs)
		assert(**spec != '-' && !strchr(*spec, '/'));
	accepted(conda_import_select(arena, &import, platform_of_host(), &files, err), err);
}
