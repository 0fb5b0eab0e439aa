/* What an entry of Rekor 1 or 2 says was logged. */
#pragma once

#include "provenance/signing/envelope.h"

/*
 * Fails with FAULT_REJECTED or FAULT_INPUT unless @entry is about @envelope: its content, its one
 * signature, and its certificate or else @key.
 */
MUST_CHECK bool rekor_check_entry(const struct log_entry *entry, const struct envelope *envelope,
				  const struct key *key, struct error *err);
