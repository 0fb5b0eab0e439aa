#include "provenance/verifier.h"

#define LAST_NANOSECOND 999999999

struct verifier_kind {
	bool (*is_claimed)(const struct verifier *self, const struct envelope *envelope);
	bool (*check)(struct arena *arena, const struct verifier *self,
		      const struct envelope *envelope, struct signer *out, struct error *err);
};

static bool key_is_claimed(const struct verifier *self, const struct envelope *envelope)
{
	return digest_eq(&self->key.fingerprint, &envelope->claimed_signer);
}

static bool key_check(struct arena *arena, const struct verifier *self,
		      const struct envelope *envelope, struct signer *out, struct error *err)
{
	if (!envelope_is_signed_by(envelope, &self->key))
		return fail(err, FAULT_REJECTED, "it does not match a signature by %s", self->name);
	*out = (struct signer){ .name = self->name, .id = self->id };
	return !self->root || sigstore_verify_witnesses(arena, self->root, envelope, &self->key,
							&out->witnessed, err);
}

static const struct verifier_kind key_kind = { .is_claimed = key_is_claimed, .check = key_check };

static bool identity_is_claimed(const struct verifier *self, const struct envelope *envelope)
{
	const struct verification_material *material = &envelope->material;

	if (material->has_certificate && material->problem && !material->claims.issuer)
		return true;
	return identity_matches(&self->identity, &material->claims);
}

static bool identity_check(struct arena *arena, const struct verifier *self,
			   const struct envelope *envelope, struct signer *out, struct error *err)
{
	const struct certificate_claims *claims = &envelope->material.claims;
	AUTO(hasher) hasher = { 0 };

	if (!envelope->material.has_certificate)
		return fail(err, FAULT_REJECTED, "it is signed with a key, and has no certificate");
	if (!identity_matches(&self->identity, claims))
		return fail(err, FAULT_REJECTED, "%s",
			    envelope->material.problem
				    ?: arena_printf(arena, "it is signed as another identity, %s",
						    identity_describe(arena, claims)));
	hasher_add_text(&hasher, claims->issuer);
	hasher_add_text(&hasher, claims->subject);
	*out = (struct signer){ .name = claims->subject,
				.id = hasher_finish(&hasher),
				.certificate = *claims };
	return sigstore_verify(arena, self->root, envelope, &out->witnessed, err);
}

static const struct verifier_kind identity_kind = { .is_claimed = identity_is_claimed,
						    .check = identity_check };

struct verifier verifier_of_key(const struct key *key, const struct trusted_root *root)
{
	return (struct verifier){ .kind = &key_kind,
				  .name = key->name,
				  .id = key->fingerprint,
				  .key = key_share(key),
				  .root = root };
}

struct verifier verifier_of_identity(const struct trusted_identity *identity,
				     const struct trusted_root *root)
{
	return (struct verifier){ .kind = &identity_kind,
				  .name = identity->subject.text,
				  .id = identity_digest(identity),
				  .identity = *identity,
				  .root = root };
}

bool verifier_is_key(const struct verifier *verifier)
{
	return verifier->kind == &key_kind;
}

void verifier_release(struct verifier *verifier)
{
	key_release(&verifier->key);
}

bool verifier_check(struct arena *arena, const struct verifier *verifier,
		    const struct envelope *envelope, struct signer *out, struct error *err)
{
	return verifier->kind->check(arena, verifier, envelope, out, err);
}

bool verifier_is_claimed(const struct verifier *verifier, const struct envelope *envelope)
{
	return verifier->kind->is_claimed(verifier, envelope);
}

bool verifiers_check(struct arena *arena, const struct verifiers *verifiers,
		     const struct envelope *envelope, struct signer *out, struct error *err)
{
	AUTO(error) likeliest = { 0 };

	fail(&likeliest, FAULT_REJECTED, "no signer is trusted");
	vec_each (verifier, verifiers) {
		AUTO(error) problem = { 0 };

		if (verifier_check(arena, verifier, envelope, out, &problem))
			return true;
		if (verifier == verifiers->items || verifier_is_claimed(verifier, envelope))
			error_move(&likeliest, &problem);
	}
	error_move(err, &likeliest);
	return false;
}

struct timespec signer_date(const struct signer *signer, struct timespec claimed)
{
	const struct period *period = &signer->witnessed.signed_in;

	if (!signer->witnessed.witnesses.len || period_contains(period, claimed.tv_sec))
		return claimed;
	if (claimed.tv_sec < period->start)
		return (struct timespec){ .tv_sec = period->start };
	return (struct timespec){ .tv_sec = period->end, .tv_nsec = LAST_NANOSECOND };
}
