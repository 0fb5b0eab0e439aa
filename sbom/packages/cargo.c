/* Rust's crates. */
#include "base/json/json.h"
#include "base/text/path.h"
#include "sbom/metadata/program.h"
#include "sbom/packages/file_name.h"
#include "sbom/packages/type.h"
#include "sbom/versions/semver.h"

#include <zlib.h>

#define MAX_RECORD_SIZE (8 * MIB)

/* A registry holds only one of the names that differ in case, "-" or "_". */
static const char *normalize_name(struct arena *arena, struct str name)
{
	char *copy = lowercase(arena, name);

	for (char *at = copy; (at = strchr(at, '_'));)
		*at = '-';
	return copy;
}

/* NAME-VERSION.crate, or crates/NAME/VERSION/download */
static bool recognize(struct arena *arena UNUSED, const char *path, struct artifact_name *out)
{
	struct str rest = str_from(path);

	if (path_matches("/**/*/[0-9]*.*.*/download", path)) {
		take_last_field(&rest, '/');
		out->version = take_last_field(&rest, '/');
		out->name = take_last_field(&rest, '/');
		return str_contains(rest, "crates") || str_contains(rest, "/dl");
	}
	if (!file_stem(path, ".crate", &rest))
		return false;
	/* Either may hold hyphens, but a name holds no dot. */
	struct str after = rest;

	out->name = str_take_until(&after, ".");
	if (!take_last_field(&out->name, '-').len)
		return false;
	out->version = str_skip(rest, out->name.len + 1);
	return true;
}

static bool inflate_record(struct arena *arena, struct str packed, struct str *out,
			   struct error *err)
{
	char *room = heap_resize(NULL, MAX_RECORD_SIZE);
	uLongf size = MAX_RECORD_SIZE;
	int status = uncompress((Bytef *)room, &size, (const Bytef *)packed.ptr, packed.len);

	*out = (struct str){ arena_copy(arena, room, size), size };
	free(room);
	if (status == Z_MEM_ERROR)
		out_of_memory();
	if (status == Z_BUF_ERROR)
		return archive_fail_expansion(MAX_RECORD_SIZE, err);
	return status == Z_OK || fail(err, FAULT_INPUT, "it is not compressed with zlib");
}

/* cargo-auditable leaves the crates of a program in a section of it. */
static bool read_program(const struct package_file *file, struct error *err)
{
	struct arena *arena = file->search->arena;
	AUTO(program) program = { 0 };
	AUTO_JSON json = NULL;
	const cJSON *crates;
	struct str text;

	if (!program_open(&program, file->search->store, file->entry, err))
		return false;
	struct str packed = program_section(&program, ".dep-v0");

	if (!packed.len)
		return true;
	if (!inflate_record(file->scratch, packed, &text, err) || !json_parse(text, &json, err) ||
	    !json_need_array(json, "packages", &crates, err))
		return fail_within(err, "its list of crates");
	json_each (crate, crates)
		if (!streq(json_text(crate, "kind"), "build")) /* none of its code is in there */
			search_add(file,
				   (struct component){
					   .name = arena_strdup(arena, json_text(crate, "name")),
					   .version = arena_strdup(arena,
								   json_text(crate, "version")) });
	return true;
}

static bool find(struct package_search *search, struct error *err)
{
	return search_read_programs(search, "cargo", read_program, err);
}

const struct package_type cargo_type = {
	.name = "cargo",
	.normalize_name = normalize_name,
	.compare_versions = semver_compare,
	.osv_name = "crates.io",
	.recognize = recognize,
	.find = find,
};
