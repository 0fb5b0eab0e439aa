/* The approved mirrors: those that the operator's file lists, or else the machine's own. */
#pragma once

#include "base/report.h"
#include "mirrors/http/http.h"
#include "mirrors/http/url.h"

/* Where a vendor folder keeps each file, under the hex of its digest. */
#define VENDOR_FILES "by-hash/sha256"

/* For mirrors_find_pinned(), where only vendor folders are to be asked. */
#define VENDOR_MIRROR "(vendor)"

#define VENDOR_REGISTRY_PREFIX "docker://"

#define MIRROR_NAME_CHARACTERS LETTERS DIGITS "-_"

struct urls {
	VEC_OF(struct url);
};

struct mirror {
	const char *name;
	const char *source; /* the mirrors file, or the tool that it was adopted from */
	struct urls urls;
	struct urls vendors;  /* asked first, and only for content whose digest is known */
	struct urls hosts;    /* where links and redirects may also lead; "*.name" is a wildcard */
	struct urls replaces; /* prefixes of what steps ask for, which this mirror answers */
	struct strings registries; /* the same for images: "REGISTRY[/PATH]" */
	bool is_public_only; /* nobody approved it, so even its own URLs must be public addresses */
	bool follows_links;  /* adopted: the index's own links are trusted too */
	const char *keyring; /* or NULL */
	const struct toml *signer; /* who must have signed its images, or NULL */
	bool check_valid_until;
	uint64_t max_size, retries;
	const char *token_env, *username, *password_env;
	struct http_route route; /* its proxy is for https: URLs */
	const char *http_proxy;

	/* A bit for each vendor folder and URL that has been failing, and so is tried last. */
	_Atomic uint64_t *failing;
};

struct mirror_list {
	VEC_OF(const struct mirror *);
};

struct mirrors;

/* Looks up a variable of the environment, which only the command line may read directly. */
typedef char *variable_lookup(const char *name);

/*
 * @path is a mirrors file, or a vendor folder or repository, which then stands for every mirror. If
 * it is NULL, each mirror is adopted when first asked for. @arena must serve nothing else.
 */
MUST_CHECK bool mirrors_open(struct arena *arena, const char *path, variable_lookup *variable,
			     struct reporter *reporter, struct mirrors **out, struct error *err);

bool mirrors_are_adopted(const struct mirrors *mirrors);
const char *mirrors_variable(const struct mirrors *mirrors, const char *name);

/* Thread-safe. A mirror that is not approved is FAULT_INPUT, with the line that approves it. */
MUST_CHECK bool mirrors_find(struct mirrors *mirrors, const char *name, const struct mirror **out,
			     struct error *err);
/* The same for content whose digest is known, for which a vendor folder alone will do. */
MUST_CHECK bool mirrors_find_pinned(struct mirrors *mirrors, const char *name,
				    const struct mirror **out, struct error *err);

/*
 * With no mirrors file: the mirror that stands for every public address, and one for the registry
 * @host at a public address. Both are thread-safe.
 */
const struct mirror *mirrors_public(struct mirrors *mirrors);
MUST_CHECK bool mirrors_public_registry(struct mirrors *mirrors, const char *host,
					const struct mirror **out, struct error *err);

/* Every approved mirror, adopting all that can be; and the vendor folders that they share. */
struct mirror_list mirrors_list(struct mirrors *mirrors);
const struct urls *mirrors_vendors(const struct mirrors *mirrors);
/* The vendor repositories, each as "docker://HOST/PATH". */
const struct strings *mirrors_vendor_registries(const struct mirrors *mirrors);
bool mirrors_have_vendor(const struct mirrors *mirrors); /* of either kind */

/* The value of the Authorization header for the mirror's own servers, or NULL. */
MUST_CHECK bool mirrors_authorization(struct arena *arena, const struct mirrors *mirrors,
				      const struct mirror *mirror, const char **out,
				      struct error *err);
