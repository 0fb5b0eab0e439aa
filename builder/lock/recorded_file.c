#include "builder/lock/recorded_file.h"

#include "base/pool.h"
#include "mirrors/git/pack/pack.h"
#include "mirrors/recorder/upstream.h"

static bool fetch_pack(const struct fetcher *fetcher, const struct pin *pin, struct blob *out,
		       struct error *err)
{
	struct git_pack_wanted wanted = { .url = pin->url };
	AUTO(arena) scratch = { 0 };
	struct git_pack pack;

	for (struct str rest = str_from(pin_get(pin, "objects")), id; str_next_word(&rest, &id);)
		strings_push(&scratch, &wanted.objects, str_dup(&scratch, id));
	if (!str_to_uint(str_from(pin_get(pin, "depth") ?: "0"), 10, &wanted.depth))
		return fail(err, FAULT_INPUT, "its depth is not a number");
	if (!git_pack_fetch(&scratch, fetcher, &wanted, &pack, err))
		return false;
	*out = pack.blob;
	return true;
}

/* A vendor folder or repository has the pack itself. From a forge it is made again. */
static bool fetch_pinned_pack(const struct fetcher *fetcher, const struct pin *pin,
			      struct error *err)
{
	const struct fetch vendored = { .mirror = VENDOR_MIRROR, .expected = pin->file };
	AUTO(arena) scratch = { 0 };
	struct fetched got;

	if (mirrors_have_vendor(fetcher->mirrors)) {
		if (fetch(&scratch, fetcher, &vendored, &got, err))
			return true;
		if (err->fault == FAULT_SYSTEM || !mirrors_list(fetcher->mirrors).len)
			return false;
		error_release(err);
	}
	return fetch_pack(fetcher, pin, &got.blob, err) &&
	       digest_expect(&pin->file.digest, &got.blob.digest, err);
}

bool recorded_file_fetch(const struct fetcher *fetcher, const struct pin *pin, struct error *err)
{
	const struct fetch file = { .url = pin->url,
				    .accept = pin_get(pin, "accept"),
				    .expected = pin->file };
	struct fetched got;
	AUTO(arena) scratch = { 0 };

	if (pin_get(pin, "objects"))
		return fetch_pinned_pack(fetcher, pin, err);
	return fetch(&scratch, fetcher, &file, &got, err);
}

struct verifying {
	const struct fetcher *fetcher;
	const struct pins *pins;
	struct blob *found;
};

static bool fetch_again(void *context, size_t index, struct error *err)
{
	const struct verifying *job = context;
	const struct pin *pin = &job->pins->items[index];
	struct answer answer = { .method = "GET", .url = pin->url };
	AUTO(arena) scratch = { 0 };

	if (!pin->url)
		return true;
	if (pin_get(pin, "objects"))
		return fetch_pack(job->fetcher, pin, &job->found[index], err);
	if (!upstream_ask(&scratch, job->fetcher, pin_get(pin, "accept"), NULL, &answer, err))
		return false;
	job->found[index] = answer.body;
	return true;
}

bool recorded_files_verify(struct arena *arena, const struct fetcher *fetcher,
			   const struct lock *lock, struct strings *problems, struct error *err)
{
	struct verifying job = { .fetcher = fetcher,
				 .pins = &lock->pins,
				 .found = arena_array(arena, struct blob, lock->pins.len) };

	if (!pool_run(FETCH_THREADS, lock->pins.len, fetch_again, &job, err))
		return false;
	vec_each (pin, &lock->pins) {
		const struct digest *found = &job.found[pin - lock->pins.items].digest;

		if (pin->url && !digest_eq(found, &pin->file.digest))
			strings_pushf(arena, problems, "%s %s: %s %s", pin->name, pin->version,
				      pin->url,
				      digest_is_set(found) ? "is now another file" : "is gone");
	}
	return true;
}
