/* Sigstore: a trusted root, a bundle, cosign 2's annotations, and the DER that is inside them. */
#include "gate/blob.h"
#include "provenance/sigstore/inclusion.h"
#include "provenance/sigstore/rekor.h"
#include "provenance/sigstore/sct.h"
#include "provenance/sigstore/timestamp.h"
#include "tests/fuzz/harness.h"

static void check_der(struct arena *arena, const struct trusted_root *root, struct str der,
		      struct error *err)
{
	AUTO_CERTIFICATE certificate = NULL;
	struct certificate_claims claims;
	struct timestamp timestamp;

	accepted(timestamp_verify(arena, der, &root->timestamp_authorities, &timestamp, err), err);
	if (!accepted(certificate_parse(der, &certificate, err), err))
		return;
	accepted(certificate_read_claims(arena, certificate, &claims, err), err);
	accepted(sct_verify(certificate, certificate, &root->certificate_logs, err), err);
}

/* One by one, since verification stops at the first signature that a mutation has spoilt. */
static void check_parts(struct arena *arena, const struct trusted_root *root,
			const struct envelope *envelope, struct error *err)
{
	const struct key no_key = { 0 };

	check_der(arena, root, envelope->material.certificate, err);
	vec_each (der, &envelope->material.timestamps)
		check_der(arena, root, *der, err);
	vec_each (entry, &envelope->material.entries) {
		if (envelope->signatures.len)
			accepted(rekor_check_entry(entry, envelope, &no_key, err), err);
		vec_each (log, &root->logs)
			accepted(inclusion_verify_proof(entry, log, err), err);
	}
}

static void check_bundle(struct arena *arena, const struct trusted_root *root, struct str text,
			 struct error *err)
{
	const struct matcher anything = { .kind = MATCH_PATTERN, .text = "*" };
	const struct trusted_identity anyone = { .issuer = anything, .subject = anything };
	const struct verifier verifier = verifier_of_identity(&anyone, root);
	const struct blob_claim claim = { .bundle = text, .digest = digest_of(str_from("")) };
	struct envelope envelope;
	struct verdict verdict;

	if (accepted(envelope_parse(arena, text, &envelope, err), err))
		check_parts(arena, root, &envelope, err);
	require(blob_verify(arena, &verifier, &claim, &verdict, err), err);
	assert(!verdict_accepted(&verdict) || root->certificate_authorities.len);
}

static void check_annotations(struct arena *arena, const struct trusted_root *root, struct str text,
			      struct error *err)
{
	struct envelope envelope = { .message = str_from("") };
	struct strings pairs = { 0 };

	for (struct str pair; str_next(&text, ';', &pair);)
		strings_push(arena, &pairs, str_dup(arena, str_trim(pair)));
	envelope.material = material_of_annotations(arena, &pairs, &(struct digest){ 0 });
	vec_push(arena, &envelope.signatures, str_from(""));
	check_parts(arena, root, &envelope, err);
}

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	const struct parts parts = parts_of(arena, input);
	AUTO(trusted_root) root = { 0 };

	vec_each (part, &parts) {
		if (streq(part->name, "root"))
			accepted(trusted_root_parse(arena, part->content, &root, err), err);
		else if (streq(part->name, "bundle"))
			check_bundle(arena, &root, part->content, err);
		else if (streq(part->name, "annotations"))
			check_annotations(arena, &root, part->content, err);
		else
			check_der(arena, &root, part->content, err);
	}
}
