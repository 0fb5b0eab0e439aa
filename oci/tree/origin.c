#include "oci/tree/origin.h"

#include "base/memory/map.h"

#include <pthread.h>

static const char *const prefixes[] = {
	[ORIGIN_BASE] = "base",	    [ORIGIN_DPKG] = "dpkg",	  [ORIGIN_SCRIPTS] = "scripts",
	[ORIGIN_PYTHON] = "python", [ORIGIN_NODE] = "node",	  [ORIGIN_DOWNLOAD] = "download",
	[ORIGIN_GIT] = "git",	    [ORIGIN_RUN] = "run",	  [ORIGIN_FILE] = "file",
	[ORIGIN_USER] = "user",	    [ORIGIN_IMAGE] = "image",	  [ORIGIN_CONTRACT] = "contract",
	[ORIGIN_LAYER] = "layer",   [ORIGIN_CONDA] = "conda-env",
};

static struct {
	pthread_mutex_t mutex;
	struct arena arena;
	struct map by_text;
} known = { .mutex = PTHREAD_MUTEX_INITIALIZER };

static const struct origin *add_origin(const char *text)
{
	struct origin *origin = arena_new(&known.arena, struct origin);
	struct str prefix, name;

	str_cut(str_from(text), ':', &prefix, &name);
	*origin = (struct origin){ .kind = ORIGIN_PACKAGE,
				   .prefix = str_dup(&known.arena, prefix),
				   .name = str_dup(&known.arena, name),
				   .text = arena_strdup(&known.arena, text) };
	for (enum origin_kind kind = 0; kind < ARRAY_LEN(prefixes); kind++)
		if (streq(prefixes[kind], origin->prefix))
			origin->kind = kind;
	map_put(&known.arena, &known.by_text, origin->text, origin);
	return origin;
}

static const struct origin *intern(const char *text)
{
	pthread_mutex_lock(&known.mutex);
	const struct origin *origin = map_get(&known.by_text, text) ?: add_origin(text);

	pthread_mutex_unlock(&known.mutex);
	return origin;
}

const struct origin *origin_parse(const char *text)
{
	return text && *text ? intern(text) : NULL;
}

const struct origin *origin_of_package(const char *type, const char *name)
{
	AUTO(arena) scratch = { 0 };

	return intern(arena_printf(&scratch, "%s:%s", type, name));
}

const struct origin *origin_of(enum origin_kind kind, const char *name)
{
	AUTO(arena) scratch = { 0 };

	return intern(arena_printf(&scratch, "%s:%s", prefixes[kind], name));
}

enum origin_kind origin_kind(const struct origin *origin)
{
	return origin ? origin->kind : ORIGIN_NONE;
}

const char *origin_text(const struct origin *origin)
{
	return origin ? origin->text : NULL;
}

int origin_compare(const struct origin *a, const struct origin *b)
{
	return a == b ? 0 : strcmp(a ? a->text : "", b ? b->text : "");
}

bool origin_is_package(const struct origin *origin, const char *type)
{
	return origin_kind(origin) == ORIGIN_PACKAGE && streq(origin->prefix, type);
}
