#include "cli/key_flag.h"

#include "base/text/text.h"

#include <openssl/evp.h>
#include <unistd.h>

#define FROM_VARIABLE "env:"
#define FROM_PROGRAM "exec:"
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

bool key_flag_load_private(struct app *app, const char *flag, struct key *out, struct error *err)
{
	char *passphrase = NULL;
	struct str pem;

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

	if (starts_with(flag, FROM_PROGRAM))
		return key_from_program(flag + strlen(FROM_PROGRAM), out, err);
	return read_pem(&app->arena, flag, &pem, err) && key_parse_public(flag, pem, out, err);
}
