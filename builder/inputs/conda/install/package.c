#include "builder/inputs/conda/install/package.h"

#include "base/memory/map.h"
#include "base/text/path.h"
#include "oci/tree/unpack.h"

/* What a line of info/has_prefix means if it has only a path. */
#define OLDEST_PLACEHOLDER "/opt/anaconda1anaconda2anaconda3"

struct opening {
	struct arena *arena;
	const struct store *store;
	struct conda_package *package;
	struct map members; /* by path */
};

static bool add_members(struct opening *job, const struct unpack_source *source,
			struct unpacked *out, struct error *err)
{
	if (!unpack(job->arena, job->store, source, out, err))
		return false;
	vec_each (entry, &out->entries)
		map_put(job->arena, &job->members, (*entry)->path, *entry);
	return true;
}

/* A .tar.bz2 holds everything. A .conda is a zip of two tars, one for info/ and one for the rest.
 */
static bool read_members(struct opening *job, struct error *err)
{
	const struct blob *blob = &job->package->pin->file;
	const struct unpack_source whole = { .blob = blob->digest, .size = blob->size };
	struct unpacked outer, inner;
	unsigned tars = 0;

	if (!ends_with(job->package->file.file, ".conda"))
		return add_members(job, &whole, &outer, err);
	if (!unpack(job->arena, job->store, &whole, &outer, err))
		return false;
	vec_each (item, &outer.entries) {
		const struct tree_entry *tar = *item;
		const struct unpack_source part = { .blob = tar->source,
						    .offset = tar->offset,
						    .size = tar->content.size };

		if (!S_ISREG(tar->mode) || !ends_with(tar->path, ".tar.zst"))
			continue;
		if (++tars > 2)
			return fail(err, FAULT_INPUT, "holds more than two archives");
		if (!add_members(job, &part, &inner, err))
			return fail_within(err, "%s", tar->path + 1);
	}
	return true;
}

/* One that is not there reads as NULL. */
static bool read_info(const struct opening *job, const char *name, struct str *out,
		      struct error *err)
{
	const struct tree_entry *file =
		map_get(&job->members, path_join(job->arena, "/info", name));

	*out = (struct str){ 0 };
	return !file || !S_ISREG(file->mode) ||
	       content_read(job->arena, job->store, file, out, err);
}

static bool read_info_json(const struct opening *job, const char *name, cJSON **out,
			   struct error *err)
{
	struct str text;

	if (!read_info(job, name, &text, err))
		return false;
	return !text.ptr || json_parse(text, out, err) || fail_within(err, "info/%s", name);
}

static bool add_path(struct opening *job, const char *listed, struct conda_path path,
		     struct error *err)
{
	const char *normal;

	if (!path_normalize(job->arena, listed, &normal, err))
		return false;
	path.packed = path.packed ?: map_get(&job->members, normal);
	if (!path.packed || streq(normal, "/"))
		return fail(err, FAULT_INPUT, "lists \"%s\", which it does not hold", listed);
	if (!S_ISREG(path.packed->mode) || !path.placeholder || !*path.placeholder)
		path.placeholder = NULL;
	vec_push(job->arena, &job->package->paths, path);
	return true;
}

static bool read_path_record(struct opening *job, const cJSON *record, struct error *err)
{
	struct conda_package *package = job->package;
	const char *listed, *sha256 = json_text(record, "sha256");
	struct conda_path path = {
		.placeholder = arena_strdup(job->arena, json_text(record, "prefix_placeholder")),
		.mode = streq(json_text(record, "file_mode"), "binary") ? PLACEHOLDER_IN_BINARY
									: PLACEHOLDER_IN_TEXT,
	};

	if (!json_need_text(record, "_path", &listed, err))
		return false;
	if (streq(json_text(record, "path_type"), "directory")) { /* often not in the archive */
		struct tree_entry *folder = arena_new(job->arena, struct tree_entry);

		folder->mode = S_IFDIR | 0755;
		path.packed = folder;
		if (!path_normalize(job->arena, listed, &folder->path, err))
			return false;
	}
	if (!add_path(job, listed, path, err))
		return false;
	const struct tree_entry *packed = package->paths.items[package->paths.len - 1].packed;

	if (sha256 && S_ISREG(packed->mode) &&
	    !streq(sha256, digest_hex(&packed->content.digest).text))
		package->misdescribed = package->misdescribed ?: packed->path + 1;
	return true;
}

