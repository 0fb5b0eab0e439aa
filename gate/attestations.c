#include "gate/attestations.h"

#include "base/memory/map.h"

struct outcome {
	const struct signer *signer; /* or NULL */
	const char *false_claim;     /* or NULL */
};

static struct outcome try_verifier(struct arena *arena, const struct verifier *verifier,
				   const struct envelope *envelope)
{
	AUTO(error) problem = { 0 };
	struct signer signer;

	if (verifier_check(arena, verifier, envelope, &signer, &problem))
		return (struct outcome){ .signer = arena_copy(arena, &signer, sizeof(signer)) };
	if (!verifier_is_claimed(verifier, envelope))
		return (struct outcome){ 0 };
	if (verifier_is_key(verifier))
		return (struct outcome){ .false_claim = arena_printf(
						 arena, "does not match its signature by %s",
						 verifier->name) };
	return (struct outcome){ .false_claim = arena_printf(
					 arena, "does not verify as signed by %s: %s",
					 envelope->material.claims.subject ?: "any identity",
					 problem.message) };
}

/* ROLE_COUNT if nobody in the policy signed it. */
static enum role first_role(const struct attestation *attestation)
{
	enum role role = 0;

	while (role < ROLE_COUNT && !attestation->signers[role])
		role++;
	return role;
}

/* A verifier that serves in several roles is tried only once. */
static struct attestation examine(struct arena *arena, const struct policy *policy,
				  const struct record *record)
{
	struct attestation attestation = { .record = record };
	AUTO(arena) scratch = { 0 };
	struct map outcomes = { 0 };

	for (enum role role = 0; role < ROLE_COUNT; role++) {
		vec_each (verifier, &policy->verifiers[role]) {
			const struct str id = digest_bytes(&verifier->id);
			struct outcome *outcome = map_get_str(&outcomes, id);

			if (!outcome) {
				outcome = arena_new(&scratch, struct outcome);
				*outcome = try_verifier(arena, verifier, &record->envelope);
				map_put_str(&scratch, &outcomes, id, outcome);
			}
			attestation.signers[role] = outcome->signer ?: attestation.signers[role];
			attestation.false_claim = attestation.false_claim ?: outcome->false_claim;
		}
	}
	if (first_role(&attestation) < ROLE_COUNT)
		attestation.false_claim = NULL;
	return attestation;
}

bool attestations_open(struct arena *arena, struct repository *repository,
		       const struct policy *policy, const struct digest *subject,
		       struct attestation_set *out, struct error *err)
{
	*out = (struct attestation_set){ .subject = *subject, .policy = policy };
	if (!evidence_list(arena, repository, subject, &out->records, err))
		return false;
	vec_each (record, &out->records)
		vec_push(arena, &out->attestations, examine(arena, policy, record));
	vec_each (record, &out->records.unreadable)
		vec_push(arena, &out->attestations, examine(arena, policy, record));
	return true;
}

static const char *manifest_name(struct arena *arena, const struct attestation *attestation)
{
	return arena_strdup(arena, digest_name(&attestation->record->manifest.blob.digest).text);
}

void attestations_merge(struct arena *arena, struct attestation_set *set,
			const struct attestation_set *other)
{
	struct attestations all = { 0 };
	struct map known = { 0 };

	vec_each (attestation, &set->attestations) {
		vec_push(arena, &all, *attestation);
		map_add(arena, &known, manifest_name(arena, attestation));
	}
	vec_each (attestation, &other->attestations)
		if (!map_get(&known, manifest_name(arena, attestation)))
			vec_push(arena, &all, *attestation);
	set->attestations = all;
}

