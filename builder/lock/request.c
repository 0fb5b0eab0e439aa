#include "builder/lock/request.h"

#include "builder/state.h"

/* The pins of a stage's base image, or all those of the stages that it starts from. */
static struct digest digest_of_base(const struct stage *stage, const struct lock *lock)
{
	const char *ecosystem = stage->operations.items[0].type->ecosystem;
	AUTO(hasher) hasher = { 0 };

	vec_each (pin, &lock->pins) {
		bool is_beneath =
			streq(pin->stage, stage->name) && streq(pin->ecosystem, ecosystem);

		for (const struct stage *base = stage->base; base; base = base->base)
			is_beneath |= streq(pin->stage, base->name);
		if (is_beneath && !pin_is_recorded(pin))
			hasher_add_digest(&hasher, &pin->file.digest);
	}
	return hasher_finish(&hasher);
}

/* The pins of the operations before @operation, and of the stages that its own needs. */
static struct digest digest_of_earlier(const struct stage *stage, const struct operation *operation,
				       const struct lock *lock)
{
	AUTO(hasher) hasher = { 0 };

	vec_each (pin, &lock->pins) {
		bool is_earlier = false;

		vec_each (other, &stage->operations)
			is_earlier |= other < operation && streq(pin->stage, stage->name) &&
				      streq(pin->ecosystem, other->type->ecosystem);
		vec_each (needed, &stage->needs)
			is_earlier |= streq(pin->stage, (*needed)->name);
		if (is_earlier && !pin_is_recorded(pin))
			hasher_add_digest(&hasher, &pin->file.digest);
	}
	return hasher_finish(&hasher);
}

bool request_make(struct arena *arena, const struct stage *stage, const struct operation *operation,
		  const struct lock *lock, struct request *out, struct error *err)
{
	const struct promises promises =
		stage_promises(arena, stage, lock_of_stage(arena, lock, stage->name), NULL);

	*out = (struct request){ .key = operation->type->name, .stage = stage->name };
	/* What lies on a base depends on which image that is. */
	if (stage->operations.items[0].type->is_base && !operation->type->is_base) {
		struct digest base = digest_of_base(stage, lock);

		strings_pushf(arena, &out->lines, "on base %.16s", digest_hex(&base).text);
	}
	if (lock->format > 1 && operation->type->resolves_on == RESOLVES_ON_ALL_BEFORE) {
		struct digest earlier = digest_of_earlier(stage, operation, lock);

		strings_pushf(arena, &out->lines, "after pins %.16s", digest_hex(&earlier).text);
	}
	return operation->type->request(arena, operation->config, &promises, &out->lines, err);
}

const struct request *request_locked(const struct lock *lock, const struct stage *stage,
				     const struct operation *operation)
{
	vec_each (request, &lock->requests)
		if (streq(request->stage, stage->name) &&
		    streq(request->key, operation->type->name))
			return request;
	return NULL;
}

const char *request_title(struct arena *arena, const char *stage, const char *key)
{
	return stage ? arena_printf(arena, "[stage.%s.%s]", stage, key)
		     : arena_printf(arena, "[%s]", key);
}

void request_explain(struct arena *arena, const struct request *wanted,
		     const struct request *locked, struct strings *reasons)
{
	const char *title = request_title(arena, wanted->stage, wanted->key);
	size_t before = reasons->len;

	if (!locked) {
		strings_pushf(arena, reasons, "%s is not locked", title);
		return;
	}
	vec_each (line, &wanted->lines)
		if (!strings_contain(&locked->lines, *line))
			strings_pushf(arena, reasons, "%s now has \"%s\"", title, *line);
	vec_each (line, &locked->lines)
		if (!strings_contain(&wanted->lines, *line))
			strings_pushf(arena, reasons, "%s no longer has \"%s\"", title, *line);
	if (reasons->len == before && !strings_equal(&wanted->lines, &locked->lines))
		strings_pushf(arena, reasons, "%s is in another order", title);
}
