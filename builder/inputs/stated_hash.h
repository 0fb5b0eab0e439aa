/* A hash other than SHA-256 that a user's file gives for a download. It is checked when locking. */
#pragma once

#include "base/store/store.h"

struct stated_hash {
	const char *name; /* "MD5" */
	enum hash_kind kind;
	const char *hex; /* NULL if none is stated */
};

/* Fails with FAULT_REJECTED unless the stored @file has it. */
MUST_CHECK bool stated_hash_check(const struct stated_hash *hash, const struct store *store,
				  const struct blob *file, struct error *err);