struct attestations attestations_trusted(struct arena *arena, const struct attestation_set *set,
					 const char *type, enum role role)
{
	struct attestations trusted = { 0 };

	vec_each (attestation, &set->attestations)
		if (attestation->signers[role] && record_has_type(attestation->record, type) &&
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

const char *attestation_explain(struct arena *arena, const struct attestation_set *set,
				const struct attestation *attestation, enum role wanted)
{
	const struct record *record = attestation->record;
	const struct verification_material *material = &record->envelope.material;
	enum role role = first_role(attestation);

	if (!record->is_signed)
		return "is unsigned";
	if (attestation->false_claim)
		return attestation->false_claim;
	if (role == ROLE_COUNT && material->has_certificate)
		return arena_printf(arena,
				    "is keyless, and names an identity that is not trusted: %s",
				    identity_describe(arena, &material->claims));
	if (role == ROLE_COUNT)
		return "is signed by a key that is not trusted";
	if (!attestation->signers[wanted])
		return arena_printf(arena, "is signed by %s, whose role is %s, not %s",
				    attestation->signers[role]->name, role_name(role),
				    role_name(wanted));
	if (record_is_about(record, &set->subject))
		return NULL;
	return arena_printf(arena, "is about another image, %.19s",
			    record->subjects.len ? digest_name(&record->subjects.items->digest).text
						 : "unnamed");
}

void signer_report(const struct check_results *results, const struct signer *signer)
{
	const struct certificate_claims *certificate = &signer->certificate;
	struct check *check = check_pass(results, "signed by %s", signer->name);
	struct arena *arena = results->arena;

	if (certificate->issuer)
		strings_pushf(arena, &check->items, "identified by %s", certificate->issuer);
	if (certificate->repository)
		strings_pushf(arena, &check->items, "in a job of %s at %s", certificate->repository,
			      certificate->ref ?: "no ref");
	if (signer->witnessed.witnesses.len)
		strings_pushf(arena, &check->items, "witnessed by %s",
			      strings_join(arena, &signer->witnessed.witnesses, " and "));
}

/* "https://slsa.dev/provenance" for both "…/provenance/v1" and "…/provenance/v0.1". */
static struct str without_version(const char *type)
{
	struct str name = str_from(type);

	for (size_t i = name.len; i >= 3; i--)
		if (strchr("/:", type[i - 3]) && type[i - 2] == 'v' && strchr(DIGITS, type[i - 1]))
			return (struct str){ type, i - 3 };
	return name;
}

struct strings attestations_other_versions(struct arena *arena, const struct attestation_set *set,
					   const char *type)
{
	struct strings found = { 0 };

	vec_each (attestation, &set->attestations) {
		const struct record *record = attestation->record;

		if (record->predicate_type && !record_has_type(record, type) &&
		    str_eq(without_version(record->predicate_type), without_version(type)))
			strings_pushf(arena, &found, "a statement of type %.200s",
				      record->predicate_type);
	}
	strings_sort_unique(&found);
	return found;
}

static const char *explain_none(struct arena *arena, const struct attestation_set *set,
				const char *type, enum role role, const char *noun)
{
	struct strings unknown = attestations_other_versions(arena, set, type);

	/* Other tools' artifacts are signatures, provenance and SBOMs. */
	if (role == ROLE_BUILDER)
		strings_extend(arena, &unknown, &set->records.unknown);
	if (!unknown.len)
		return arena_printf(arena, "no %s is attached", noun);
	return arena_printf(arena,
			    "no %s is attached in a known form; present but not understood: %s",
			    noun, strings_join(arena, &unknown, "; "));
}

const char *attestations_explain_absence(struct arena *arena, const struct attestation_set *set,
					 const char *type, enum role role, const char *noun)
{
	struct strings reasons = { 0 };

	vec_each (attestation, &set->attestations)
		if (record_has_type(attestation->record, type))
			strings_push(arena, &reasons,
				     attestation_explain(arena, set, attestation, role));
	strings_sort_unique(&reasons);
	if (!reasons.len)
		return explain_none(arena, set, type, role, noun);
	return arena_printf(arena, "the %s %s", noun, strings_join(arena, &reasons, "; another "));
}

const char *attestation_damage(struct arena *arena, const struct attestation *attestation)
{
	const struct record *record = attestation->record;
	const struct digest_text id = digest_name(&record->manifest.blob.digest);
	bool hides_signer = record->is_signed && !record->envelope.signatures.len;

	if (attestation->false_claim)
		return arena_printf(arena, "the attestation %s %s", id.text,
				    attestation->false_claim);
	if (record->problem && (hides_signer || first_role(attestation) < ROLE_COUNT))
		return arena_printf(arena, "the attestation %s is unreadable: %s", id.text,
				    record->problem);
	return NULL;
}

void attestations_check(const struct attestation_set *set, const struct check_results *results)
{
	size_t total = set->attestations.len, trusted = 0;
	bool is_damaged = false;

	vec_each (attestation, &set->attestations) {
		const char *damage = attestation_damage(results->arena, attestation);

		if (damage) {
			check_fail(results, "%s", damage);
			is_damaged = true;
		}
		trusted += first_role(attestation) < ROLE_COUNT &&
			   record_is_about(attestation->record, &set->subject);
	}
	if (is_damaged || !trusted)
		return;
	struct check *check = check_pass(
		results, "%zu of %zu attestations are about this image and signed by a trusted %s",
		trusted, total, set->policy->root ? "signer" : "key");

	vec_each (what, &set->records.unknown)
		strings_pushf(results->arena, &check->items, "not understood: %s", *what);
}
