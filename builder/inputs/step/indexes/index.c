#include "base/io/compress.h"
#include "base/text/pairs.h"
#include "base/text/path.h"
#include "builder/inputs/step/indexes/formats.h"
#include "mirrors/git/protocol.h"
#include "sbom/packages/table.h"

#include <fnmatch.h>

#define WORD_CHARACTERS LETTERS DIGITS "+-."

/* Each condition that is set must match. In a pattern, "*" also spans slashes. */
struct answer_kind {
	const char *url_pattern, *variant_prefix, *type_prefix;
	bool (*is_at)(struct arena *arena, const char *url);
	enum answer_role role;
	index_cutter *cut;
};

#define APT(pattern)                                             \
	{                                                        \
		.url_pattern = (pattern), .role = ROLE_APT_INDEX \
	}
#define INDEX(pattern, cutter)                                                \
	{                                                                     \
		.url_pattern = (pattern), .role = ROLE_INDEX, .cut = (cutter) \
	}
#define METADATA(pattern)                                       \
	{                                                       \
		.url_pattern = (pattern), .role = ROLE_METADATA \
	}

/* The first match counts. */
static const struct answer_kind kinds[] = {
	APT("*/@(InRelease|Release|Release.gpg)"),
	APT("*/@(Packages|Sources)?(.xz|.gz|.bz2|.zst|.lz4|.lzma)"),
	APT("*/@(by-hash/SHA*|i18n/Translation-*)"),
	{ .type_prefix = GIT_REFS_TYPE, .role = ROLE_INDEX, .cut = cut_git_refs },
	{ .variant_prefix = "application/vnd.pypi.", .role = ROLE_INDEX, .cut = cut_python_page },
	{ .url_pattern = "*/simple/*/",
	  .type_prefix = "text/html",
	  .role = ROLE_INDEX,
	  .cut = cut_python_page },
	{ .variant_prefix = "application/vnd.npm.", .role = ROLE_INDEX, .cut = cut_npm_document },
	INDEX("*/?(current_)repodata.json?(.zst)", cut_conda_repodata),
	{ .is_at = is_cargo_index_url, .role = ROLE_INDEX, .cut = cut_cargo_entries },
	INDEX("*/@(@v/list|@latest|maven-metadata.xml*|APKINDEX.tar.gz|repodata/*)", NULL),
	INDEX("*/@(src/contrib/PACKAGES*|*specs.4.8.gz|channel-rust-*.toml)", NULL),
	METADATA("*/@v/*.@(info|mod)"),
	METADATA("*/@(sumdb/*|lookup/*@v*|tile/8/*)"),
	METADATA("*.@(metadata|pom|module|md5|sha1|sha256|sha512|asc)"),
	{ .url_pattern = "*.json", .role = ROLE_FILE },
	{ .type_prefix = "application/json", .role = ROLE_INDEX, .cut = cut_npm_document },
	{ .role = ROLE_FILE },
};

static bool begins(const char *text, const char *prefix)
{
	return !prefix || starts_with(text ?: "", prefix);
}

static bool is_of_kind(struct arena *arena, const struct answer *answer, const char *location,
		       const struct answer_kind *kind)
{
	if (!begins(answer->variant, kind->variant_prefix) ||
	    !begins(pairs_get(&answer->headers, "content-type"), kind->type_prefix))
		return false;
	if (kind->is_at)
		return kind->is_at(arena, location);
	return !kind->url_pattern || fnmatch(kind->url_pattern, location, FNM_EXTMATCH) == 0;
}

static const struct answer_kind *kind_of(const struct answer *answer)
{
	AUTO(arena) scratch = { 0 };
	const char *location = answer_location(&scratch, answer);
	const struct answer_kind *kind = kinds;

	while (!is_of_kind(&scratch, answer, location, kind))
		kind++;
	return kind;
}

enum answer_role answer_role(const struct answer *answer)
{
	if (answer->git_objects)
		return ROLE_FILE;
	enum answer_role role = kind_of(answer)->role;

	return digest_is_set(&answer->body.digest) || role == ROLE_APT_INDEX ? role : ROLE_NONE;
}

bool index_is_withheld(const char *path)
{
	return ends_with(path, "/repodata_shards.msgpack.zst") ||
	       ends_with(path, "/repodata.jlap") || ends_with(path, "/repodata.json.bz2");
}

static void add_files(struct arena *arena, struct map *files, const struct answers *answers)
{
	vec_each (answer, answers)
		if (answer_role(answer) == ROLE_FILE || answer_role(answer) == ROLE_METADATA)
			map_put(arena, files, url_file_name(arena, str_from(answer->url)), answer);
}

