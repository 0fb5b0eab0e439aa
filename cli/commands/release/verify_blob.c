#include "base/io/file.h"
#include "base/text/text.h"
#include "cli/command.h"
#include "cli/gate.h"
#include "cli/key_flag.h"
#include "cli/report/verdict.h"
#include "gate/blob.h"

#define MAX_BUNDLE_SIZE (256 * MIB)

struct verify_blob_args {
	const char *bundle, *key, *type;
};

static bool load_verifier(struct app *app, const char *key_flag, struct trusted_root *root,
			  struct verifier *out, struct error *err)
{
	const char *root_path = app->sigstore.trusted_root;
	struct trusted_identity identity;
	AUTO(key) key = { 0 };

	if (!key_flag == !gate_has_identity(app))
		return fail(err, FAULT_USAGE,
			    "give either --key PUB, or --certificate-identity with "
			    "--certificate-oidc-issuer");
	if (key_flag ? !key_flag_load_public(app, key_flag, &key, err)
		     : !gate_read_identity(app, &identity, err))
		return false;
	if (root_path && !trusted_root_load(&app->arena, root_path, root, err))
		return false;
	*out = key_flag ? verifier_of_key(&key, root_path ? root : NULL)
			: verifier_of_identity(&identity, root);
	return true;
}

static bool run(struct app *app, const void *arguments, struct error *err)
{
	const struct verify_blob_args *args = arguments;
	const char *operand = app->operands.items[0];
	struct blob_claim claim = { .type = args->type };
	AUTO(trusted_root) root = { 0 };
	AUTO(verifier) verifier = { 0 };
	struct verdict verdict;

	if (!args->bundle)
		return fail(err, FAULT_USAGE, "verify-blob needs --bundle BUNDLE");
	/* A file that is named after a digest need not have it. */
	if (file_exists(operand) || !digest_parse_name(str_from(operand), &claim.digest))
		claim.path = streq(operand, "-") ? "/dev/stdin" : operand;
	if (!load_verifier(app, args->key, &root, &verifier, err) ||
	    !text_read_file(&app->arena, args->bundle, MAX_BUNDLE_SIZE, &claim.bundle, err) ||
	    !blob_verify(&app->arena, &verifier, &claim, &verdict, err))
		return false;
	verdict_show(app, &verdict);
	return true;
}

#define ARG(member) offsetof(struct verify_blob_args, member)

static const struct flag flags[] = {
	{ "bundle", FLAG_TEXT, ARG(bundle), "BUNDLE", "the signature, as in FILE.sigstore.json" },
	{ "key", FLAG_TEXT, ARG(key), "PUB", "trust this public key instead of an identity" },
	{ "type", FLAG_TEXT, ARG(type), "URI", "require a statement with this predicate type" },
	{ 0 },
};

const struct command verify_blob_command = {
	.name = "verify-blob",
	.operands = "FILE",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Check a Sigstore bundle on any file",
	.details = "FILE may be - for standard input, or sha256:HEX. The bundle must sign it,\n"
		   "or contain a signed statement about it. Nothing is downloaded.",
	.uses = USES_IDENTITY,
	.flags = flags,
	.args_size = sizeof(struct verify_blob_args),
	.run = run,
};
