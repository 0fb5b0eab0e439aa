#include "gate/evaluations.h"

#include "base/memory/map.h"

struct signed_evaluation signed_evaluation_read(struct arena *arena,
						const struct attestation *attestation)
{
	struct signed_evaluation attested = { .id = digest_of(attestation->record->statement),
					      .signer = attestation->signers[ROLE_EVALUATOR] };
	AUTO_JSON predicate = record_predicate(attestation->record);
	AUTO(error) err = { 0 };

	if (!evaluation_parse(arena, predicate, &attested.evaluation, &err))
		attested.problem = arena_strdup(arena, err.message);
	if (attested.signer)
		attested.evaluation.date = signer_date(attested.signer, attested.evaluation.date);
	return attested;
}

static const char *pair_key(struct arena *arena, const struct digest *a, const struct digest *b)
{
	return arena_printf(arena, "%s %s", digest_hex(a).text, digest_hex(b).text);
}

struct signed_evaluations evaluations_read(struct arena *arena, const struct attestation_set *set)
{
	struct attestations trusted =
		attestations_trusted(arena, set, PREDICATE_EVALUATION, ROLE_EVALUATOR);
	struct signed_evaluations all = { 0 };
	struct map seen = { 0 };

	vec_each (attestation, &trusted) {
		const struct signed_evaluation attested =
			signed_evaluation_read(arena, attestation);
		const struct signer *signer = attestation->signers[ROLE_EVALUATOR];
		/* Under a new certificate, the signer has said it again, and later. */
		const char *key =
			arena_printf(arena, "%s %lld", pair_key(arena, &attested.id, &signer->id),
				     (long long)signer->witnessed.signed_in.start);

		if (map_add(arena, &seen, key))
			vec_push(arena, &all, attested);
	}
	return all;
}

struct evaluations evaluations_readable(struct arena *arena, const struct attestation_set *set)
{
	const struct signed_evaluations all = evaluations_read(arena, set);
	struct evaluations readable = { 0 };

	vec_each (attested, &all)
		if (!attested->problem)
			vec_push(arena, &readable, attested->evaluation);
	return readable;
}

int signed_evaluation_compare(const void *a, const void *b)
{
	const struct signed_evaluation *left = a, *right = b;
	int order = COMPARE(!right->problem, !left->problem);

	order = order ?: evaluation_compare(&left->evaluation, &right->evaluation);
	return order ?: memcmp(&left->id, &right->id, sizeof(left->id));
}

struct signed_evaluations evaluations_by(struct arena *arena, const struct signed_evaluations *all,
					 const char *spec)
{
	struct signed_evaluations found = { 0 };

	vec_each (attested, all)
		if (evaluation_is_by(&attested->evaluation, spec))
			vec_push(arena, &found, *attested);
	vec_sort(&found, signed_evaluation_compare);
	return found;
}

static size_t *counter(struct arena *arena, struct map *counters, const char *key)
{
	size_t *count = map_get(counters, key) ?: arena_new(arena, size_t);

	map_put(arena, counters, key, count);
	return count;
}

size_t evaluations_count_runs(const struct signed_evaluations *attempts)
{
	AUTO(arena) scratch = { 0 };
	struct map counters = { 0 };
	size_t runs = 0;

	vec_each (attempt, attempts) {
		const struct digest *report = digest_is_set(&attempt->evaluation.report)
						      ? &attempt->evaluation.report
						      : &attempt->id;
		size_t *by_signer = counter(&scratch, &counters,
					    pair_key(&scratch, report, &attempt->signer->id));
		size_t *by_anyone =
			counter(&scratch, &counters, pair_key(&scratch, report, report));

		if (++*by_signer > *by_anyone) {
			++*by_anyone;
			runs++;
		}
	}
	return runs;
}
