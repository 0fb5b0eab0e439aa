/* A URL that a package's own files name, such as a git dependency's, as a place on a mirror. */
#pragma once

#include "builder/lock/lock.h"
#include "mirrors/fetch.h"
#include "oci/tree/tree.h"

/* @url without "USER:PASSWORD@", which is left in @login. */
const char *url_without_login(struct arena *arena, struct str url, struct str *login);

/*
 * Sets the mirror and path of @pin. An ssh: or git: URL stands for its https: twin. Fails with
 * FAULT_REJECTED unless it lies beneath the `urls` or `replaces` of an approved mirror.
 */
MUST_CHECK bool mirrored_url_locate(struct arena *arena, const struct fetcher *fetcher,
				    const char *url, struct pin *pin, struct error *err);

/* Also archives @ref of that repository, and sets the pin's file and "commit". */
MUST_CHECK bool mirrored_url_pin_commit(struct arena *arena, const struct fetcher *fetcher,
					const char *url, const char *ref, struct pin *pin,
					bool *is_tag, struct error *err);
/* Fails with FAULT_REJECTED unless the archive with these @entries is of the pin's commit. */
MUST_CHECK bool mirrored_url_check_commit(const struct pin *pin, const struct entries *entries,
					  struct error *err);
/* Adds a sentence unless the mirror's repository has that commit, with those files. */
MUST_CHECK bool mirrored_url_verify_commit(struct arena *arena, const struct fetcher *fetcher,
					   const struct pin *pin, struct strings *problems,
					   struct error *err);
