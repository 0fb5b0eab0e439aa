#include "provenance/sigstore/keyless.h"

#include "base/io/file.h"
#include "base/io/process.h"
#include "base/io/temporary.h"
#include "base/text/path.h"

#define INSTALL_HINT "--key keyless signs through cosign: put cosign 3 or later on PATH"
#define BUNDLE_OVERHEAD (16 * MIB)

bool keyless_require_cosign(struct error *err)
{
	AUTO(arena) scratch = { 0 };

	if (process_find(&scratch, "cosign"))
		return true;
	fail(err, FAULT_SYSTEM, "cosign is not installed");
	return fail_hint(err, INSTALL_HINT);
}

static void add_option(struct arena *arena, struct strings *argv, const char *name,
		       const char *value)
{
	if (value)
		strings_pushf(arena, argv, "--%s=%s", name, value);
}

static bool run_cosign(struct arena *arena, const struct strings *argv, struct error *err)
{
	const struct process process = { .argv = *argv, .install_hint = INSTALL_HINT };
	struct str output;

	if (process_check(arena, &process, FAULT_UNAVAILABLE, &output, err))
		return true;
	if (err->fault == FAULT_UNAVAILABLE)
		error_set_hint(err, "it needs an unexpired OIDC token, from the CI system or "
				    "--identity-token, and a way to Sigstore's services");
	return fail_within(err, "keyless signing");
}

bool keyless_sign(struct arena *arena, const struct keyless *keyless, struct str statement,
		  struct str *bundle, struct error *err)
{
	AUTO(temporary) folder = { 0 };
	AUTO(arena) scratch = { 0 };
	struct strings argv = { 0 };

	if (!temporary_create(&folder, path_join(&scratch, keyless->scratch, "keyless"), err))
		return false;
	const char *input = path_join(&scratch, folder.path, "statement.json");
	const char *output = path_join(&scratch, folder.path, "bundle.json");
	/* On a command line, every user of the machine could read the token. */
	const char *token =
		keyless->token ? path_join(&scratch, folder.path, "token") : keyless->token_file;

	if (!file_create(input, statement, 0600, err) ||
	    (keyless->token && !file_create(token, str_from(keyless->token), 0600, err)))
		return false;
	/* Without a token, any other flow would wait for a browser that nobody is shown. */
	strings_extend(&scratch, &argv,
		       &STRINGS("cosign", "attest-blob", "--yes", "--new-bundle-format",
				"--fulcio-auth-flow=token"));
	add_option(&scratch, &argv, "statement", input);
	add_option(&scratch, &argv, "bundle", output);
	add_option(&scratch, &argv, "identity-token", token);
	add_option(&scratch, &argv, "signing-config", keyless->signing_config);
	add_option(&scratch, &argv, "trusted-root", keyless->trusted_root);
	return run_cosign(&scratch, &argv, err) &&
	       file_read(arena, output, 2 * statement.len + BUNDLE_OVERHEAD, bundle, err);
}
