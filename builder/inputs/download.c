/* [[download]]: one file from a mirror, as it is or unpacked. */
#include "base/io/archive.h"
#include "base/text/path.h"
#include "builder/inputs/copy_into.h"
#include "builder/inputs/source_table.h"
#include "builder/prefetch.h"
#include "mirrors/fetch.h"
#include "oci/tree/unpack.h"

#include <inttypes.h>

#define DEFAULT_MAX_UNPACKED_SIZE (8 * GIB)
#define NAME_THE_FILE "end \"to\" with the file's own name, or set unpack = true"

struct download {
	struct source_table source;
	const char *version;	    /* or NULL */
	struct digest sha256;	    /* or unset */
	struct platforms platforms; /* empty for all */
	bool unpack;
	uint64_t strip, max_unpacked_size;
	int mode;
};

struct download_list {
	VEC_OF(struct download);
};

static bool parse_download(struct arena *arena, const struct toml *table, struct download *out,
			   struct error *err)
{
	const struct toml_field fields[] = {
		SOURCE_TABLE_FIELDS(&out->source),
		{ "path", TOML_MIRROR_PATH(&out->source.path), .required = true },
		{ "version", TOML_LABEL(&out->version) },
		{ "sha256", TOML_SHA256(&out->sha256) },
		{ "platforms", TOML_PLATFORMS(&out->platforms) },
		{ "mode", TOML_MODE(&out->mode) },
		{ "unpack", TOML_FLAG(&out->unpack) },
		{ "strip", TOML_UINT(&out->strip) },
		{ "max_unpacked_size", TOML_SIZE(&out->max_unpacked_size) },
		{ 0 },
	};
	const struct toml *for_archives =
		toml_get(table, "strip") ?: toml_get(table, "max_unpacked_size");

	*out = (struct download){ .source.table = table,
				  .max_unpacked_size = DEFAULT_MAX_UNPACKED_SIZE,
				  .mode = COPY_KEEP_MODE };
	if (!toml_read(arena, table, fields, err))
		return false;
	if (toml_get(table, "sha256") && !digest_is_set(&out->sha256))
		return toml_fail(
			toml_get(table, "sha256"), err,
			"\"sha256\" is all zeros; leave it out to pin the file when locking");
	if (!out->unpack && ends_with(toml_text(table, "to"), "/")) {
		toml_fail(toml_get(table, "to"), err, "\"%s\" names a folder, but this is one file",
			  toml_text(table, "to"));
		return fail_hint(err, NAME_THE_FILE);
	}
	if (!out->max_unpacked_size)
		return toml_fail(toml_get(table, "max_unpacked_size"), err,
				 "\"max_unpacked_size\" must be more than zero");
	return out->unpack || !for_archives ||
	       toml_fail(for_archives, err, "\"%s\" goes with unpack = true", for_archives->key);
}

static bool is_for(const struct download *download, const struct platform *platform)
{
	return !download->platforms.len || platforms_contain(&download->platforms, platform);
}

/* Whether one image may hold both, and they are not the same file. */
static bool conflict(const struct download *a, const struct download *b)
{
	bool meet = !a->platforms.len;

	vec_each (platform, &a->platforms)
		meet |= is_for(b, *platform);
	return meet && !(streq(a->source.mirror, b->source.mirror) &&
			 streq(a->source.path, b->source.path) && streq(a->version, b->version));
}

/* The file's name, or its whole path where that would not tell it from another. */
static const char *default_name(const struct download_list *list, const struct download *download)
{
	const char *name = path_name(download->source.path);

	vec_each (other, list)
		if (streq(path_name(other->source.path), name) && conflict(download, other))
			return download->source.path;
	return name;
}

static bool request_downloads(struct arena *arena, const void *config,
			      const struct promises *promises UNUSED, struct strings *lines,
			      struct error *err UNUSED)
{
	vec_each (download, (const struct download_list *)config) {
		const struct source_table *source = &download->source;
		struct strings platforms = platforms_names(arena, &download->platforms),
			       words = { 0 };

		strings_push(arena, &words, source->name);
		if (download->version)
			strings_push(arena, &words, download->version);
		strings_pushf(arena, &words, "from %s:%s", source->mirror, source->path);
		if (digest_is_set(&download->sha256))
			strings_pushf(arena, &words, "%s", digest_name(&download->sha256).text);
		strings_extend(arena, &words, &platforms);
		strings_push(arena, lines, strings_join(arena, &words, " "));
	}
	strings_sort_unique(lines);
	return true;
}

