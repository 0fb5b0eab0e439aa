#include "gate/verdict.h"
#include "provenance/signing/envelope.h"
#include "tests/unit/unit.h"

#define STATEMENT "{\"a\":1}"

static struct str seal(struct arena *arena, struct key *public_half)
{
	struct str private_pem, public_pem, bundle = { 0 };
	AUTO(error) err = { 0 };
	AUTO(key) key = { 0 };

	assert_succeeds(key_generate(arena, NULL, &private_pem, &public_pem, &err) &&
				key_parse_private("k.key", private_pem, NULL, &key, &err) &&
				key_parse_public("k.pub", public_pem, public_half, &err) &&
				envelope_seal(arena, &key, str_from(STATEMENT), &bundle, &err),
			&err);
	return bundle;
}

TEST(test_only_the_signers_key_verifies)
{
	AUTO(arena) arena = { 0 };
	AUTO(error) err = { 0 };
	AUTO(key) signer = { 0 };
	AUTO(key) stranger = { 0 };
	struct envelope envelope;

	seal(&arena, &stranger);
	assert_succeeds(envelope_parse(&arena, seal(&arena, &signer), &envelope, &err), &err);
	assert_string_equal(envelope.message.ptr, "DSSEv1 28 " MEDIA_STATEMENT " 7 " STATEMENT);
	assert_true(digest_eq(&envelope.claimed_signer, &signer.fingerprint));
	assert_true(envelope_is_signed_by(&envelope, &signer));
	assert_false(envelope_is_signed_by(&envelope, &stranger));
}

TEST(test_no_flipped_bit_yields_another_signed_statement)
{
	AUTO(arena) arena = { 0 };
	AUTO(key) key = { 0 };
	struct str bundle = seal(&arena, &key);
	size_t refused = 0;

	for (size_t bit = 0; bit < 8 * bundle.len; bit++) {
		AUTO(arena) scratch = { 0 };
		AUTO(error) err = { 0 };
		char *text = str_dup(&scratch, bundle);
		struct envelope envelope;

		text[bit / 8] = (char)(text[bit / 8] ^ 1 << bit % 8);
		if (envelope_parse(&scratch, (struct str){ text, bundle.len }, &envelope, &err) &&
		    envelope_is_signed_by(&envelope, &key))
			assert_true(str_is(envelope.payload, STATEMENT));
		else
			refused++;
	}
	assert_true(refused > 4 * bundle.len); /* the rest hit parts that no signature covers */
}

TEST(test_a_verdict_without_checks_is_a_rejection)
{
	AUTO(arena) arena = { 0 };
	AUTO(error) err = { 0 };
	struct verdict verdict = { 0 };
	const struct check_results results = { &arena, &verdict, "signature" };

	assert_false(verdict_require(&verdict, &err));
	assert_error(&err, FAULT_REJECTED, "is rejected");
	check_pass(&results, "good");
	assert_true(verdict_accepted(&verdict));
	check_fail(&results, "bad");
	assert_false(verdict_require(&verdict, &err));
	assert_string_equal(err.detail, "signature: bad");
}

RUN_TESTS(cmocka_unit_test(test_only_the_signers_key_verifies),
	  cmocka_unit_test(test_no_flipped_bit_yields_another_signed_statement),
	  cmocka_unit_test(test_a_verdict_without_checks_is_a_rejection))
