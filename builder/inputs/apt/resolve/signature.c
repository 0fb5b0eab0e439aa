#include "builder/inputs/apt/resolve/signature.h"

#include "base/io/file.h"
#include "base/io/process.h"
#include "base/io/user_file.h"
#include "base/text/encoding.h"
#include "base/text/path.h"
#include "base/text/text.h"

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

/* RFC 9580, section 6.2. Headers hold a colon, and a checksum follows the data after "=". */
static bool decode_key_block(struct arena *arena, struct str *rest, struct buf *out)
{
	AUTO(buf) encoded = { 0 };
	struct str line, packets;

	while (str_next_line(rest, &line)) {
		line = str_trim(line);
		if (str_is(line, "-----END PGP PUBLIC KEY BLOCK-----")) {
			if (!base64_decode(arena, buf_str(&encoded), &packets))
				return false;
			buf_put_str(out, packets);
			return true;
		}
		if (!str_contains(line, ":") && !(line.len == 5 && *line.ptr == '='))
			buf_put_str(&encoded, line);
	}
	return false;
}

/* gpgv reads only binary keyrings, and most repositories publish armoured ones. */
static bool read_keyring(struct arena *arena, const char *path, struct str *out, struct error *err)
{
	AUTO(error) not_text = { 0 };
	AUTO(buf) keys = { 0 };
	struct str text;

	if (!file_read_input(arena, path, MAX_KEYRING_SIZE, out, err))
		return fail_hint(err, "install the package debian-archive-keyring, or set the "
				      "mirror's keyring");
	if (!text_decode(arena, *out, &text, &not_text))
		return true;
	while (skip_past(&text, "-----BEGIN PGP PUBLIC KEY BLOCK-----"))
		if (!decode_key_block(arena, &text, &keys))
			return fail(err, FAULT_INPUT, "%s: an armoured key is damaged", path);
	*out = buf_keep(arena, &keys);
	return out->len || fail(err, FAULT_INPUT, "%s holds no OpenPGP public key", path);
}

/* The eighth field of a VALIDSIG line. RFC 9580, section 9.5, has the numbers. */
static bool has_strong_hash(struct str fields)
{
	struct str algorithm = { 0 };

	for (int i = 0; i < 8; i++)
		if (!str_next_word(&fields, &algorithm))
			return false;
	return str_is(algorithm, "8") || str_is(algorithm, "9") || str_is(algorithm, "10") ||
	       str_is(algorithm, "11");
}

/*
 * As for apt, one good signature is enough: archives also sign with keys that a host may lack. Its
 * hash is judged here, since gpgv would also turn down an old key that certifies itself with SHA-1.
 */
static bool gpgv_accepts(struct str status, bool *saw_weak_hash)
{
	bool is_accepted = false, is_good = false;

	for (struct str line; str_next_line(&status, &line);) {
		if (str_eat_prefix(&line, "[GNUPG:] BADSIG "))
			return false;
		if (str_eat_prefix(&line, "[GNUPG:] NEWSIG"))
			is_good = false;
		if (str_eat_prefix(&line, "[GNUPG:] GOODSIG "))
			is_good = true;
		if (!is_good || !str_eat_prefix(&line, "[GNUPG:] VALIDSIG "))
			continue;
		*(has_strong_hash(line) ? &is_accepted : saw_weak_hash) = true;
		is_good = false;
	}
	return is_accepted;
}

bool signature_verify(const struct store *store, const char *keyring, struct str text,
		      struct str signature, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	bool use_sqv = !process_find(&scratch, "gpgv") && process_find(&scratch, "sqv");
	struct strings gpgv = STRINGS("gpgv", "--homedir", ".", "--status-fd", "1", "--keyring",
				      "./keyring.gpg", "signature", "text");
	struct strings sqv =
		STRINGS("sqv", "--keyring", "keyring.gpg", "--signature-file", "signature", "text");
	struct process verifier = { use_sqv ? sqv : gpgv, &STRINGS("LC_ALL=C"),
				    .install_hint = "install the package gpgv" };
	struct process_result result;
	bool saw_weak_hash = false;
	struct str keys;

	if (!read_keyring(&scratch, keyring, &keys, err) ||
	    !store_scratch_folder(&scratch, store, &verifier.folder, err) ||
	    !file_create(path_join(&scratch, verifier.folder, "keyring.gpg"), keys, 0600, err) ||
	    !file_create(path_join(&scratch, verifier.folder, "text"), text, 0600, err) ||
	    !file_create(path_join(&scratch, verifier.folder, "signature"), signature, 0600, err) ||
	    !process_run(&scratch, &verifier, &result, err))
		return false;
	if (use_sqv ? result.status == 0 : gpgv_accepts(result.output, &saw_weak_hash))
		return true;
	if (saw_weak_hash) {
		fail(err, FAULT_REJECTED,
		     "its signature uses a weak hash, such as SHA-1, which proves nothing");
		return fail_hint(err, "ask the repository's owner to sign with SHA-256");
	}
	fail(err, FAULT_REJECTED, "no valid signature by a key in %s", keyring);
	error_set_detail(err, "%.*s", STR_ARG(text_last_lines(result.errors, 6)));
	return fail_hint(err,
			 "if the repository has a key of its own, name it as the mirror's keyring");
}