static void add_words(struct arena *arena, struct map *set, const char *text)
{
	for (struct str rest = str_from(text); rest.len; str_take_until(&rest, WORD_CHARACTERS))
		map_add(arena, set, str_dup(arena, str_take(&rest, WORD_CHARACTERS)));
}

static void add_package(struct taken *taken, const struct answer *answer)
{
	struct arena *arena = taken->arena;
	struct component package;

	if (!answer_package(arena, answer, &package))
		return;
	map_add(arena, &taken->packages,
		arena_printf(arena, "%s/%s@%s", package.ecosystem, package.name, package.version));
	map_add(arena, &taken->packages,
		arena_printf(arena, "%s@%s", package.ecosystem, package.version));
}

bool answer_package(struct arena *arena, const struct answer *answer, struct component *out)
{
	const char *host = strstr(answer_location(arena, answer), "://");
	const char *path = host ? strchr(host + strlen("://"), '/') : NULL;

	*out = (struct component){ 0 };
	return path && package_recognize(arena, path, out);
}

void taken_add(struct taken *taken, const char *command, const struct answers *answers)
{
	add_files(taken->arena, &taken->files, answers);
	add_words(taken->arena, &taken->words, command);
	vec_each (answer, answers) {
		enum answer_role role = answer_role(answer);

		add_words(taken->arena, &taken->commits, answer->git_objects);
		if (role == ROLE_FILE)
			add_package(taken, answer);
		if (role == ROLE_APT_INDEX && !answer->is_kept &&
		    digest_is_set(&answer->body.digest))
			map_put(taken->arena, &taken->by_url, answer->url, answer);
	}
}

static bool store_like(const struct store *store, struct str text, struct answer *answer,
		       struct error *err)
{
	AUTO(store_writer) writer = { .store = store };
	AUTO(compressor) packer = { .codec = CODEC_ZSTD_STREAMED, .output = store_sink(&writer) };

	if (!ends_with(answer->url, ".zst"))
		return store_put(store, text, &answer->body, err);
	return sink_write(compressor_sink(&packer), text.ptr, text.len, err) &&
	       compressor_finish(&packer, err) && store_commit(&writer, NULL, &answer->body, err);
}

static bool cut_index(const struct taken *taken, const struct map *own_files, struct answer *answer,
		      struct error *err)
{
	index_cutter *cut = kind_of(answer)->cut;
	AUTO(arena) scratch = { 0 };
	AUTO(buf) whole = { 0 };
	AUTO(buf) part = { 0 };

	if (!cut || !index_read(taken->store, &answer->body, &whole))
		return true;
	const struct index index = {
		.arena = &scratch, .taken = taken, .own_files = own_files, .text = buf_str(&whole)
	};

	return !cut(&index, &part) || store_like(taken->store, buf_str(&part), answer, err);
}

/* The cut page no longer mentions it, so the tool reads the wheel that it fetches anyway. */
static bool is_spare_metadata(struct arena *arena, const struct map *own_files,
			      const struct answer *answer)
{
	struct str name = str_from(url_file_name(arena, str_from(answer->url)));

	return str_eat_suffix(&name, ".metadata") && map_get_str(own_files, name);
}

static bool cut_releases(struct taken *taken, const struct answers *answers,
			 struct strings *folders, struct answers *out, struct error *err)
{
	vec_each (answer, answers) {
		const char *folder;

		if (answer_role(answer) != ROLE_APT_INDEX || !ends_with(answer->url, "Release") ||
		    !digest_is_set(&answer->body.digest))
			continue;
		if (!cut_apt_release(taken, answer, &folder, out, err))
			return false;
		if (folder)
			strings_push(taken->arena, folders, folder);
	}
	return true;
}

static bool is_replaced(const struct strings *folders, const struct answer *answer)
{
	vec_each (folder, folders)
		if (starts_with(answer->url, *folder))
			return answer_role(answer) == ROLE_APT_INDEX;
	return false;
}

bool indexes_cut(struct taken *taken, enum cutting cutting, const struct answers *answers,
		 struct answers *out, struct error *err)
{
	struct strings folders = { 0 };
	struct map own_files = { 0 };

	*out = (struct answers){ 0 };
	add_files(taken->arena, &own_files, answers);
	if (cutting != CUT_NOTHING && !cut_releases(taken, answers, &folders, out, err))
		return false;
	vec_each (original, answers) {
		struct answer answer = *original;

		if (is_replaced(&folders, &answer) ||
		    (cutting == CUT_ALL && is_spare_metadata(taken->arena, &own_files, &answer)))
			continue;
		if (cutting == CUT_ALL && answer_role(&answer) == ROLE_INDEX &&
		    !cut_index(taken, &own_files, &answer, err))
			return false;
		vec_push(taken->arena, out, answer);
	}
	return true;
}
