#include "builder/inputs/python/resolve/indexes.h"

static bool read_page(struct arena *arena, struct python_indexes *indexes, size_t number,
		      const char *project, struct python_page *out, struct error *err)
{
	const struct fetcher *fetcher = indexes->fetcher;
	const struct mirror *mirror;
	bool was_forbidden = false;

	out->mirror = indexes->mirrors.items[number];
	if (!mirrors_find(fetcher->mirrors, out->mirror, &mirror, err))
		return false;
	/*
	 * An index in a public bucket, such as PyTorch's, answers 403 for what it lacks. From one
	 * with a login it may mean an expired token, and the next index must not take over.
	 */
	bool has_login = mirror->token_env || mirror->password_env || mirror->route.client_cert;
	bool may_pass = number + 1 < indexes->mirrors.len && !has_login;

	if (!python_index_read(arena, fetcher, out->mirror, project,
			       may_pass ? &was_forbidden : NULL, &out->files, err))
		return false;
	pthread_mutex_lock(&indexes->mutex);
	if (was_forbidden && map_add(&indexes->arena, &indexes->warned, out->mirror))
		report(fetcher->reporter, REPORT_WARNING,
		       "mirror \"%s\" answers 403 for some projects, which are taken from the next",
		       out->mirror);
	pthread_mutex_unlock(&indexes->mutex);
	return true;
}

bool python_indexes_page(struct python_indexes *indexes, size_t number, const char *project,
			 const struct python_page **out, struct error *err)
{
	AUTO(arena) own = { 0 };
	const char *key = arena_printf(&own, "%zu %s", number, project);
	struct python_page *page = arena_new(&own, struct python_page);

	pthread_mutex_lock(&indexes->mutex);
	*out = map_get(&indexes->pages, key);
	pthread_mutex_unlock(&indexes->mutex);
	if (*out)
		return true;
	if (!read_page(&own, indexes, number, project, page, err))
		return false;
	pthread_mutex_lock(&indexes->mutex);
	/* Another thread may have been faster, and all must see the same page. */
	*out = map_get(&indexes->pages, key) ?: page;
	map_put(&indexes->arena, &indexes->pages, key, *out);
	arena_adopt(&indexes->arena, &own);
	pthread_mutex_unlock(&indexes->mutex);
	return true;
}

bool python_indexes_find(struct python_indexes *indexes, const char *project,
			 const struct python_page **out, struct error *err)
{
	size_t number = 0;

	do {
		if (!python_indexes_page(indexes, number, project, out, err))
			return false;
	} while (!(*out)->files.len && ++number < indexes->mirrors.len);
	return true;
}

const char *python_indexes_text(struct arena *arena, const struct python_indexes *indexes)
{
	return arena_printf(arena, "mirror%s \"%s\"", indexes->mirrors.len > 1 ? "s" : "",
			    strings_join(arena, &indexes->mirrors, "\" and \""));
}
