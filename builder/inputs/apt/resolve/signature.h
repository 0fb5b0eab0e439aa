/* OpenPGP signatures of repositories, checked by the host's gpgv or sqv. */
#pragma once

#include "base/store/store.h"

/*
 * Splits the first cleartext-signed message (RFC 9580, section 7) into exactly the text that was
 * signed and its armoured signature. Whatever surrounds the message is never looked at.
 */
MUST_CHECK bool signature_split_cleartext(struct arena *arena, struct str message, struct str *text,
					  struct str *signature, struct error *err);

/* Fails with FAULT_REJECTED unless a valid key of @keyring, binary or armoured, signed @text. */
MUST_CHECK bool signature_verify(const struct store *store, const char *keyring, struct str text,
				 struct str signature, struct error *err);
