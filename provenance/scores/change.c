#include "provenance/scores/change.h"

#include "base/text/units.h"

#include <math.h>

static const struct score *newest_score(const struct evaluations *evaluations, const char *harness)
{
	const struct evaluation *newest = NULL;

	vec_each (evaluation, evaluations)
		if (evaluation->score.is_set && evaluation_is_by(evaluation, harness) &&
		    (!newest || evaluation_compare(evaluation, newest) > 0))
			newest = evaluation;
	return newest ? &newest->score : NULL;
}

static int compare_flips(const void *left, const void *right)
{
	const struct flip *a = left, *b = right;

	return COMPARE(a->to > a->from, b->to > b->from) ?: strcmp(a->task, b->task);
}

static void find_flips(struct arena *arena, struct score_change *change)
{
	const struct tasks *before = &change->from->tasks, *after = &change->to->tasks;
	size_t matched = 0;

	for (size_t i = 0, j = 0; i < before->len && j < after->len;) {
		const struct task *old = &before->items[i], *new = &after->items[j];
		int order = strcmp(old->name, new->name);

		i += order <= 0;
		j += order >= 0;
		matched += !order;
		if (order || fabs(new->value - old->value) <= SCORE_TOLERANCE)
			continue;
		vec_push(arena, &change->flips,
			 { .task = old->name, .from = old->value, .to = new->value });
		change->worse += new->value < old->value;
	}
	change->unmatched = before->len + after->len - 2 * matched;
	vec_sort(&change->flips, compare_flips);
}

static void list_harnesses(struct arena *arena, const struct evaluations *evaluations,
			   struct strings *out)
{
	vec_each (evaluation, evaluations)
		if (evaluation->score.is_set)
			strings_pushf(arena, out, "%s@%s", evaluation->harness,
				      evaluation->version);
}

struct score_changes score_changes_between(struct arena *arena, const struct evaluations *from,
					   const struct evaluations *to)
{
	struct score_changes changes = { 0 };
	struct strings harnesses = { 0 };

	list_harnesses(arena, from, &harnesses);
	list_harnesses(arena, to, &harnesses);
	strings_sort_unique(&harnesses);
	vec_each (harness, &harnesses) {
		struct score_change change = { .harness = *harness,
					       .from = newest_score(from, *harness),
					       .to = newest_score(to, *harness) };

		if (change.from && change.to && streq(change.from->metric, change.to->metric)) {
			change.is_comparable = true;
			find_flips(arena, &change);
		}
		vec_push(arena, &changes, change);
	}
	return changes;
}

static const char *describe_side(struct arena *arena, const struct score *score)
{
	if (!score)
		return "no score";
	return arena_printf(arena, "%s (%s)", score_text(arena, score->value),
			    score->metric ?: "given by hand");
}

const char *score_change_summary(struct arena *arena, const struct score_change *change)
{
	if (!change->is_comparable)
		return arena_printf(arena, "%s -> %s", describe_side(arena, change->from),
				    describe_side(arena, change->to));
	double from = change->from->value, to = change->to->value;
	const char *text = arena_printf(arena, "%s -> %s (%+.4g)", score_text(arena, from),
					score_text(arena, to), to - from);

	if (!change->from->tasks.len || !change->to->tasks.len)
		return text;
	text = arena_printf(arena, "%s; %s worse, %zu better", text,
			    count_of(arena, change->worse, "task"),
			    change->flips.len - change->worse);
	return change->unmatched ? arena_printf(arena, "%s, %zu run on one side only", text,
						change->unmatched)
				 : text;
}

static cJSON *side_to_json(const struct score *score)
{
	if (!score)
		return cJSON_CreateNull();
	struct score without_tasks = *score;

	without_tasks.tasks.len = 0;
	return score_to_json(&without_tasks);
}

cJSON *score_changes_to_json(const struct score_changes *changes)
{
	cJSON *list = cJSON_CreateArray();

	vec_each (change, changes) {
		cJSON *flips = cJSON_CreateArray();

		vec_each (flip, &change->flips)
			json_append(flips, JSON_OBJECT({ "task", json_string(flip->task) },
						       { "from", cJSON_CreateNumber(flip->from) },
						       { "to", cJSON_CreateNumber(flip->to) }));
		json_append(list,
			    JSON_OBJECT({ "harness", json_string(change->harness) },
					{ "from", side_to_json(change->from) },
					{ "to", side_to_json(change->to) }, { "flipped", flips },
					{ "unmatched", json_int(change->unmatched) }));
	}
	return list;
}
