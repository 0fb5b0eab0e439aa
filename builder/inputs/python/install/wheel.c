#include "builder/inputs/python/install/wheel.h"

#include "base/text/path.h"
#include "builder/inputs/python/install/entry_points.h"
#include "builder/inputs/python/install/record.h"
#include "builder/inputs/python/requirement.h"
#include "oci/tree/listing.h"
#include "oci/tree/unpack.h"
#include "sbom/metadata/python.h"
#include "sbom/versions/pep440.h"

/* Deflate can expand a thousandfold; no real wheel comes near this. */
#define MAX_EXPANDED_SIZE (16 * GIB)

struct installing {
	struct arena *arena;
	const struct store *store;
	const struct venv *venv;
	const struct pin *pin;
	const struct origin *origin;
	const char *direct_url;

	struct tree *archive;
	struct entries members;
	const char *stem; /* "/NAME-VERSION", before ".dist-info" and ".data" */
	struct tree *installed;
};

static struct entries regular_files(struct arena *arena, const struct tree *tree)
{
	struct entries all = tree_list(arena, tree), files = { 0 };

	vec_each (entry, &all)
		if (S_ISREG((*entry)->mode))
			vec_push(arena, &files, *entry);
	return files;
}

/* A wheel has no links: installers write one as a file that holds its target. */
static bool add_member(struct installing *job, struct tree_entry member, struct error *err)
{
	struct tree_entry file = { member.path,
				   job->origin,
				   S_IFREG | (member.mode & 0111 ? 0755 : 0644),
				   .content = member.content,
				   .source = member.source,
				   .offset = member.offset };

	if (strpbrk(member.path, "\r\n"))
		return fail(err, FAULT_INPUT, "the name \"%s\" holds a line break",
			    member.path + 1);
	return (!member.link || content_set(job->store, &file, str_from(member.link), err)) &&
	       tree_add(job->archive, &file, err);
}

static bool read_archive(struct installing *job, const struct blob *archive, struct error *err)
{
	const struct unpack_source source = { archive->digest, 0, archive->size,
					      MAX_EXPANDED_SIZE };
	struct unpacked unpacked;

	if (!unpack(job->arena, job->store, &source, &unpacked, err))
		return false;
	vec_each (member, &unpacked.entries)
		if (!S_ISDIR((*member)->mode) && !add_member(job, **member, err))
			return false;
	job->members = regular_files(job->arena, job->archive);
	vec_each (member, &job->members) {
		struct str path = str_from((*member)->path);

		if (!str_eat_suffix(&path, ".dist-info/METADATA") ||
		    str_contains(str_skip(path, 1), "/"))
			continue;
		if (job->stem)
			return fail(err, FAULT_INPUT, "has more than one .dist-info folder");
		job->stem = str_dup(job->arena, path);
	}
	return job->stem || fail(err, FAULT_INPUT, "has no .dist-info/METADATA");
}

static const char *info_path(const struct installing *job, const char *root, const char *name)
{
	return arena_printf(job->arena, "%s%s.dist-info/%s", root, job->stem, name);
}

static bool check_archive(struct installing *job, const char **irregularity, struct error *err)
{
	const struct tree_entry *record = tree_find(job->archive, info_path(job, "", "RECORD"));
	struct str text;

	if (!tree_read_file(job->arena, job->archive, job->store, info_path(job, "", "WHEEL"),
			    &text, err))
		return false;
	const char *version = metadata_value(job->arena, text, "Wheel-Version") ?: "none";

	if (!starts_with(version, "1."))
		return fail(err, FAULT_INPUT, "has Wheel-Version %s, and only 1.x can be installed",
			    version);
	*irregularity = record ? NULL : "it has no RECORD";
	return !record ||
	       record_check(job->arena, job->store, record, &job->members, irregularity, err);
}

static const char *scheme_folder(const struct installing *job, struct str scheme)
{
	const struct venv *venv = job->venv;

	if (str_is(scheme, "purelib") || str_is(scheme, "platlib"))
		return venv->site_packages;
	if (str_is(scheme, "headers"))
		return arena_printf(job->arena, "%s/include%s/python%s/%s", venv->prefix,
				    venv->is_virtual ? "/site" : "", venv->target->series,
				    job->pin->name);
	return str_is(scheme, "scripts") ? venv->bin : str_is(scheme, "data") ? venv->prefix : NULL;
}

/* "#!python" and "#!pythonw" stand for the environment's own interpreter. */
static bool make_script(const struct installing *job, struct tree_entry *file, struct error *err)
{
	struct tree_entry start = *file;
	AUTO(buf) script = { 0 };
	struct str text, arguments = str_from("");

	file->mode = S_IFREG | 0755;
	if (start.content.size > strlen("#!python"))
		start.content.size = strlen("#!python");
	if (!content_read(job->arena, job->store, &start, &text, err))
		return false;
	if (!str_is(text, "#!python"))
		return true;
	if (!content_read(job->arena, job->store, file, &text, err))
		return false;
	str_take_until(&text, BLANKS);
	str_next_line(&text, &arguments);
	buf_printf(&script, "#!%s%.*s\n", job->venv->python, STR_ARG(arguments));
	buf_put_str(&script, text);
	return content_set(job->store, file, buf_str(&script), err);
}

static bool place_member(struct installing *job, const char *data_folder, struct tree_entry file,
			 struct error *err)
{
	struct str path = str_from(file.path), scheme = { 0 };
	const char *folder = job->venv->site_packages;

