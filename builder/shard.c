#include "builder/shard.h"

#include "builder/operation.h"

#include <sys/param.h>

/* A shard may differ from an even share by this part of it, at each end, to keep a family whole. */
#define SLACK 4

struct item {
	size_t index;
	const char *path;
	struct strings work; /* a word for each piece of work, in its order */
};

static const char *word_for(struct arena *arena, const struct operation *operation)
{
	const struct operation_type *type = operation->type;
	AUTO(arena) scratch = { 0 };
	AUTO(error) ignored = { 0 };
	struct strings lines = { 0 };

	if (operation_recorded_as(operation))
		strings_push(&scratch, &lines, operation_recorded_as(operation));
	else if (!type->request || !type->request(&scratch, operation->config,
						  &(struct promises){ 0 }, &lines, &ignored))
		return NULL;
	const struct digest digest = digest_of(str_from(strings_join(&scratch, &lines, "\n")));

	return arena_printf(arena, "%s %.16s", type->name, digest_hex(&digest).text);
}

/* A parent's work is the beginning of its children's, so it sorts just before them. */
static void list_work(struct arena *arena, const struct plan *plan, struct strings *work)
{
	if (plan->parents.len)
		list_work(arena, plan->parents.items[0], work);
	vec_each (stage, &plan->stages) {
		vec_each (operation, &(*stage)->operations) {
			const char *word = word_for(arena, operation);

			if (word)
				strings_push(arena, work, word);
		}
	}
	strings_pushf(arena, work, "image %s", plan->name);
}

static size_t shared_work(const struct item *a, const struct item *b)
{
	size_t count = 0;

	while (count < MIN(a->work.len, b->work.len) &&
	       streq(a->work.items[count], b->work.items[count]))
		count++;
	return count;
}

static int compare_items(const void *left, const void *right)
{
	const struct item *a = left, *b = right;
	size_t shared = shared_work(a, b);

	if (shared < MIN(a->work.len, b->work.len))
		return strcmp(a->work.items[shared], b->work.items[shared]);
	return COMPARE(a->work.len, b->work.len) ?: strcmp(a->path, b->path) ?: COMPARE(a->index, b->index);
}

/* Where shard @number begins: near its even place, between the two that share least. */
static size_t boundary(const struct item *items, size_t count, size_t number, size_t shards)
{
	size_t even = count * number / shards, slack = count / shards / SLACK, best = even;

	if (!even || even == count)
		return even;
	for (size_t distance = 1; distance <= slack; distance++) {
		const size_t places[] = { even - distance, even + distance };

		for (size_t i = 0; i < ARRAY_LEN(places); i++)
			if (shared_work(&items[places[i] - 1], &items[places[i]]) <
			    shared_work(&items[best - 1], &items[best]))
				best = places[i];
	}
	return best;
}

struct plan_indexes shard_select(struct arena *arena, const struct plans *plans,
				 const struct strings *paths, struct shard shard)
{
	AUTO(arena) scratch = { 0 };
	struct item *items = arena_array(&scratch, struct item, plans->len);
	struct plan_indexes chosen = { 0 };

	for (size_t i = 0; i < plans->len; i++) {
		items[i] = (struct item){ .index = i, .path = paths->items[i] };
		if (plans->items[i])
			list_work(&scratch, plans->items[i], &items[i].work);
	}
	vec_sort_items(items, plans->len, sizeof(*items), compare_items);
	size_t end = boundary(items, plans->len, shard.index + 1, shard.count);

	for (size_t i = boundary(items, plans->len, shard.index, shard.count); i < end; i++)
		vec_push(arena, &chosen, items[i].index);
	return chosen;
}
