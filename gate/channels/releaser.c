#include "gate/channels/releaser.h"

#include "gate/channels/packs.h"

/* An identity is known only once it has signed, so its record is checked before it is attached. */
bool releaser_require_key(const struct releaser *releaser, struct error *err)
{
	const struct key *key = releaser->key;

	vec_each (verifier, &releaser->options.policy->verifiers[ROLE_RELEASE])
		if (key->keyless ? !verifier_is_key(verifier)
				 : digest_eq(&verifier->id, &key->fingerprint))
			return true;
	if (key->keyless) {
		fail(err, FAULT_REJECTED, "the policy trusts no identity to release");
		return fail_hint(err, "add an [[identity]] with role = \"release\"");
	}
	fail(err, FAULT_REJECTED, "%s is not one of the policy's release keys", key->name);
	return fail_hint(err, "add its public half to release = [...] under [keys]");
}

void releaser_pack_history(const struct releaser *releaser, const struct channel *channel)
{
	AUTO(error) failure = { 0 };

	if (!packs_save(channel->packs, releaser->store, &failure))
		report(releaser->reporter, REPORT_WARNING,
		       "the history of %s is not packed, so it takes longer to read: %s",
		       channel->name, failure.message);
}
