#include "gate/attestations.h"

#include "base/memory/map.h"

/* A key that serves in several roles is tried only once. */
static struct exhibit examine(const struct policy *policy, const struct record *record)
{
	struct exhibit exhibit = { record };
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
				exhibit.signers[role] = key;
		}
	}
	return exhibit;
}

bool dossier_open(struct arena *arena, struct repository *repository, const struct policy *policy,
		  const struct digest *subject, struct dossier *out, struct error *err)
{
	*out = (struct dossier){ *subject, policy };
	if (!evidence_list(arena, repository, subject, &out->records, err))
		return false;
	vec_each (record, &out->records)
		vec_push(arena, &out->exhibits, examine(policy, record));
	vec_each (record, &out->records.unreadable)
		vec_push(arena, &out->exhibits, examine(policy, record));
	return true;
}

struct exhibits dossier_trusted(struct arena *arena, const struct dossier *dossier,
				const char *type, enum role role)
{
	struct exhibits trusted = { 0 };

	vec_each (exhibit, &dossier->exhibits)
		if (exhibit->signers[role] && streq(exhibit->record->predicate_type, type) &&
		    record_is_about(exhibit->record, &dossier->subject))
			vec_push(arena, &trusted, *exhibit);
	return trusted;
}

struct exhibits dossier_sboms(struct arena *arena, const struct dossier *dossier)
{
	struct exhibits all = dossier_trusted(arena, dossier, PREDICATE_CYCLONEDX, ROLE_BUILDER);
	struct exhibits spdx = dossier_trusted(arena, dossier, PREDICATE_SPDX, ROLE_BUILDER);

	vec_each (exhibit, &spdx)
		vec_push(arena, &all, *exhibit);
	return all;
}

/* ROLE_COUNT if none of the policy's keys signed it. */
static enum role first_role(const struct exhibit *exhibit)
{
	enum role role = 0;

	while (role < ROLE_COUNT && !exhibit->signers[role])
		role++;
	return role;
}

/* The policy's key that a record names as its signer although the signature is not that key's. */
static const struct key *impersonated_key(const struct dossier *dossier,
					  const struct exhibit *exhibit)
{
	if (first_role(exhibit) < ROLE_COUNT)
		return NULL;
	for (enum role role = 0; role < ROLE_COUNT; role++)
		vec_each (key, &dossier->policy->keys[role])
			if (digest_eq(&key->fingerprint, &exhibit->record->envelope.claimed_signer))
				return key;
	return NULL;
}

static const char *explain(struct arena *arena, const struct dossier *dossier,
			   const struct exhibit *exhibit, enum role wanted)
{
	const struct record *record = exhibit->record;
	const struct key *impersonated = impersonated_key(dossier, exhibit);
	enum role role = first_role(exhibit);

	if (!record->is_signed)
		return "is unsigned";
	if (impersonated)
		return arena_printf(arena, "does not match its signature by %s",
				    impersonated->name);
	if (role == ROLE_COUNT)
		return "is signed by a key that is not trusted";
	if (!exhibit->signers[wanted])
		return arena_printf(arena, "is signed by %s, whose role is %s, not %s",
				    exhibit->signers[role]->name, role_name(role),
				    role_name(wanted));
	return arena_printf(arena, "is about another image, %.19s",
			    record->subjects.len ? digest_name(&record->subjects.items->digest).text
						 : "unnamed");
}

const char *dossier_explain_absence(struct arena *arena, const struct dossier *dossier,
				    const char *type, enum role role, const char *noun)
{
	struct strings reasons = { 0 };

	vec_each (exhibit, &dossier->exhibits)
		if (streq(exhibit->record->predicate_type, type))
			strings_push(arena, &reasons, explain(arena, dossier, exhibit, role));
	strings_sort_unique(&reasons);
	if (!reasons.len)
		return arena_printf(arena, "no %s is attached", noun);
	return arena_printf(arena, "the %s %s", noun, strings_join(arena, &reasons, "; another "));
}

/* True if it is damaged in a way that a stranger's honest record would not be. */
static bool check_exhibit(const struct dossier *dossier, const struct exhibit *exhibit,
			  const struct ruling *ruling)
{
	const struct record *record = exhibit->record;
	const struct key *impersonated = impersonated_key(dossier, exhibit);
	const struct digest_text id = digest_name(&record->manifest.blob.digest);
	bool hides_signer = record->is_signed && !record->envelope.signatures.len;

	if (impersonated)
		ruling_fail(ruling, "the record %s does not match its signature by %s", id.text,
			    impersonated->name);
	else if (record->problem && (hides_signer || first_role(exhibit) < ROLE_COUNT))
		ruling_fail(ruling, "the record %s is unreadable: %s", id.text, record->problem);
	else
		return false;
	return true;
}

void dossier_check(const struct dossier *dossier, const struct ruling *ruling)
{
	size_t total = dossier->exhibits.len, trusted = 0;
	bool is_damaged = false;

	vec_each (exhibit, &dossier->exhibits) {
		is_damaged |= check_exhibit(dossier, exhibit, ruling);
		trusted += first_role(exhibit) < ROLE_COUNT &&
			   record_is_about(exhibit->record, &dossier->subject);
	}
	if (!is_damaged && trusted)
		ruling_pass(ruling,
			    "%zu of %zu records are about this image and signed by a trusted key",
			    trusted, total);
}
