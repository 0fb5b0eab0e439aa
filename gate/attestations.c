#include "gate/attestations.h"

#include "base/memory/map.h"

/* A key that serves in several roles is tried only once. */
static struct attestation examine(const struct policy *policy, const struct record *record)
{
	struct attestation attestation = { record };
	AUTO(arena) scratch = { 0 };
	struct map outcomes = { 0 };

	for (enum role role = 0; role < ROLE_COUNT; role++) {
		vec_each (key, &policy->keys[role]) {
			const struct str id = { (const char *)&key->fingerprint,
						sizeof(struct digest) };
			bool *is_signer = map_get_str(&outcomes, id);

			if (!is_signer) {
				is_signer = arena_new(&scratch, bool);
				*is_signer = envelope_is_signed_by(&record->envelope, key);
				map_put_str(&scratch, &outcomes, id, is_signer);
			}
			if (*is_signer)
				attestation.signers[role] = key;
		}
	}
	return attestation;
}

bool attestations_open(struct arena *arena, struct repository *repository,
		       const struct policy *policy, const struct digest *subject,
		       struct attestation_set *out, struct error *err)
{
	*out = (struct attestation_set){ *subject, policy };
	if (!evidence_list(arena, repository, subject, &out->records, err))
		return false;
	vec_each (record, &out->records)
		vec_push(arena, &out->attestations, examine(policy, record));
	vec_each (record, &out->records.unreadable)
		vec_push(arena, &out->attestations, examine(policy, record));
	return true;
}

struct attestations attestations_trusted(struct arena *arena, const struct attestation_set *set,
					 const char *type, enum role role)
{
	struct attestations trusted = { 0 };

	vec_each (attestation, &set->attestations)
		if (attestation->signers[role] &&
		    streq(attestation->record->predicate_type, type) &&
		    record_is_about(attestation->record, &set->subject))
			vec_push(arena, &trusted, *attestation);
	return trusted;
}

struct attestations attestations_sboms(struct arena *arena, const struct attestation_set *set)
{
	struct attestations all =
		attestations_trusted(arena, set, PREDICATE_CYCLONEDX, ROLE_BUILDER);
	struct attestations spdx = attestations_trusted(arena, set, PREDICATE_SPDX, ROLE_BUILDER);

	vec_each (attestation, &spdx)
		vec_push(arena, &all, *attestation);
	return all;
}

/* ROLE_COUNT if none of the policy's keys signed it. */
static enum role first_role(const struct attestation *attestation)
{
	enum role role = 0;

	while (role < ROLE_COUNT && !attestation->signers[role])
		role++;
	return role;
}

/* The policy's key that a record names as its signer although the signature is not that key's. */
static const struct key *impersonated_key(const struct attestation_set *set,
					  const struct attestation *attestation)
{
	if (first_role(attestation) < ROLE_COUNT)
		return NULL;
	for (enum role role = 0; role < ROLE_COUNT; role++)
		vec_each (key, &set->policy->keys[role])
			if (digest_eq(&key->fingerprint,
				      &attestation->record->envelope.claimed_signer))
				return key;
	return NULL;
}

static const char *explain(struct arena *arena, const struct attestation_set *set,
			   const struct attestation *attestation, enum role wanted)
{
	const struct record *record = attestation->record;
	const struct key *impersonated = impersonated_key(set, attestation);
	enum role role = first_role(attestation);

	if (!record->is_signed)
		return "is unsigned";
	if (impersonated)
		return arena_printf(arena, "does not match its signature by %s",
				    impersonated->name);
	if (role == ROLE_COUNT)
		return "is signed by a key that is not trusted";
	if (!attestation->signers[wanted])
		return arena_printf(arena, "is signed by %s, whose role is %s, not %s",
				    attestation->signers[role]->name, role_name(role),
				    role_name(wanted));
	return arena_printf(arena, "is about another image, %.19s",
			    record->subjects.len ? digest_name(&record->subjects.items->digest).text
						 : "unnamed");
}

const char *attestations_explain_absence(struct arena *arena, const struct attestation_set *set,
					 const char *type, enum role role, const char *noun)
{
	struct strings reasons = { 0 };

	vec_each (attestation, &set->attestations)
		if (streq(attestation->record->predicate_type, type))
			strings_push(arena, &reasons, explain(arena, set, attestation, role));
	strings_sort_unique(&reasons);
	if (!reasons.len)
		return arena_printf(arena, "no %s is attached", noun);
	return arena_printf(arena, "the %s %s", noun, strings_join(arena, &reasons, "; another "));
}

/* True if it is damaged in a way that a stranger's honest record would not be. */
static bool check_attestation(const struct attestation_set *set,
			      const struct attestation *attestation,
			      const struct check_results *results)
{
	const struct record *record = attestation->record;
	const struct key *impersonated = impersonated_key(set, attestation);
	const struct digest_text id = digest_name(&record->manifest.blob.digest);
	bool hides_signer = record->is_signed && !record->envelope.signatures.len;

	if (impersonated)
		check_fail(results, "the record %s does not match its signature by %s", id.text,
			   impersonated->name);
	else if (record->problem && (hides_signer || first_role(attestation) < ROLE_COUNT))
		check_fail(results, "the record %s is unreadable: %s", id.text, record->problem);
	else
		return false;
	return true;
}

void attestations_check(const struct attestation_set *set, const struct check_results *results)
{
	size_t total = set->attestations.len, trusted = 0;
	bool is_damaged = false;

	vec_each (attestation, &set->attestations) {
		is_damaged |= check_attestation(set, attestation, results);
		trusted += first_role(attestation) < ROLE_COUNT &&
			   record_is_about(attestation->record, &set->subject);
	}
	if (!is_damaged && trusted)
		check_pass(results,
			   "%zu of %zu records are about this image and signed by a trusted key",
			   trusted, total);
}
