#include "builder/inputs/python/resolve/offer.h"

#include "base/json/json.h"
#include "base/text/path.h"
#include "builder/inputs/python/sdist.h"

#include <ctype.h>

/* A project's page is "NAME/". It links to "NAME/NUMBER/FILENAME", by the file's place in it. */
#define PAGE_TYPE "application/vnd.pypi.simple.v1+json"
#define METADATA_SUFFIX ".metadata"

const struct python_metadata *python_givens_find(const struct python_givens *givens,
						 const char *name)
{
	vec_each (given, givens)
		if (streq(given->name, name))
			return given;
	return NULL;
}

bool python_page_has_wheel(const struct python_page *page, const struct python_target *target)
{
	vec_each (file, &page->files)
		if (file->platforms && distribution_fits(file, target))
			return true;
	return false;
}

/* A wheel's name has no room for a dash: "1.0-1" is "1.0.post1", and "1.0-rc1" is "1.0.rc1". */
static const char *stand_in_name(struct arena *arena, const char *project, const char *version)
{
	AUTO(buf) name = { 0 };

	for (; *project; project++)
		buf_putc(&name, *project == '-' ? '_' : *project);
	buf_putc(&name, '-');
	for (const char *at = version; *at; at++)
		if (*at != '-')
			buf_putc(&name, *at);
		else if (at > version && isdigit((unsigned char)at[-1]) &&
			 isdigit((unsigned char)at[1]))
			buf_puts(&name, ".post");
		else
			buf_putc(&name, '.');
	buf_puts(&name, "-py3-none-any.whl");
	return buf_keep(arena, &name).ptr;
}

static cJSON *describe_file(struct arena *arena, const char *project, size_t number,
			    const struct distribution *file)
{
	const char *name =
		file->platforms ? file->filename : stand_in_name(arena, project, file->version);
	bool has_metadata = !file->platforms || (file->has_metadata && !strchr(file->link, '?'));

	return JSON_OBJECT({ "filename", json_string(name) },
			   { "url", json_stringf("%zu/%s", number, name) },
			   { "hashes", cJSON_CreateObject() },
			   { "requires-python", json_string(file->requires_python) },
			   { "core-metadata", json_bool(has_metadata) },
			   { "yanked", json_bool(file->is_yanked) });
}

/* A page may have thousands of files, so versions are compared only as a last step. */
static bool is_best(const struct distribution *file, const struct distributions *shortlist,
		    const struct python_target *target)
{
	vec_each (listed, shortlist)
		if (listed->filename == file->filename)
			return distributions_best(shortlist, file->version, target) == listed;
	return false;
}

static void list_files(struct python_offer *offer, struct arena *arena, const char *project,
		       const struct python_page *page, cJSON *files)
{
	struct python_indexes *indexes = offer->indexes;
	const bool may_offer = offer->policy != SDISTS_NONE;
	const bool offers = offer->policy == SDISTS_ALL ||
			    (may_offer && (strings_contain(&offer->with_sdists, project) ||
					   !python_page_has_wheel(page, offer->target)));
	const struct distributions shortlist =
		distributions_shortlist(arena, &page->files, offer->target);
	bool withholds = false;

	vec_each (listed, &shortlist)
		withholds |= !listed->platforms && may_offer && !offers;
	vec_each (file, &page->files) {
		if (file->platforms || (offers && is_best(file, &shortlist, offer->target)))
			json_append(files,
				    describe_file(arena, project, file - page->files.items, file));
	}
	pthread_mutex_lock(&indexes->mutex);
	offer->has_withheld |= withholds;
	strings_push(&indexes->arena, &offer->consulted, arena_strdup(&indexes->arena, project));
	pthread_mutex_unlock(&indexes->mutex);
}

static struct proxy_route page_of(struct arena *arena, const char *project, cJSON *files)
{
	AUTO_JSON page = JSON_OBJECT({ "meta", JSON_OBJECT({ "api-version", json_string("1.0") }) },
				     { "name", json_string(project) }, { "files", files });

	return (struct proxy_route){ .media_type = PAGE_TYPE, .page = json_print(arena, page) };
}

static struct proxy_route metadata_of(const struct python_offer *offer, struct arena *arena,
				      const struct python_metadata *metadata)
{
	AUTO(buf) text = { 0 };

	buf_printf(&text, "Metadata-Version: 2.1\nName: %s\nVersion: %s\n", metadata->name,
		   metadata->version);
	vec_each (dependency, &metadata->dependencies) {
		struct python_requirement by_name = *dependency;

		/* uv refuses any other URL, for which the index's namesake must not stand in. */
		if (python_givens_find(&offer->givens, by_name.name))
			by_name.url = NULL;
		buf_printf(&text, "Requires-Dist: %s\n", python_requirement_text(arena, &by_name));
	}
	return (struct proxy_route){ .media_type = "text/plain", .page = buf_keep(arena, &text) };
}

/* uv looks at more than it takes. A malformed sdist fails later, if it is chosen. */
static bool describe_sdist(struct python_offer *offer, struct arena *arena, const char *project,
			   const char *mirror, const struct distribution *file,
			   struct proxy_route *out, struct error *err)
{
	struct python_indexes *indexes = offer->indexes;
	struct python_metadata metadata = { .name = project, .version = file->version };
	struct sdist sdist;
	struct pin pin;

	if (!python_index_pin(arena, indexes->fetcher, mirror, project, file, &pin, err) ||
	    !python_index_fetch(indexes->fetcher, &pin, err))
		return false;
	if (sdist_read(arena, indexes->fetcher->store, &pin, &sdist, err)) {
		metadata.dependencies = sdist.dependencies;
	} else if (err->fault != FAULT_INPUT) {
		return false;
	}
	error_release(err);
	*out = metadata_of(offer, arena, &metadata);
	return true;
}

bool python_offer_route(void *context, struct arena *arena, const char *path,
			struct proxy_route *out, struct error *err)
{
	struct python_offer *offer = context;
	struct str rest = str_from(path), name = str_take_until(&rest, "/");
	const char *project = str_dup(arena, name);
	const struct python_metadata *given = python_givens_find(&offer->givens, project);
	const bool wants_page = str_is(rest, "/"),
		   wants_metadata = ends_with(path, METADATA_SUFFIX);
	const struct python_page *page;
	uint64_t number;

	if (given) {
		const struct distribution file = { .version = given->version };

		*out = wants_page ? page_of(arena, project,
					    JSON_ARRAY(describe_file(arena, project, 0, &file)))
				  : metadata_of(offer, arena, given);
		return true;
	}
	if (!python_name_is_valid(name))
		return true;
	if (!python_indexes_find(offer->indexes, project, &page, err))
		return false;
	if (wants_page && page->files.len) {
		cJSON *files = cJSON_CreateArray();

		list_files(offer, arena, project, page, files);
		*out = page_of(arena, project, files);
		return true;
	}
	rest = str_skip(rest, rest.len > 0);
	if (!str_to_uint(str_take(&rest, DIGITS), 10, &number) || number >= page->files.len)
		return true;
	const struct distribution *file = &page->files.items[number];

	if (!file->platforms)
		return !wants_metadata ||
		       describe_sdist(offer, arena, project, page->mirror, file, out, err);
	out->mirror = page->mirror;
	out->link = arena_printf(arena, "%s%s", file->link, wants_metadata ? METADATA_SUFFIX : "");
	return true;
}
