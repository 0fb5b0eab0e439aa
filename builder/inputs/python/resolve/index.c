#include "builder/inputs/python/resolve/index.h"

#include "base/io/file.h"
#include "base/json/json.h"
#include "base/text/encoding.h"
#include "base/text/path.h"
#include "builder/inputs/git/pinning.h"
#include "builder/inputs/mirrored_url.h"
#include "builder/inputs/python/direct_url.h"
#include "sbom/versions/pep440.h"

#include <inttypes.h>

#define MAX_PAGE_SIZE (128 * MIB)
#define PAGE_TYPES                                                                         \
	"application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, " \
	"text/html;q=0.1"

struct page {
	struct arena *arena;
	const char *project, *url;
	struct distributions *files;
};

/* NULL for what no installer could use, such as an egg or a broken link. */
static struct distribution *add_file(const struct page *page, const char *filename,
				     const char *link)
{
	AUTO(error) ignored = { 0 };
	struct distribution file;
	struct url url;

	if (!filename || !link ||
	    !distribution_parse(page->arena, page->project, filename, &file) ||
	    !url_resolve(page->arena, page->url, link, &url, &ignored))
		return NULL;
	file.link = url.text;
	vec_push(page->arena, page->files, file);
	return &page->files->items[page->files->len - 1];
}

static bool read_json(const struct page *page, struct str text, struct error *err)
{
	AUTO_JSON document = NULL;
	const cJSON *files;

	if (!json_parse(text, &document, err) || !json_need_array(document, "files", &files, err))
		return false;
	json_each (item, files) {
		struct distribution *file =
			add_file(page, json_text(item, "filename"), json_text(item, "url"));

		if (!file)
			continue;
		digest_parse_hex(str_from(json_text(json_get(item, "hashes"), "sha256")),
				 &file->file.digest);
		if (json_get(item, "size") && !json_need_uint(item, "size", &file->file.size, err))
			return false;
		file->requires_python =
			arena_strdup(page->arena, json_text(item, "requires-python"));
		file->is_yanked =
			cJSON_IsTrue(json_get(item, "yanked")) || json_text(item, "yanked");
		const cJSON *metadata =
			json_get(item, "core-metadata") ?: json_get(item, "dist-info-metadata");

		file->has_metadata = cJSON_IsTrue(metadata) || cJSON_IsObject(metadata);
	}
	return true;
}

static const char *unescape(struct arena *arena, struct str text)
{
	static const char *const entities[][2] = { { "&amp;", "&" }, { "&lt;", "<" },
						   { "&gt;", ">" },  { "&#43;", "+" },
						   { "&#61;", "=" }, { "&#x3D;", "=" } };
	AUTO(buf) plain = { 0 };

	while (text.len) {
		size_t i = 0;

		while (i < ARRAY_LEN(entities) && !str_eat_prefix(&text, entities[i][0]))
			i++;
		buf_append(&plain, i < ARRAY_LEN(entities) ? entities[i][1] : text.ptr, 1);
		text = str_skip(text, i == ARRAY_LEN(entities));
	}
	return buf_keep(arena, &plain).ptr;
}

/* Takes the next attribute of a tag, or returns false at its end. */
static bool next_attribute(struct str *rest, struct str *name, struct str *value)
{
	str_take(rest, BLANKS "/");
	*name = str_take_until(rest, BLANKS "=>");
	*value = (struct str){ 0 };
	str_take(rest, BLANKS);
	if (str_eat_prefix(rest, "=")) {
		str_take(rest, BLANKS);
		if (str_eat_prefix(rest, "\""))
			str_next(rest, '"', value);
		else if (str_eat_prefix(rest, "'"))
			str_next(rest, '\'', value);
		else
			*value = str_take_until(rest, BLANKS ">");
	}
	return name->len > 0;
}