static const char *version_of(struct arena *arena, const struct download *download,
			      const struct blob *file)
{
	return download->version ?: arena_printf(arena, "%.12s", digest_hex(&file->digest).text);
}

/* A pin whose file will do for @download. Its name and version may be others. */
static const struct pin *find_file(const struct pins *pins, const struct download *download)
{
	const struct pin *found = NULL;

	vec_each (pin, pins)
		if (streq(pin->mirror, download->source.mirror) &&
		    streq(pin->path, download->source.path) &&
		    (!digest_is_set(&download->sha256) ||
		     digest_eq(&download->sha256, &pin->file.digest)) &&
		    (!found || streq(pin->name, download->source.name)))
			found = pin;
	return found;
}

/* A new version at the old path, as with "latest.tar.gz", asks for the file again. */
static bool may_keep(const struct resolution *resolution, const struct download *download,
		     const struct pin *old)
{
	if (resolution_may_move(resolution, old->name))
		return false;
	return !download->version || streq(download->version, old->version) ||
	       starts_with(digest_hex(&old->file.digest).text, old->version);
}

static bool fail_to_pin(const struct download *download, struct error *err)
{
	if (err->fault == FAULT_REJECTED && !err->hint && digest_is_set(&download->sha256))
		error_set_hint(err, "check \"sha256\" against what the file's publisher states");
	return toml_fail_within(download->source.table, err);
}

static bool resolve_download(struct resolution *resolution, const struct download *download,
			     struct error *err)
{
	struct arena *arena = resolution->arena;
	const struct source_table *source = &download->source;
	struct pins others = lock_select(arena, resolution->lock, "download", NULL);
	const struct pin *old = find_file(&resolution->old, download),
			 *known = old && may_keep(resolution, download, old)
					  ? old
					  : find_file(&others, download);
	const struct fetch wanted = { source->mirror, source->path,
				      .expected.digest = download->sha256 };
	struct fetched fetched = { 0 };

	if (known)
		fetched.blob = known->file;
	else if (!fetch(arena, resolution->fetcher, &wanted, &fetched, err))
		return fail_to_pin(download, err);
	vec_push(arena, &resolution->pins,
		 { .name = source->name,
		   .version = version_of(arena, download, &fetched.blob),
		   .mirror = source->mirror,
		   .path = source->path,
		   .file = fetched.blob });
	return true;
}

static bool resolve_downloads(const void *config, struct resolution *resolution, struct error *err)
{
	vec_each (download, (const struct download_list *)config)
		if (is_for(download, resolution->platform) &&
		    !resolve_download(resolution, download, err))
			return false;
	return true;
}

/* A folder of files has no index, so each is read again. */
static bool verify_downloads(const void *config UNUSED, struct resolution *resolution,
			     struct strings *problems, struct error *err)
{
	vec_each (pin, &resolution->old) {
		const struct fetch wanted = { pin->mirror, pin->path, .optional = true };
		struct fetched found;

		if (!fetch(resolution->arena, resolution->fetcher, &wanted, &found, err))
			return false;
		if (!digest_is_set(&found.blob.digest))
			strings_pushf(resolution->arena, problems,
				      "%s: the mirror \"%s\" has no %s", pin->name, pin->mirror,
				      pin->path);
		else if (!digest_eq(&found.blob.digest, &pin->file.digest))
			strings_pushf(resolution->arena, problems,
				      "%s: the mirror \"%s\" has %s, not %s", pin->name,
				      pin->mirror, digest_name(&found.blob.digest).text,
				      digest_name(&pin->file.digest).text);
	}
	return true;
}

