/* Registries as approved mirrors, from which base images come. */
#include "base/text/path.h"
#include "base/text/units.h"
#include "mirrors/registry/client.h"
#include "mirrors/request.h"
#include "oci/image/layout.h"

/* A path in the mirror's URL is a namespace, with or without the protocol's "/v2" before it. */
static bool open_registry(struct arena *arena, const struct mirrored_repository *from,
			  const struct mirror *mirror, const struct url *base,
			  struct repository **out, struct error *err)
{
	const char *namespace =
		base->path + (path_is_within(base->path, "/v2") ? strlen("/v2") : 0);
	const char *path;

	if (!path_normalize(arena, arena_printf(arena, "%s/%s", namespace, from->path), &path, err))
		return false;
	if (reference_is_docker_hub(base->host) && !strchr(path + 1, '/'))
		path = arena_printf(arena, "/library%s", path);
	struct registry *registry = registry_new(arena, url_authority(arena, base), path + 1);

	registry->fetcher = from->fetcher;
	registry->mirror = mirror;
	registry->settings.plain_http = streq(base->scheme, "http");
	*out = &registry->repository;
	return url_resolve(arena, base->text, arena_printf(arena, "/v2%s/", path), &registry->api,
			   err);
}

/* Yields NULL if the folder has no such layout. */
static bool open_folder(struct arena *arena, const struct mirrored_repository *from,
			const struct mirror *mirror, const struct url *base,
			struct repository **out, struct error *err)
{
	const char *path = path_join(arena, url_file_path(arena, base), from->path);

	if (!request_admit_folder(from->fetcher, mirror, url_join(arena, base->text, from->path),
				  err))
		return false;
	*out = layout_exists(path) ? layout_open(arena, path) : NULL;
	return true;
}

static bool open_sources(struct arena *arena, const struct mirrored_repository *from,
			 uint64_t wanted_size, struct mirror_sources *out, struct error *err)
{
	const struct mirror *mirror;

	if (!mirrors_find(from->fetcher->mirrors, from->mirror, &mirror, err))
		return false;
	if (wanted_size > mirror->max_size)
		return fail(err, FAULT_REJECTED,
			    "%s is more than the max_size of the mirror \"%s\"",
			    size_format(wanted_size).text, mirror->name);
	vec_each (base, &mirror->urls) {
		struct repository *source;

		if (!(url_is_file(base) ? open_folder : open_registry)(arena, from, mirror, base,
								       &source, err))
			return false;
		if (source)
			vec_push(arena, out, source);
	}
	return out->len || fail(err, FAULT_UNAVAILABLE, "mirror \"%s\": %s: not found",
				mirror->name, from->path);
}

bool registry_mirror_open(struct arena *arena, const struct mirrored_repository *from,
			  struct mirror_sources *out, struct error *err)
{
	return open_sources(arena, from, 0, out, err);
}

bool registry_mirror_resolve(struct arena *arena, const struct mirrored_repository *from,
			     const char *reference, struct descriptor *out, struct error *err)
{
	struct mirror_sources sources = { 0 };
	AUTO(error) first = { 0 };

	if (!open_sources(arena, from, 0, &sources, err))
		return false;
	vec_each (source, &sources) {
		AUTO(error) later = { 0 };

		if ((*source)->ops->resolve(arena, *source, reference, out,
					    first.fault ? &later : &first))
			return true;
	}
	error_move(err, &first);
	return fail_within(err, "mirror \"%s\"", from->mirror);
}

bool registry_mirror_fetch(const struct mirrored_repository *from, const struct descriptor *what,
			   struct error *err)
{
	const struct fetch by_hash = { from->mirror, .expected = what->blob, .optional = true };
	AUTO(arena) scratch = { 0 };
	AUTO(error) first = { 0 };
	struct mirror_sources sources = { 0 };
	struct fetched vendored;

	if (!fetch(&scratch, from->fetcher, &by_hash, &vendored, err))
		return false;
	if (digest_is_set(&vendored.blob.digest))
		return true;
	if (!open_sources(&scratch, from, what->blob.size, &sources, err))
		return false;
	vec_each (source, &sources) {
		AUTO(error) later = { 0 };

		if (repository_fetch(*source, from->fetcher->store, what,
				     first.fault ? &later : &first))
			return true;
	}
	error_move(err, &first);
	return fail_within(err, "mirror \"%s\"", from->mirror);
}
