#include "builder/lock/artifacts.h"

#include "builder/inputs/base/base.h"
#include "builder/inputs/git/pinning.h"
#include "builder/inputs/npm/resolve/registry.h"
#include "builder/inputs/python/resolve/index.h"
#include "builder/lock/recorded_file.h"

#include <inttypes.h>

typedef bool pin_fetcher(const struct fetcher *fetcher, const struct pin *pin, struct error *err);

/* The ecosystems in which a pin is not simply the file at its path. */
static const struct {
	const char *ecosystem;
	pin_fetcher *fetch;
} fetchers[] = {
	{ "base", base_fetch_blob },
	{ "git", git_fetch_archive },
	{ "npm", npm_fetch_tarball },
	{ "pypi", python_index_fetch },
};

static bool fetch_file(const struct fetcher *fetcher, const struct pin *pin, struct error *err)
{
	const struct fetch wanted = { pin->mirror, pin->path, .expected = pin->file };
	AUTO(arena) scratch = { 0 };
	struct fetched fetched;

	return fetch(&scratch, fetcher, &wanted, &fetched, err);
}

/* Readers trust the pin's size, so an edited one would cut a cached file short. */
static bool check_size(const struct store *store, const struct pin *pin, struct error *err)
{
	uint64_t size;

	if (!store_blob_size(store, &pin->file.digest, &size, err))
		return false;
	return size == pin->file.size ||
	       fail(err, FAULT_REJECTED,
		    "the lock says %" PRIu64 " bytes, but the file has %" PRIu64, pin->file.size,
		    size);
}

static bool fail_for_pin(const struct pin *pin, struct error *err)
{
	if (!err->hint && err->fault != FAULT_SYSTEM)
		error_set_hint(
			err,
			"if the mirror dropped or replaced it, add a vendor folder or snapshot to "
			"its urls, or move the pin with `imgbuild lock RECIPE --update %s`",
			pin->name);
	return fail_within(err, "package \"%s\" %s", pin->name, pin->version);
}

static bool get(const struct artifacts *self, const struct pin *pin, struct error *err)
{
	const struct fetcher *fetcher = ((const struct mirrored_artifacts *)self)->fetcher;
	pin_fetcher *fetch_pin = fetch_file;

	for (size_t i = 0; i < ARRAY_LEN(fetchers); i++)
		if (streq(fetchers[i].ecosystem, pin->ecosystem))
			fetch_pin = fetchers[i].fetch;
	if (pin->url)
		fetch_pin = recorded_file_fetch;
	if (!store_has(fetcher->store, &pin->file.digest) && !fetch_pin(fetcher, pin, err))
		return fail_for_pin(pin, err);
	return check_size(fetcher->store, pin, err) || fail_for_pin(pin, err);
}

static bool check(const struct artifacts *self, const struct pin *pin, struct error *err)
{
	const struct fetcher *fetcher = ((const struct mirrored_artifacts *)self)->fetcher;
	const struct mirror *mirror;
	AUTO(arena) scratch = { 0 };

	if (pin->url || store_has(fetcher->store, &pin->file.digest))
		return true;
	if (streq(pin->ecosystem, BASE_ECOSYSTEM))
		return base_find_mirror(&scratch, fetcher, pin, &(struct mirrored_repository){ 0 },
					err) ||
		       fail_for_pin(pin, err);
	return mirrors_find_pinned(fetcher->mirrors, pin->mirror, &mirror, err) ||
	       fail_for_pin(pin, err);
}

struct mirrored_artifacts artifacts_from_mirrors(const struct fetcher *fetcher)
{
	return (struct mirrored_artifacts){
		.artifacts = { .get = get,
			       .check = check,
			       .are_from_adopted_mirrors = mirrors_are_adopted(fetcher->mirrors) },
		.fetcher = fetcher,
	};
}