static bool add_archive(struct image_state *state, const struct download *download,
			const struct pin *pin, const struct copy_target *target, struct error *err)
{
	const struct unpack_source source = { pin->file.digest, .size = pin->file.size,
					      .max_size = download->max_unpacked_size };
	struct unpacked archive;
	size_t placed = 0;

	if (!unpack(state->arena, state->ctx->store, &source, &archive, err)) {
		if (streq(err->reason, REASON_EXPANSION))
			error_set_hint(err,
				       "if it is meant to be so large, raise max_unpacked_size");
		return false;
	}
	if (!copy_target_create(state, target, err))
		return false;
	vec_each (entry, &archive.entries) {
		const char *path = path_strip_components((*entry)->path, download->strip);

		if (path && !copy_into(state, target, path, *entry, err))
			return false;
		placed += path != NULL;
	}
	return placed ||
	       fail(err, FAULT_INPUT, "has no entry left with strip = %" PRIu64, download->strip);
}

static bool add_file(struct image_state *state, const struct pin *pin,
		     const struct copy_target *target, struct error *err)
{
	const struct tree_entry *old = tree_follow(state->tree, target->folder);
	const struct tree_entry file = {
		.path = target->folder,
		.origin = target->origin,
		.mode = S_IFREG | (target->file_mode == COPY_KEEP_MODE ? 0644 : target->file_mode),
		.uid = target->owner.uid,
		.gid = target->owner.gid,
		.content = pin->file,
		.source = pin->file.digest,
	};

	if (!old || !S_ISDIR(old->mode))
		return tree_add(state->tree, &file, err);
	fail(err, FAULT_INPUT, "%s is a folder", file.path);
	return fail_hint(err, NAME_THE_FILE);
}

static bool apply_download(struct image_state *state, const struct download *download,
			   const struct pins *pins, struct error *err)
{
	struct arena *arena = state->arena;
	const struct source_table *source = &download->source;
	const struct pin *pin = find_file(pins, download);

	if (!pin || !streq(pin->name, source->name) ||
	    !streq(pin->version, version_of(arena, download, &pin->file)))
		return plan_fail_unpinned(state->plan, source->name, err);
	struct component component = source_component(
		arena, pin,
		arena_printf(arena, "checksum=%s", digest_name(&pin->file.digest).text));
	struct copy_target target = { source->to, origin_of(ORIGIN_DOWNLOAD, source->name),
				      .file_mode = download->mode };

	component.origin = target.origin;
	source_table_describe(arena, source, &component);
	vec_push(arena, &state->inventory.components, component);
	if (!copy_target_set_owner(state, &target, source->owner, err))
		return false;
	return (download->unpack ? add_archive(state, download, pin, &target, err)
				 : add_file(state, pin, &target, err)) ||
	       fail_within(err, "%s", source->path);
}

static bool apply_downloads(const void *config, struct image_state *state, struct error *err)
{
	struct pins pins = image_state_pins(state, "download");

	if (!prefetch_all(state->ctx, &pins, err))
		return false;
	vec_each (download, (const struct download_list *)config)
		if (is_for(download, state->platform) &&
		    !apply_download(state, download, &pins, err))
			return toml_fail_within(download->source.table, err);
	return true;
}

static void list_mirrors(struct arena *arena, const void *config, struct strings *names)
{
	vec_each (download, (const struct download_list *)config)
		if (!digest_is_set(&download->sha256) && !download->platforms.len)
			strings_push(arena, names, download->source.mirror);
}

static const struct operation_type download_operation = {
	.name = "download",
	.apply = apply_downloads,
	.ecosystem = "download",
	.list_mirrors = list_mirrors,
	.request = request_downloads,
	.resolve = resolve_downloads,
	.verify = verify_downloads,
};

bool downloads_parse(const struct table_scope *scope, const struct toml *tables, struct error *err)
{
	struct arena *arena = scope->arena;
	struct download_list *list = arena_new(arena, struct download_list);

	scope_add(scope, &download_operation, list, tables);
	vec_each (table, tables) {
		struct download download;

		if (!parse_download(arena, table, &download, err))
			return false;
		vec_push(arena, list, download);
	}
	vec_each (download, list) {
		download->source.name = download->source.name ?: default_name(list, download);
		for (const struct download *other = list->items; other < download; other++)
			if (streq(other->source.name, download->source.name) &&
			    conflict(download, other))
				return toml_fail(download->source.table, err,
						 "another [[download]] is already named \"%s\"",
						 download->source.name);
	}
	return true;
}
