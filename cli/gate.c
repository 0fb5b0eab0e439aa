#include "cli/gate.h"

#include "cli/image_operand.h"
#include "cli/key_flag.h"

#include <time.h>

bool gate_has_identity(const struct app *app)
{
	const struct sigstore_flags *flags = &app->sigstore;

	return flags->subject || flags->subject_regexp || flags->issuer || flags->issuer_regexp;
}

static bool read_matcher(struct arena *arena, const char *name, const char *exact,
			 const char *regexp, struct matcher *out, struct error *err)
{
	if (!exact == !regexp) {
		fail(err, FAULT_USAGE, "give either --%s or --%s-regexp", name, name);
		return fail_hint(err,
				 "an identity is one name and the one issuer that vouches for it");
	}
	*out = (struct matcher){ .kind = MATCH_EXACT, .text = exact };
	return exact || matcher_of_regexp(arena, regexp, out, err);
}

bool gate_read_identity(struct app *app, struct trusted_identity *out, struct error *err)
{
	const struct sigstore_flags *flags = &app->sigstore;
	const char *regexp = flags->subject_regexp;

	*out = (struct trusted_identity){ 0 };
	if (!read_matcher(&app->arena, "certificate-identity", flags->subject, regexp,
			  &out->subject, err) ||
	    !read_matcher(&app->arena, "certificate-oidc-issuer", flags->issuer,
			  flags->issuer_regexp, &out->issuer, err))
		return false;
	if (regexp && *regexp != '^' && !ends_with(regexp, "$"))
		report(app->reporter, REPORT_WARNING,
		       "--certificate-identity-regexp has neither ^ nor $, so it trusts any name "
		       "that contains a match");
	if (flags->trusted_root)
		return true;
	fail(err, FAULT_USAGE, "an identity needs --trusted-root FILE to be verified against");
	return fail_hint(err, TRUSTED_ROOT_HINT);
}

bool gate_load_policy(struct app *app, const char *key_flag, const char *policy_flag,
		      struct policy *out, struct error *err)
{
	struct trusted_identity identity;
	AUTO(key) key = { 0 };

	if (!!key_flag + !!policy_flag + gate_has_identity(app) != 1) {
		fail(err, FAULT_USAGE,
		     "give either --key PUB or --policy FILE, or else --certificate-identity");
		return fail_hint(
			err,
			"one key or identity serves every role; a policy names signers for each");
	}
	if (gate_has_identity(app))
		return gate_read_identity(app, &identity, err) &&
		       policy_of_identity(&app->arena, &identity, app->sigstore.trusted_root, out,
					  err);
	if (app->sigstore.trusted_root) {
		fail(err, FAULT_USAGE, "--trusted-root goes with --certificate-identity");
		return fail_hint(err, "a policy names its own, as trusted_root = \"FILE\"");
	}
	if (policy_flag)
		return policy_load(&app->arena, policy_flag, out, err);
	if (!key_flag_load_public(app, key_flag, &key, err))
		return false;
	policy_of_key(&app->arena, &key, out);
	return true;
}

struct verify_options gate_options(struct app *app, const struct policy *policy)
{
	return (struct verify_options){ .policy = policy,
					.now = time(NULL),
					.jobs = app->jobs,
					.registries = app_registry_settings(app) };
}

bool gate_read_image(struct app *app, const char *platform_flag, struct image *out,
		     struct verdict *verdict, struct error *err)
{
	const struct manifest *manifest;

	*out = (struct image){ 0 };
	if (!image_operand_read(app, app->operands.items[0], out, err)) {
		out->manifests.len = 0;
		verdict->digest = out->root.blob.digest;
		return check_absorb(&(struct check_results){ .arena = &app->arena,
							     .verdict = verdict,
							     .name = "digests" },
				    err);
	}
	if (!platform_flag)
		return true;
	if (!image_operand_select(out, platform_flag, &manifest, err))
		return false;
	verify_narrow(&app->arena, out, manifest->platform);
	return true;
}