static struct str unquoted(struct str word)
{
	if (str_eat_prefix(&word, "\""))
		str_eat_suffix(&word, "\"");
	return word;
}

/* Each line is PATH, or PLACEHOLDER MODE PATH. */
static struct map read_has_prefix(struct arena *arena, struct str text)
{
	struct map by_path = { 0 };

	for (struct str line; str_next_line(&text, &line);) {
		struct conda_path *path = arena_new(arena, struct conda_path);
		struct str rest = line, placeholder, mode;

		path->placeholder = OLDEST_PLACEHOLDER;
		if (str_next_word(&rest, &placeholder) && str_next_word(&rest, &mode) &&
		    (str_is(mode, "text") || str_is(mode, "binary"))) {
			path->placeholder = str_dup(arena, unquoted(placeholder));
			path->mode = str_is(mode, "binary") ? PLACEHOLDER_IN_BINARY
							    : PLACEHOLDER_IN_TEXT;
			line = rest;
		}
		map_put_str(arena, &by_path, unquoted(str_trim(line)), path);
	}
	return by_path;
}

/* Packages from before 2017 have no paths.json. */
static bool read_old_lists(struct opening *job, struct error *err)
{
	struct str files, has_prefix;

	if (!read_info(job, "files", &files, err) ||
	    !read_info(job, "has_prefix", &has_prefix, err))
		return false;
	if (!files.ptr)
		return fail(err, FAULT_INPUT, "has neither info/paths.json nor info/files");
	const struct map placeholders = read_has_prefix(job->arena, has_prefix);

	for (struct str line; str_next_line(&files, &line);) {
		const struct conda_path *path = map_get_str(&placeholders, line);

		if (line.len && !add_path(job, str_dup(job->arena, line),
					  path ? *path : (struct conda_path){ 0 }, err))
			return false;
	}
	return true;
}

static bool read_paths(struct opening *job, struct error *err)
{
	AUTO_JSON document = NULL;
	const cJSON *records;

	if (!read_info_json(job, "paths.json", &document, err))
		return false;
	if (!document)
		return read_old_lists(job, err);
	if (!json_need_array(document, "paths", &records, err))
		return fail_within(err, "info/paths.json");
	json_each (record, records)
		if (!read_path_record(job, record, err))
			return fail_within(err, "info/paths.json");
	return true;
}

static bool check_identity(const struct conda_package *package, struct error *err)
{
	const char *name = json_text(package->index, "name") ?: "nameless",
		   *version = json_text(package->index, "version") ?: "without a version";

	if (!package->index)
		return fail(err, FAULT_INPUT, "has no info/index.json");
	return (streq(name, package->pin->name) && streq(version, package->pin->version)) ||
	       fail(err, FAULT_REJECTED, "is %s %s by its own index.json, not %s %s", name, version,
		    package->pin->name, package->pin->version);
}

bool conda_package_open(const struct store *store, struct conda_package *package, struct error *err)
{
	struct opening job = { .arena = &package->arena, .store = store, .package = package };
	AUTO(error) ignored = { 0 };
	AUTO_JSON link = NULL;

	if (!conda_file_name_parse(job.arena, package->pin->path, &package->file, err) ||
	    !read_members(&job, err))
		return false;
	if (!read_info_json(&job, "index.json", &package->index, err) ||
	    !check_identity(package, err))
		return false;
	if (!read_info_json(&job, "about.json", &package->about, &ignored)) /* only for the SBOM */
		package->about = NULL;
	package->origin = origin_of_package("conda", package->pin->name);
	package->is_noarch_python = streq(json_text(package->index, "noarch"), "python");
	if (package->is_noarch_python && !read_info_json(&job, "link.json", &link, err))
		return false;
	json_copy_strings(job.arena, json_get(json_get(link, "noarch"), "entry_points"),
			  &package->entry_points);
	return read_paths(&job, err);
}

void conda_package_release(struct conda_package *package)
{
	json_release(&package->index);
	json_release(&package->about);
	arena_release(&package->arena);
}

struct strings conda_package_needs(struct arena *arena, const struct conda_package *package)
{
	struct strings names = { 0 };

	json_each (spec, json_get(package->index, "depends"))
		if (cJSON_IsString(spec))
			strings_push(arena, &names, conda_spec_name(arena, spec->valuestring));
	strings_sort_unique(&names);
	return names;
}
