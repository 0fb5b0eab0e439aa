/* That an entry is in a transparency log, by the log's promise or by a Merkle proof. */
#pragma once

#include "provenance/sigstore/material.h"
#include "provenance/sigstore/trusted_root.h"

/* Both fail with FAULT_REJECTED. Only the promise covers the entry's time. */
MUST_CHECK bool inclusion_verify_promise(const struct log_entry *entry,
					 const struct trusted_log *log, struct error *err);
/* The proof must lead to a checkpoint that @log signed. */
MUST_CHECK bool inclusion_verify_proof(const struct log_entry *entry, const struct trusted_log *log,
				       struct error *err);