static void read_anchor(const struct page *page, struct str *rest)
{
	const char *link = "", *requires_python = NULL;
	bool is_yanked = false, has_metadata = false;
	struct str address, fragment;

	for (struct str name, value; next_attribute(rest, &name, &value);) {
		if (str_is_nocase(name, "href"))
			link = unescape(page->arena, value);
		if (str_is_nocase(name, "data-requires-python"))
			requires_python = unescape(page->arena, value);
		is_yanked |= str_is_nocase(name, "data-yanked");
		if (str_is_nocase(name, "data-core-metadata") ||
		    str_is_nocase(name, "data-dist-info-metadata"))
			has_metadata = !str_is_nocase(value, "false");
	}
	str_cut(str_from(link), '#', &address, &fragment);
	const char *path = str_dup(page->arena, str_take_until(&address, "?"));
	struct distribution *file =
		add_file(page, percent_decode(page->arena, str_from(path_name(path))), link);

	if (!file)
		return;
	if (str_eat_prefix(&fragment, "sha256="))
		digest_parse_hex(fragment, &file->file.digest);
	file->requires_python = requires_python;
	file->is_yanked = is_yanked;
	file->has_metadata = has_metadata;
}

static void read_html(const struct page *page, struct str text)
{
	for (struct str before; str_cut(text, '<', &before, &text);)
		if (str_is_nocase(str_take(&text, LETTERS), "a"))
			read_anchor(page, &text);
}

bool python_index_parse(struct arena *arena, const char *project, const char *url, struct str text,
			struct distributions *out, struct error *err)
{
	const struct page page = { arena, project, url, out };
	struct str start = str_trim(text);

	if (str_eat_prefix(&start, "{"))
		return read_json(&page, text, err);
	read_html(&page, text);
	return true;
}

bool python_index_read(struct arena *arena, const struct fetcher *fetcher, const char *mirror,
		       const char *project, bool *was_forbidden, struct distributions *out,
		       struct error *err)
{
	AUTO(arena) scratch = { 0 };
	const struct fetch wanted = {
		mirror,		  arena_printf(&scratch, "%s/", project), .accept = PAGE_TYPES,
		.optional = true, .was_forbidden = was_forbidden,	  .max_size = MAX_PAGE_SIZE
	};
	struct fetched fetched;
	struct str text;

	*out = (struct distributions){ 0 };
	if (!fetch(&scratch, fetcher, &wanted, &fetched, err))
		return false;
	if (!digest_is_set(&fetched.blob.digest))
		return true;
	return (store_read(&scratch, fetcher->store, &fetched.blob.digest, MAX_PAGE_SIZE, &text,
			   err) &&
		python_index_parse(arena, project, fetched.url, text, out, err)) ||
	       fail_within(err, "mirror \"%s\": the page of \"%s\"", mirror, project);
}

static const struct distribution *find_file(const struct distributions *files, const char *path)
{
	vec_each (file, files)
		if (streq(file->filename, path_name(path)))
			return file;
	return NULL;
}

static bool fetch_listed(const struct fetcher *fetcher, const struct pin *pin, struct blob *out,
			 struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct distributions files;
	struct fetched fetched;

	if (!python_index_read(&scratch, fetcher, pin->mirror, pin->name, NULL, &files, err))
		return false;
	const struct distribution *file = find_file(&files, pin->path);

	if (!file)
		return fail(err, FAULT_UNAVAILABLE, "mirror \"%s\" does not list %s", pin->mirror,
			    path_name(pin->path));
	if (!fetch(&scratch, fetcher,
		   &(struct fetch){ pin->mirror, .link = file->link, .expected = pin->file },
		   &fetched, err))
		return false;
	*out = fetched.blob;
	return true;
}

bool python_index_pin(struct arena *arena, const struct fetcher *fetcher, const char *mirror,
		      const char *project, const struct distribution *file, struct pin *out,
		      struct error *err)
{
	*out = (struct pin){ "pypi",
			     project,
			     file->version,
			     .mirror = mirror,
			     .path = arena_printf(arena, "%s/%s", project, file->filename),
			     .file = file->file };
	if (!digest_is_set(&out->file.digest))
		return fetch_listed(fetcher, out, &out->file, err);
	return out->file.size ||
	       (python_index_fetch(fetcher, out, err) &&
		store_blob_size(fetcher->store, &out->file.digest, &out->file.size, err));
}

static bool fetch_by_hash(const struct fetcher *fetcher, const struct pin *pin, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct fetched fetched;

	return fetch(&scratch, fetcher, &(struct fetch){ pin->mirror, .expected = pin->file },
		     &fetched, err);
}

