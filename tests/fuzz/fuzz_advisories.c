/* OSV records, matched against an inventory; a part named "vex" then applies to the findings. */
#include "sbom/advisories/scan.h"
#include "sbom/advisories/vex.h"
#include "tests/fuzz/harness.h"

static struct inventory sample_inventory(struct arena *arena)
{
	struct inventory inventory = { "app", "1", "amd64", .os.name = "debian",
				       .os.version = "12" };

	vec_push(arena, &inventory.components,
		 { "deb", "libssl3", "3.0-1", "pkg:deb/debian/libssl3@3.0-1?arch=amd64", "openssl",
		   "3.0-1" });
	vec_push(arena, &inventory.components, { "npm", "a", "1.2.3", "pkg:npm/a@1.2.3" });
	vec_push(arena, &inventory.components, { "pypi", "b", "2.0", "pkg:pypi/b@2.0" });
	vec_push(arena, &inventory.components,
		 { "rpm", "c", "1:2-3", "pkg:rpm/suse/c@1:2-3?distro=sles-15.5", "d", "4-5" });
	return inventory;
}

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	const struct inventory inventory = sample_inventory(arena);
	struct osv_source folder = { scratch_store()->work_path, "input" };
	const struct scan_options options = { { &folder, 1 },
					      STRINGS("deb", "npm", "pypi", "rpm") };
	struct parts parts = parts_of(arena, input);
	struct scan_result result, again;
	struct vex vex = { 0 };

	vec_each (part, &parts) {
		bool is_vex = streq(part->name, "vex");
		const char *path = scratch_file(
			arena,
			arena_printf(arena, "%td.%s", part - parts.items, is_vex ? "vex" : "json"),
			part->content);

		if (is_vex)
			accepted(vex_load(arena, path, &vex, err), err);
	}
	if (!accepted(scan_run(arena, &options, &(const struct inventory *){ &inventory }, 1,
			       &result, err),
		      err))
		return;
	size_t found = result.findings.len + result.undecided.len;
	AUTO_JSON printed = NULL;

	vex_apply(arena, &vex, &(struct vex_subject){ .inventory = &inventory }, &result);
	AUTO_JSON predicate = scan_result_to_json(&result);

	require(json_parse(json_print(arena, predicate), &printed, err) &&
			scan_result_parse(arena, printed, &again, err),
		err);
	assert(again.findings.len + again.undecided.len + again.suppressed.len == found);
}