	if (str_eat_prefix(&path, data_folder)) {
		scheme = str_take_until(&path, "/");
		folder = path.len ? scheme_folder(job, scheme) : NULL;
	}
	if (!folder)
		return fail(err, FAULT_INPUT,
			    "%s is in none of purelib, platlib, headers, scripts and data",
			    file.path + 1);
	file.path = arena_printf(job->arena, "%s%s", folder, path.ptr);
	return (!str_is(scheme, "scripts") || make_script(job, &file, err)) &&
	       tree_add(job->installed, &file, err);
}

static bool write_file(struct installing *job, const char *path, uint32_t mode, struct str text,
		       struct error *err)
{
	tree_remove(job->installed, path);
	return tree_write_file(job->installed, job->store, path, mode, job->origin, text, err);
}

static bool add_launchers(struct installing *job, struct error *err)
{
	struct launchers launchers = { 0 };
	struct str text;

	if (!tree_read_file(job->arena, job->archive, job->store,
			    info_path(job, "", "entry_points.txt"), &text, err) ||
	    !entry_points_read(job->arena, text, job->venv, &launchers, err))
		return false;
	vec_each (launcher, &launchers)
		if (!write_file(job, path_join(job->arena, job->venv->bin, launcher->name), 0755,
				str_from(launcher->script), err))
			return false;
	return true;
}

static bool place_files(struct installing *job, struct error *err)
{
	const char *site_packages = job->venv->site_packages;
	const char *data_folder = arena_printf(job->arena, "%s.data/", job->stem);
	const char *record = info_path(job, site_packages, "RECORD");

	vec_each (member, &job->members)
		if (!place_member(job, data_folder, **member, err))
			return false;
	if (!add_launchers(job, err) || !write_file(job, info_path(job, site_packages, "INSTALLER"),
						    0644, str_from("imgbuild\n"), err))
		return false;
	if (job->direct_url && !write_file(job, info_path(job, site_packages, "direct_url.json"),
					   0644, str_from(job->direct_url), err))
		return false;
	tree_remove(job->installed, record);
	struct entries files = regular_files(job->arena, job->installed);

	return write_file(job, record, 0644,
			  record_format(job->arena, site_packages, record, &files), err);
}

const struct origin *wheel_origin(const struct wheel *wheel)
{
	return wheel->origin ?: origin_of_package("pypi", wheel->pin->name);
}

bool wheel_read_metadata(struct arena *arena, const struct store *store, const struct blob *archive,
			 struct str *out, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct installing job = { .arena = &scratch,
				  .store = store,
				  .origin = origin_of(ORIGIN_PYTHON, "source"),
				  .archive = tree_new(&scratch) };

	return read_archive(&job, archive, err) &&
	       tree_read_file(arena, job.archive, store, info_path(&job, "", "METADATA"), out, err);
}

static bool make_files(const struct store *store, const struct venv *venv, struct wheel *wheel,
		       struct error *err)
{
	struct arena *arena = &wheel->arena;
	struct installing job = { .arena = arena,
				  .store = store,
				  .venv = venv,
				  .pin = wheel->pin,
				  .origin = wheel_origin(wheel),
				  .direct_url = wheel->direct_url,
				  .archive = tree_new(arena),
				  .installed = tree_new(arena) };

	if (!read_archive(&job, &wheel->archive, err) ||
	    !check_archive(&job, &wheel->irregularity, err) || !place_files(&job, err))
		return false;
	wheel->files = regular_files(arena, job.installed);
	return true;
}

/* An edited lock must not make the SBOM lie, so this holds for a cached wheel too. */
static bool read_identity(const struct store *store, const struct venv *venv, struct wheel *wheel,
			  struct error *err)
{
	struct arena *arena = &wheel->arena;
	const char *pattern = arena_printf(arena, "%s/*.dist-info/METADATA", venv->site_packages);

	vec_each (file, &wheel->files) {
		if (!ends_with((*file)->path, "/METADATA") || !path_matches(pattern, (*file)->path))
			continue;
		if (!content_read(arena, store, *file, &wheel->metadata, err))
			return false;
		const char *name = metadata_value(arena, wheel->metadata, "Name") ?: "",
			   *version = metadata_value(arena, wheel->metadata, "Version") ?: "";

		if (!streq(python_name(arena, str_from(name)), wheel->pin->name) ||
		    pep440_compare(version, wheel->pin->version))
			return fail(err, FAULT_REJECTED,
				    "the lock says %s %s, but the wheel is %s %s", wheel->pin->name,
				    wheel->pin->version, name, version);
	}
	return true;
}

bool wheel_install(const struct store *store, const struct venv *venv, bool ignore_cache,
		   struct wheel *wheel, struct error *err)
{
	AUTO(hasher) hasher = { 0 };

	hasher_add_text(&hasher, "wheel 2");
	hasher_add_digest(&hasher, &wheel->archive.digest);
	hasher_add_uint(&hasher, wheel->archive.size);
	hasher_add_text(&hasher, wheel->pin->name);
	hasher_add_text(&hasher, wheel_origin(wheel)->text);
	hasher_add_text(&hasher, wheel->direct_url);
	hasher_add_text(&hasher, venv->site_packages);
	hasher_add_text(&hasher, venv->python);
	hasher_add_uint(&hasher, venv->is_virtual);
	struct digest key = hasher_finish(&hasher);

	struct tree_changes listing;

	if (!ignore_cache && listing_load(&wheel->arena, store, &key, &listing)) {
		wheel->files = listing.written;
		return read_identity(store, venv, wheel, err);
	}
	if (!make_files(store, venv, wheel, err))
		return false;
	/* An irregular one is read each time, so that each build warns of it. */
	if (!wheel->irregularity &&
	    !listing_save(store, &key, &(struct tree_changes){ .written = wheel->files }, err))
		return false;
	return read_identity(store, venv, wheel, err);
}

void wheels_release(struct wheels *wheels)
{
	vec_each (wheel, wheels)
		arena_release(&wheel->arena);
}