static bool fetch_from_url(const struct fetcher *fetcher, const struct pin *pin, struct error *err)
{
	const struct fetch wanted = { .mirror = pin->mirror,
				      .path = pin->path,
				      .expected = pin->file };
	AUTO(arena) scratch = { 0 };
	struct fetched fetched;

	return pin_get(pin, "commit") ? git_fetch_archive(fetcher, pin, err)
				      : fetch(&scratch, fetcher, &wanted, &fetched, err);
}

bool python_index_fetch(const struct fetcher *fetcher, const struct pin *pin, struct error *err)
{
	AUTO(error) unlisted = { 0 };
	AUTO(error) ignored = { 0 };
	const struct mirror *mirror;
	struct blob blob;

	if (store_has(fetcher->store, &pin->file.digest))
		return true;
	if (pin_get(pin, PIN_FROM))
		return fetch_from_url(fetcher, pin, err);
	if (!mirrors_find_pinned(fetcher->mirrors, pin->mirror, &mirror, err))
		return false;
	if (!mirror->urls.len)
		return fetch_by_hash(fetcher, pin, err);
	/* A vendor folder has no pages. Ask a server for a hash only once its page has failed. */
	bool starts_local =
		mirrors_have_vendor(fetcher->mirrors) || url_is_file(&mirror->urls.items[0]);

	if (starts_local && fetch_by_hash(fetcher, pin, &ignored))
		return true;
	if (fetch_listed(fetcher, pin, &blob, &unlisted))
		return true;
	if (!starts_local && fetch_by_hash(fetcher, pin, &ignored))
		return true;
	error_move(err, &unlisted);
	return false;
}

/* No index speaks for it, so the file itself is asked for. */
static bool verify_from_url(struct arena *arena, const struct fetcher *fetcher,
			    const struct pin *pin, struct strings *problems, struct error *err)
{
	const struct fetch wanted = { .mirror = pin->mirror, .path = pin->path, .optional = true };
	struct fetched fetched;

	if (pin_get(pin, "commit"))
		return mirrored_url_verify_commit(arena, fetcher, pin, problems, err);
	if (!fetch(arena, fetcher, &wanted, &fetched, err))
		return false;
	if (!digest_eq(&fetched.blob.digest, &pin->file.digest))
		strings_pushf(arena, problems,
			      "%s %s: mirror \"%s\" does not have the pinned file at %s", pin->name,
			      pin->version, pin->mirror, pin->path);
	return true;
}

bool python_index_verify(struct arena *arena, const struct fetcher *fetcher, const struct pin *pin,
			 struct strings *problems, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct distributions files;
	struct pin listed;

	if (pin_get(pin, PIN_FROM))
		return verify_from_url(arena, fetcher, pin, problems, err);
	if (!python_index_read(&scratch, fetcher, pin->mirror, pin->name, NULL, &files, err))
		return false;
	const struct distribution *file = find_file(&files, pin->path);

	if (!file || pep440_compare(file->version, pin->version)) {
		strings_pushf(arena, problems,
			      "%s %s: mirror \"%s\" does not list %s for that version", pin->name,
			      pin->version, pin->mirror, path_name(pin->path));
		return true;
	}
	listed.file = file->file;
	if (!digest_is_set(&file->file.digest) &&
	    !python_index_pin(&scratch, fetcher, pin->mirror, pin->name, file, &listed, err))
		return false;
	if (!digest_eq(&listed.file.digest, &pin->file.digest))
		strings_pushf(arena, problems, "%s %s: the lock has %s, and mirror \"%s\" lists %s",
			      pin->name, pin->version, digest_name(&pin->file.digest).text,
			      pin->mirror, digest_name(&listed.file.digest).text);
	else if (listed.file.size && listed.file.size != pin->file.size)
		strings_pushf(
			arena, problems,
			"%s %s: the lock has %" PRIu64 " bytes, and mirror \"%s\" lists %" PRIu64,
			pin->name, pin->version, pin->file.size, pin->mirror, listed.file.size);
	else if (file->is_yanked)
		report(fetcher->reporter, REPORT_WARNING, "%s %s was yanked by its publisher",
		       pin->name, pin->version);
	return true;
}
