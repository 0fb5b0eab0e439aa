#include "builder/apt/signature.h"

#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"

#define MAX_KEYRING_SIZE (64 * MIB)

static bool skip_past(struct str *rest, const char *wanted)
{
	for (struct str line; str_next_line(rest, &line);)
		if (str_is(str_trim(line), wanted))
			return true;
	return false;
}

bool signature_split_cleartext(struct arena *arena, struct str message, struct str *text,
			       struct str *signature, struct error *err)
{
	AUTO(buf) signed_text = { 0 };
	struct str line;

	if (!skip_past(&message, "-----BEGIN PGP SIGNED MESSAGE-----") || !skip_past(&message, ""))
		return fail(err, FAULT_REJECTED, "it is not a signed message");
	for (bool first = true; str_next_line(&message, &line); first = false) {
		if (str_is(line, "-----BEGIN PGP SIGNATURE-----") &&
		    skip_past(&message, "-----END PGP SIGNATURE-----")) {
			*text = buf_keep(arena, &signed_text);
			*signature = (struct str){ line.ptr, message.ptr - line.ptr };
			return true;
		}
		str_eat_prefix(&line, "- ");
		while (str_eat_suffix(&line, " ") || str_eat_suffix(&line, "\t"))
			;
		buf_puts(&signed_text, first ? "" : "\n");
		buf_put_str(&signed_text, line);
	}
	return fail(err, FAULT_REJECTED, "it has no signature");
}

/* As for apt, one good signature is enough: archives also sign with keys that a host may lack. */
static bool gpgv_accepts(struct str status)
{
	bool good = false;

	for (struct str line; str_next_line(&status, &line);) {
		if (str_eat_prefix(&line, "[GNUPG:] BADSIG "))
			return false;
		good |= str_eat_prefix(&line, "[GNUPG:] GOODSIG ");
	}
	return good;
}

bool signature_verify(const struct store *store, const char *keyring, struct str text,
		      struct str signature, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	bool use_sqv = !process_find(&scratch, "gpgv") && process_find(&scratch, "sqv");
	struct strings gpgv = STRINGS("gpgv", "--homedir", ".", "--status-fd", "1", "--weak-digest",
				      "SHA1", "--weak-digest", "RIPEMD160", "--keyring",
				      "./keyring.gpg", "signature", "text");
	struct strings sqv =
		STRINGS("sqv", "--keyring", "keyring.gpg", "--signature-file", "signature", "text");
	struct process verifier = { use_sqv ? sqv : gpgv, &STRINGS("LC_ALL=C"),
				    .install_hint = "install the package gpgv" };
	struct process_result result;
	struct str keys;

	if (!file_read_input(&scratch, keyring, MAX_KEYRING_SIZE, &keys, err))
		return fail_hint(
			err,
			"install the package debian-archive-keyring, or set the mirror's keyring");
	if (!store_scratch_folder(&scratch, store, &verifier.folder, err) ||
	    !file_create(path_join(&scratch, verifier.folder, "keyring.gpg"), keys, 0600, err) ||
	    !file_create(path_join(&scratch, verifier.folder, "text"), text, 0600, err) ||
	    !file_create(path_join(&scratch, verifier.folder, "signature"), signature, 0600, err) ||
	    !process_run(&scratch, &verifier, &result, err))
		return false;
	if (use_sqv ? result.status == 0 : gpgv_accepts(result.output))
		return true;
	fail(err, FAULT_REJECTED, "no valid signature by a key in %s", keyring);
	error_set_detail(err, "%.*s", STR_ARG(text_last_lines(result.errors, 6)));
	return fail_hint(err,
			 "if the repository has a key of its own, name it as the mirror's keyring");
}
