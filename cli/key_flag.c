#include "cli/key_flag.h"

#include "base/io/user_file.h"
#include "base/text/text.h"
#include "provenance/sigstore/keyless.h"
#include "provenance/sigstore/trusted_root.h"

#include <openssl/evp.h>
#include <unistd.h>

#define FROM_VARIABLE "env:"
#define FROM_PROGRAM "exec:"
#define KEYLESS "keyless"
#define MAX_SIGNING_CONFIG_SIZE MIB
#define MAX_PASSPHRASE 1000

/* unsetenv() alone would leave the value in /proc/PID/environ. */
static void wipe_variable(const char *name)
{
	char *value = getenv(name);

	if (value)
		explicit_bzero(value, strlen(value));
	unsetenv(name);
}

/* Some CI systems keep a secret on one line, with "\n" spelled out. */
static struct str unfold(struct arena *arena, struct str pem)
{
	char *text = str_dup(arena, pem);

	for (char *at = text; (at = strstr(at, "\\n"));) {
		*at++ = ' ';
		*at++ = '\n';
	}
	return str_from(text);
}

static bool read_pem(struct arena *arena, const char *flag, struct str *out, struct error *err)
{
	if (strstr(flag, "-----BEGIN")) {
		fail(err, FAULT_USAGE, "--key was given a key's text, not its place");
		return fail_hint(err, "name the variable that holds it, as env:NAME without a $");
	}
	if (!starts_with(flag, FROM_VARIABLE))
		return text_read_file(arena, flag, KEY_MAX_SIZE, out, err);
	const char *variable = flag + strlen(FROM_VARIABLE);
	struct str value = str_from(getenv(variable));

	if (!value.len) {
		fail(err, FAULT_INPUT, "the variable %s is empty or not set", variable);
		return fail_hint(err, "export it with the key's PEM text, or name a key file");
	}
	return text_decode(arena, unfold(arena, value), out, err) || fail_within(err, "%s", flag);
}

bool key_flag_passphrase(struct arena *arena, const char *key_name, bool is_new, char **out,
			 struct error *err)
{
	const char *given = getenv(PASSPHRASE_VARIABLE);

	if (given && *given) {
		*out = arena_strdup(arena, given);
		return strlen(given) <= MAX_PASSPHRASE ||
		       fail(err, FAULT_INPUT, "the passphrase is over %d bytes", MAX_PASSPHRASE);
	}
	*out = arena_alloc(arena, MAX_PASSPHRASE + 1);
	if (isatty(STDERR_FILENO) &&
	    EVP_read_pw_string_min(*out, 1, MAX_PASSPHRASE,
				   arena_printf(arena, "Passphrase for %s: ", key_name),
				   is_new) == 0)
		return true;
	fail(err, FAULT_INPUT, "%s needs a passphrase", key_name);
	return fail_hint(err, "set " PASSPHRASE_VARIABLE ", or type it at a terminal");
}

/* A file is left for cosign to read at each signature, since its owner may renew the token. */
static bool read_token(struct arena *arena, const char *flag, struct keyless *out,
		       struct error *err)
{
	bool is_variable = starts_with(flag, FROM_VARIABLE);
	const char *variable = is_variable ? flag + strlen(FROM_VARIABLE) : NULL;

	if (!is_variable && file_exists(flag)) {
		out->token_file = flag;
		return true;
	}
	out->token = str_dup(arena, str_trim(str_from(is_variable ? getenv(variable) : flag)));
	if (is_variable)
		wipe_variable(variable);
	/* Every JWT starts with {" in base64. The value may be a secret, so it is not shown. */
	if (starts_with(out->token, "ey") && consists_of(out->token, LETTERS DIGITS "-_.="))
		return true;
	if (is_variable)
		fail(err, FAULT_INPUT, "the variable %s holds no OIDC token", variable);
	else
		fail(err, FAULT_INPUT, "--identity-token is neither a file nor an OIDC token");
	return fail_hint(err, "have the CI system issue one for the audience \"sigstore\"");
}

/* All that can be wrong is found now, and not when a long build has ended. */
static bool load_keyless(struct app *app, struct key *out, struct error *err)
{
	const struct sigstore_flags *flags = &app->sigstore;
	struct keyless *keyless = arena_new(&app->arena, struct keyless);
	AUTO(trusted_root) root = { 0 };
	struct str text;

	*keyless = (struct keyless){ .signing_config = flags->signing_config,
				     .trusted_root = flags->trusted_root,
				     .scratch = app_variable("TMPDIR") ?: "/tmp" };
	*out = (struct key){ .name = KEYLESS, .keyless = keyless };
	if (flags->signing_config && !flags->trusted_root) {
		fail(err, FAULT_USAGE, "--signing-config needs --trusted-root");
		return fail_hint(err, "without it, cosign would ask the public Sigstore for one");
	}
	if (flags->signing_config && !file_read_input(&app->arena, flags->signing_config,
						      MAX_SIGNING_CONFIG_SIZE, &text, err))
		return false;
	if (flags->trusted_root && !trusted_root_load(&app->arena, flags->trusted_root, &root, err))
		return false;
	if (flags->token && !read_token(&app->arena, flags->token, keyless, err))
		return false;
	/* They have found their key, so a second one, as for the cache, need not refuse them. */
	app->sigstore = (struct sigstore_flags){ 0 };
	return keyless_require_cosign(err);
}

bool key_flag_load_private(struct app *app, const char *flag, struct key *out, struct error *err)
{
	char *passphrase = NULL;
	struct str pem;

	if (streq(flag, KEYLESS))
		return load_keyless(app, out, err);
	if (app->sigstore.token || app->sigstore.signing_config || app->sigstore.trusted_root)
		return fail(err, FAULT_USAGE,
			    "--identity-token, --signing-config and --trusted-root go with --key "
			    "keyless");
	if (!flag)
		return true;
	if (starts_with(flag, FROM_PROGRAM))
		return key_from_program(flag + strlen(FROM_PROGRAM), out, err);
	if (!read_pem(&app->arena, flag, &pem, err) ||
	    (key_needs_passphrase(pem) &&
	     !key_flag_passphrase(&app->arena, flag, false, &passphrase, err)))
		return false;
	bool loaded = key_parse_private(flag, pem, passphrase, out, err);

	if (starts_with(flag, FROM_VARIABLE))
		wipe_variable(flag + strlen(FROM_VARIABLE));
	wipe_variable(PASSPHRASE_VARIABLE);
	return loaded;
}

bool key_flag_load_public(struct app *app, const char *flag, struct key *out, struct error *err)
{
	struct str pem;

	if (streq(flag, KEYLESS)) {
		fail(err, FAULT_USAGE, "keyless has no public key to verify with");
		return fail_hint(err, "say whom to trust, with --certificate-identity or a "
				      "policy's [[identity]]");
	}
	if (starts_with(flag, FROM_PROGRAM))
		return key_from_program(flag + strlen(FROM_PROGRAM), out, err);
	return read_pem(&app->arena, flag, &pem, err) && key_parse_public(flag, pem, out, err);
}
