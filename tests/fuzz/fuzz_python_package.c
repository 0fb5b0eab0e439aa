/* An archive as a wheel and as an sdist: metadata, RECORD, entry points, requires.txt. */
#include "base/text/path.h"
#include "builder/inputs/python/install/wheel.h"
#include "builder/inputs/python/sdist.h"
#include "sbom/metadata/python.h"
#include "tests/fuzz/harness.h"
#include "tests/fuzz/python_target.h"

/* Mutation cannot find hashes, so each file gets a true row before RECORD's own. */
static void complete_record(struct arena *arena, struct parts parts)
{
	AUTO(buf) rows = { 0 };

	vec_each (part, &parts) {
		const struct digest digest = digest_of(part->content);

		buf_printf(&rows, "%s,sha256=%s,\n", part->name, digest_hex(&digest).text);
		if (!ends_with(part->name, "/RECORD"))
			continue;
		buf_put_str(&rows, part->content);
		part->content = buf_keep(arena, &rows);
		return;
	}
}

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	const struct python_target target = sample_python();
	const struct venv venv = { &target, "/venv", "/venv/bin", "/venv/bin/python",
				   "/venv/lib/site-packages" };
	struct parts parts = parts_of(arena, input);
	struct sdist sdist;

	complete_record(arena, parts);
	const struct pin pin = { "pypi", "app", "1", .path = "app/file",
				 .file = stored(tar_of(arena, parts)) };
	struct wheel wheel = { .pin = &pin, .archive = pin.file };

	accepted(sdist_read(arena, scratch_store(), &pin, &sdist, err), err);
	if (accepted(wheel_install(scratch_store(), &venv, true, &wheel, err), err)) {
		metadata_describe(arena, wheel.metadata, &(struct component){ 0 });
		vec_each (file, &wheel.files)
			assert(path_is_within((*file)->path, venv.prefix));
	}
	arena_release(&wheel.arena);
}
