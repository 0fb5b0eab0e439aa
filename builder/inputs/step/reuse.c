#include "builder/inputs/step/reuse.h"

#include "base/text/encoding.h"
#include "builder/inputs/step/indexes/index.h"
#include "builder/prefetch.h"

/* By its URL. A channel's index is about all of its packages. */
static bool is_about(struct arena *arena, const struct answer *index, const struct pin *pin)
{
	const char *url = percent_decode(arena, str_from(index->url)) ?: index->url;

	if (streq(pin->ecosystem, "conda"))
		return strstr(url, "repodata.json");
	const char *lower = lowercase(arena, str_from(url)),
		   *name = lowercase(arena, str_from(pin->name));

	return ends_with(lower, arena_printf(arena, "/%s", name)) ||
	       strstr(lower, arena_printf(arena, "/%s/", name)) ||
	       strstr(lower, arena_printf(arena, "/%s.git/", name));
}

static bool is_to_move(const struct reuse *reuse, const struct answer *answer)
{
	vec_each (pin, &reuse->lock->pins)
		if (pin->url && strings_contain(&reuse->updating, pin->name) &&
		    (digest_eq(&pin->file.digest, &answer->body.digest) ||
		     (answer_role(answer) == ROLE_INDEX && is_about(reuse->arena, answer, pin))))
			return true;
	return false;
}

/* A file that the mirrors no longer have is forgotten. One that they have replaced is an error. */
static bool fetch_what_is_left(const struct reuse *reuse, const struct pins *pins,
			       struct error *err)
{
	if (prefetch_all(reuse->ctx, pins, err))
		return true;
	vec_each (pin, pins)
		if (!artifact_get(reuse->ctx, pin, err) && err->fault != FAULT_UNAVAILABLE)
			return false;
	error_release(err);
	return true;
}

bool reuse_first(const struct reuse *reuse, const struct recording *own, struct answers *known,
		 struct error *err)
{
	struct arena *arena = reuse->arena;
	const struct pins others = lock_select(arena, reuse->lock, RECORDING, reuse->platform);
	struct answers all = { 0 };
	struct pins needed = { 0 };
	struct map seen = { 0 };

	for (size_t i = 0; i <= others.len; i++) {
		struct recording recording = *own;

		if (i && !recording_load(arena, reuse->ctx->store, reuse->lock,
					 &others.items[i - 1], &recording, err))
			return false;
		vec_each (answer, &recording.answers)
			if (digest_is_set(&answer->body.digest) &&
			    answer_role(answer) != ROLE_APT_INDEX && !is_to_move(reuse, answer) &&
			    map_add(arena, &seen, answer_key(arena, answer)))
				vec_push(arena, &all, *answer);
		vec_each (pin, &recording.pins)
			if (!strings_contain(&reuse->updating, pin->name))
				vec_push(arena, &needed, *pin);
	}
	if (!fetch_what_is_left(reuse, &needed, err))
		return false;
	*known = (struct answers){ 0 };
	vec_each (answer, &all)
		if (store_has(reuse->ctx->store, &answer->body.digest))
			vec_push(arena, known, *answer);
	return true;
}

static bool led_to_a_file(struct arena *arena, const struct answer *index,
			  const struct answers *used)
{
	vec_each (file, used) {
		if (answer_role(file) != ROLE_FILE)
			continue;
		const struct pin pin = recording_pin_of(arena, file);

		if (is_about(arena, index, &pin))
			return true;
	}
	return false;
}

bool reuse_less(const struct reuse *reuse, const struct answers *used, unsigned failures,
		struct answers *known)
{
	struct arena *arena = reuse->arena;
	struct map read = { 0 }, fruitless = { 0 };
	struct answers rest = { 0 };

	vec_each (answer, used) {
		AUTO(arena) scratch = { 0 };

		if (!answer->is_kept || answer_role(answer) != ROLE_INDEX)
			continue;
		map_add(arena, &read, answer->url);
		if (!failures && !led_to_a_file(&scratch, answer, used))
			map_add(arena, &fruitless, answer->url);
	}
	vec_each (answer, known)
		if (answer_role(answer) != ROLE_INDEX ||
		    (fruitless.used && !map_get(&fruitless, answer->url)))
			vec_push(arena, &rest, *answer);
	*known = rest;
	return read.used;
}
